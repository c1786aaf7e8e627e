"""Writing the lock, holding builds to it, and fetching all that it names."""
