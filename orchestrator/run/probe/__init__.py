"""Finding out what a device is, from what its kernel and its files say."""
