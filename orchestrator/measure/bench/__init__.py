"""Timing programs on real hardware. `crossarm bench` starts in runner.py.

timing.py reads what templates/measure/stopwatch.c says, comparison.py sets two results side by
side, and report.py writes them as a table or JSON.
"""
