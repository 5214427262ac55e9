"""Measures the speed of the simulation, and the rates of the simulated hardware."""
