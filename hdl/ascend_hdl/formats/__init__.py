"""Bit layouts, each declared once, for the RTL, the Python models and the docs."""
