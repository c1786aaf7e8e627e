"""The user's own build, in each build system."""
