"""The compiler and the debugger, as the models of one run reach them."""

import sys
from multiprocessing.connection import Connection

from ascend_models.base.errors import UsageError
from ascend_models.frontends.cpp.executable import Executable, Sources
from ascend_models.settings.chips import Chip

from ...support.errors import ToolchainError
from ..messages import Attach

__all__ = ["WorkerTools"]


class WorkerTools:
    """``ready`` is the target's executable, if the process that started us has built it."""

    def __init__(self, connection: Connection | None, ready: Executable | None) -> None:
        self._connection, self._ready = connection, ready

    def build(self, sources: Sources, chip: Chip) -> Executable:
        from ...cpp import build_executable

        try:
            return self._ready or build_executable(sources, chip, _progress)
        except ToolchainError as error:
            # Any other exception would count as the program's own, and become a finding.
            raise UsageError(str(error)) from error

    def attach_debugger(self, process_id: int, executable: Executable) -> None:
        if self._connection is None:
            raise UsageError("a debugger needs `ascend-cosim run`")
        self._connection.send(Attach(process_id, executable.path))
        self._connection.recv()


def _progress(text: str) -> None:
    print(text, file=sys.stderr)
