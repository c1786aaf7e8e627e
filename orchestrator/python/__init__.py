"""Python on the board.

interpreter.py gives the board's Python, resolution.py what its pip would install, and site.py a
folder with that installed. imports.py tries it. wheel/ builds what has no wheel. application/ is
a project's key `python`.

Behind resolution.py, requirements.py reads what is asked, catalog.py knows the releases (from
index.py, direct.py and metadata.py), and choice.py has pip choose among them through solver.py.
auditing.py and advice.py are `crossarm audit requirements.txt`.
"""
