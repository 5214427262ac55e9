"""The front end for programs that are written in Python."""
