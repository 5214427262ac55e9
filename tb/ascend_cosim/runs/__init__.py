"""Takes a run from what the user asked for to its result.

``request`` checks the input, ``simulator`` starts a cocotb process and hands it jobs, and
``worker`` runs them inside that process. ``session`` is the public way in.
"""
