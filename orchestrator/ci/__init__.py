"""Workflows for GitHub and GitLab."""
