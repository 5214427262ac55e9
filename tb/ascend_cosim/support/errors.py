"""Failures that are not the program's fault. Bad usage is ``ascend_models``' ``UsageError``."""

from pathlib import Path

__all__ = ["SimulatorError", "ToolchainError"]


class ToolchainError(Exception):
    """A tool is missing, or could not be installed, or failed. The command exits with status 3."""


class SimulatorError(ToolchainError):
    """The simulator process crashed, or passed its time limit, before it gave a result."""

    def __init__(self, cause: str, log: Path | None = None) -> None:
        super().__init__(f"{cause}; see {log}" if log else cause)
        self.cause = cause
