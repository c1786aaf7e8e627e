"""Writing the lock, holding builds to it, and fetching all that it names.

`crossarm lock` starts in create.py, `lock --fetch` in fetch.py, and `--locked` in check.py.
inputs.py says what goes into a lock, and changes.py how two differ. The file's format is in
config/lock.py, as every layer reads it.
"""
