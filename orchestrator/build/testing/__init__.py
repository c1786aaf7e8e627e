"""Running a project's tests, whose programs see only what a board would. It starts in runner.py."""
