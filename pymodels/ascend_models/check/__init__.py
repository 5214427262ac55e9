"""The happens-before checker: it reads a run's events, and gives findings."""

from .checker import Checker

__all__ = ["Checker"]
