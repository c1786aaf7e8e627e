"""The virtual board: a real Arm kernel under qemu-system, on which a launcher starts programs.

client.py --socket--> broker.py --serial port--> templates/runner/vm/agent.c --> the program
"""
