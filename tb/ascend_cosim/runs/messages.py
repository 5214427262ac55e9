"""What a simulator process and the process that started it say to each other.

The starter sends a ``Job``. The simulator sends any number of ``Output`` and ``Prompt``, and then a
``Finished``, a ``Refused`` or a ``Broken``. Closing the socket ends the simulator.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..results.result import Result

__all__ = [
    "CONNECTION",
    "LIFELINE",
    "TEST_NAMES",
    "Broken",
    "Finished",
    "Job",
    "Output",
    "Outputs",
    "Prompt",
    "Refused",
]

CONNECTION = "ASCEND_COSIM_CONNECTION"
"""The variable that holds the descriptor of the socket."""
LIFELINE = "ASCEND_COSIM_LIFELINE"
"""The variable that holds the descriptor of a pipe that closes when the starter dies."""
TEST_NAMES = "ASCEND_COSIM_TESTS"
"""The variable that holds a JSON list: the name of each job's cocotb test."""


class Outputs(NamedTuple):
    """Files that the simulator writes for a run."""

    microcode: Path | None = None
    """The run's CCU launches."""
    trace: Path | None = None
    save_file: Path | None = None
    wave_pes: Sequence[int] | None = None
    """The PEs that the save file lists, if not all."""


class Job(NamedTuple):
    request: bytes
    """A pickled ``Request``, which may need ``search_path`` to be read."""
    search_path: list[str]
    directory: str
    keep_returns: bool
    outputs: Outputs


class Output(NamedTuple):
    """The program wrote ``text`` to ``stdout`` or ``stderr``."""

    stream: str
    text: str


class Prompt(NamedTuple):
    """The program waits for a line of input. The answer is empty at the end of the input."""

    text: str


class Finished(NamedTuple):
    result: Result
    returns: bytes | None


class Refused(NamedTuple):
    """A ``UsageError``."""

    message: str


class Broken(NamedTuple):
    """The testbench itself raised an exception. The traceback is in the log."""

    message: str
