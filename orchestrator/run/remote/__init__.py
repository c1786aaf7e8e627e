"""Running on a real board, over ssh."""
