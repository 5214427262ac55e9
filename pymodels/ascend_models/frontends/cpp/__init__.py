"""The front end for C++: compiled code runs in processes of its own, which call back here.

``native/`` is the runtime in such a process, ``child`` and ``wire`` are the way to it, and a
``Context`` serves the calls of one of its threads or of one of its cores.
"""
