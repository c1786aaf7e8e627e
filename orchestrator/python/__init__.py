"""Python on the board.

interpreter.py gives the board's Python, resolution.py what its pip would install, and site.py a
folder with that installed. imports.py tries it. wheel/ builds what has no wheel.
"""
