"""C++ names, libraries and layouts."""
