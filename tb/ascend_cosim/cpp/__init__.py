"""Compiles a user's C++ into the program that each PE runs.

A file is preprocessed and compiled once for the host, and once for each kind of core. ``dialect``
turns the vendor's keywords into clang's, and ``rewrite`` sends the cores' accesses to the models.
"""

from .build import build_executable

__all__ = ["build_executable"]
