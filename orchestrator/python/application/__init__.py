"""A project's `python`: choosing its packages, keeping that choice, and their files in the stage.

build/application.py takes a project through these steps.
"""
