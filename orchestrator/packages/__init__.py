"""Conan, recipes' sources and prebuilt libraries."""
