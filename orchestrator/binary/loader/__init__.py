"""What the dynamic loader and the linker would make of a set of files."""
