"""Errors, files and the cache, which every other package uses."""
