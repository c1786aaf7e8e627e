"""A board's own headers and libraries: from signed package lists, or from a copy of its files."""
