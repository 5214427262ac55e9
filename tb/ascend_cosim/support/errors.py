"""Failures that are not the program's fault. Bad usage is ``ascend_models``' ``UsageError``."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ascend_models.base.address_space import MemoryLimit, is_exhaustion, limit_text

__all__ = ["SimulatorError", "ToolchainError", "blaming_memory_limits"]


class ToolchainError(Exception):
    """A tool is missing, or could not be installed, or failed. The command exits with status 3."""


class SimulatorError(ToolchainError):
    """The simulator process crashed, or passed its time limit, before it gave a result."""

    def __init__(self, cause: str, log: Path | None = None) -> None:
        super().__init__(f"{cause}; see {log}" if log else cause)
        self.cause = cause


@contextmanager
def blaming_memory_limits(*suspects: type[Exception]) -> Iterator[None]:
    """Makes a lack of memory a ``ToolchainError``. Under a limit, ``suspects`` may be one too."""
    try:
        yield
    except MemoryLimit as error:
        raise ToolchainError(str(error)) from error
    except Exception as error:
        limit, lines = limit_text(), str(error).strip().splitlines() or [type(error).__name__]
        if limit not in str(error) and (is_exhaustion(error) or isinstance(error, suspects)):
            raise ToolchainError(f"{lines[-1].strip()}; {limit}") from error
        raise
