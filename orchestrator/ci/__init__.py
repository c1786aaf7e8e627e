"""Workflows for GitHub and GitLab. `crossarm ci` starts in generate.py.

jobs.py gives each target a runner, and install_source.py says where jobs get crossarm. workflow.py
renders templates/ci/, and workflow_file.py reads and writes the heading that remembers the options.
"""
