"""Which aarch64 instructions a process reaches, found by walking its code without running it.

image, linked, objects   one module's code and data, whatever file it came from
calls, scan              what holds for a whole module: who calls whom; does it ask about the CPU
space                    the modules of one process, bound to each other
state, arithmetic, transfers    what instructions do to values
runtime                  what the C library does to them, and what the board says of its CPU
branches, walk, roots    where branches meet; the walk; where it starts
reach, dropped_calls     what the rules ask
"""
