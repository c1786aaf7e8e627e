"""Build images, building in them, and images for the board."""
