"""The numba loops, and the program that compiles them to one object file.

It runs in a process of its own, so that no other pays for numba's time, memory and threads.
"""
