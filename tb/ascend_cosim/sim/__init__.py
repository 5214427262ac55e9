"""Builds and runs the simulated system."""
