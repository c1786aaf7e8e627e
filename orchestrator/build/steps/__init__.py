"""What the steps of every build system are run with, and kept from."""
