"""Counting what a program executes under QEMU, and setting that against a board's roofs.

`crossarm profile` starts in profiler.py. counting.py runs one of workloads.py's programs under the
counter, whose file trace.py reads. counts.py sums that for each function, by symbols.py and
costs.py, into result.py's Profile. roofline.py places a function under the roofs, which
device_roofs.py can measure. report.py gives the outcome, with tables.py and page.py.
"""
