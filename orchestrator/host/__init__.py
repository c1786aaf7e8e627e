"""This machine: processes, downloads, the cache and settings."""
