"""What a simulator process and the process that started it say to each other.

The starter sends a ``Job``. The simulator sends any number of ``Heartbeat``, ``Prompt`` and
``Attach``, and then a ``Finished``, a ``Refused`` or a ``Broken``. Closing the socket ends it.
"""

from pathlib import Path
from typing import NamedTuple

from ascend_models.base.errors import UsageError
from ascend_models.engine.lateness import Visits

from ..results.result import Result
from ..views.outputs import Outputs
from .terminal import StreamTraits

__all__ = [
    "CONNECTION",
    "LIFELINE",
    "OUTPUT_PIPES",
    "TEST_NAMES",
    "Attach",
    "Broken",
    "Finished",
    "Heartbeat",
    "Job",
    "Prompt",
    "Refused",
]

CONNECTION = "ASCEND_COSIM_CONNECTION"
"""The variable that holds the descriptor of the socket."""
LIFELINE = "ASCEND_COSIM_LIFELINE"
"""The variable that holds the descriptor of a pipe that closes when the starter dies."""
OUTPUT_PIPES = "ASCEND_COSIM_OUTPUT"
"""The variable that holds the descriptors of the pipes for a program's stdout and stderr."""
TEST_NAMES = "ASCEND_COSIM_TESTS"
"""The variable that holds a JSON list: the name of each job's cocotb test."""


class Job(NamedTuple):
    """One run to do, with what the simulator needs to stand in for the starting process."""

    request: bytes
    """A pickled ``Request``, which may need ``search_path`` to be read."""
    search_path: list[str]
    directory: str
    keep_returns: bool
    outputs: Outputs
    streams: StreamTraits
    early_input: bytes


class Heartbeat(NamedTuple):
    """The run has come this far. It is small enough to be sent whole from a signal handler."""

    cycle: int
    sent: int
    """The bytes of payload that the links have carried."""


class Prompt(NamedTuple):
    """The program waits for input. The answer is bytes, and empty at the end of the input."""


class Attach(NamedTuple):
    """A PE's process waits for a debugger. Any answer says that one holds it."""

    process_id: int
    program: Path


class Finished(NamedTuple):
    """The run ended, passed or not. ``returns`` is what each PE's ``main`` returned, pickled."""

    result: Result
    returns: bytes | None
    visits: tuple[Visits, ...]


class Refused(NamedTuple):
    """The run raised a ``UsageError``, which the starter raises again."""

    error: UsageError


class Broken(NamedTuple):
    """The testbench itself failed, or ran out of memory. The traceback is in the log."""

    message: str
