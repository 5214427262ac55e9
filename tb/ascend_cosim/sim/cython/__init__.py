"""Compiles the checker's hot modules with Cython, from the Python source that they are."""
