"""The main job: plan, install, build, stage, audit and test. It starts in pipeline.py."""
