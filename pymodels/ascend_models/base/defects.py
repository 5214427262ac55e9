"""Warnings for what fails only in one version of a vendor's library, or where sources disagree.

The model goes on to do what the author meant, so the rest of the program is still checked.
"""

from typing import NamedTuple

from .findings import Kind, Severity
from .report import Place, Report

__all__ = ["Defect"]


class Defect(NamedTuple):
    """One such case: what the author can do about it, and where a reader can check the claim."""

    cure: str
    source: str

    def warn(self, report: Report, what: str, *places: Place) -> None:
        message = f"{places[0][0]}: {what}\n{self.cure}\nsource: {self.source}"
        report.add(Kind.MISUSE, message, *places, severity=Severity.WARNING)
