"""crossarm.lock: its records, its text, and how two locks differ."""
