"""Building a wheel for the board with the project's own PEP 517 backend.

The backend runs on this machine, in a Python that describes itself as the board's. backend.py
starts there. repair.py makes its wheel fit to install, and trial.py tries that on the board's
Python. build/wheels.py supplies the toolchain.
"""
