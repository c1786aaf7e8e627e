"""Each build system's tests, and the world in which their programs run."""
