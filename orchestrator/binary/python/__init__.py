"""Facts about Python packages: their metadata, and their extension modules."""
