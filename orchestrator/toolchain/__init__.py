"""Pinned compilers and sysroots, and the files rendered for build systems."""
