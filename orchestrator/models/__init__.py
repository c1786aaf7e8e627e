"""Model files: what each asks of a runtime, read without loading weights or running anything."""
