"""Libraries that somebody else compiled: found, read, and laid out as a package."""
