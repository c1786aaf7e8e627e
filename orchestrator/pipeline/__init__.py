"""Sequencing of resolve, build, stage, audit and run. Progress leaves by callback."""
