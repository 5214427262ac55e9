"""Simulated time and memory: the scheduler, and the processes that it runs."""
