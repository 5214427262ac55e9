"""The front end for C++: each PE's compiled code runs in a process, which calls back here.

``native/`` is the runtime in that process, ``child`` and ``wire`` are the way to it, and a
``Context`` serves the calls of its host or of one of its cores.
"""
