"""`crossarm bench` is in bench/, and `crossarm profile`, with its roofline, in profile/.

Both keep results for --baseline through saved.py, and hold them to --threshold through change.py.
"""
