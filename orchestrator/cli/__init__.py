"""The commands. The only layer that prints or picks an exit status."""
