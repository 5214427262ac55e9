"""Synthesizable RTL of the Ascend units that communication kernels drive."""
