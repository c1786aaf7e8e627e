"""Timing programs on real hardware."""
