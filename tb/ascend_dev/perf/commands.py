"""Times whole commands, of this checkout or of another."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ascend_cosim.support.errors import ToolchainError

__all__ = ["Command", "Cost", "best_of", "cost_of"]


class Command(NamedTuple):
    """The arguments of ``ascend-cosim``, the Python that has it, and changes to the environment."""

    arguments: Sequence[str]
    python: str = sys.executable
    env: Mapping[str, str] = {}

    def plus(self, *arguments: str) -> "Command":
        return self._replace(arguments=(*self.arguments, *arguments))


class Cost(NamedTuple):
    """Wall time, and the memory resident in the largest process."""

    seconds: float
    megabytes: float


def cost_of(command: Command, out: Path) -> Cost:
    """It runs in ``out``, and has to succeed. Another checkout has a folder of its own there."""
    folder = out if command.python == sys.executable else out / "other"
    folder.mkdir(exist_ok=True)
    log, meter = out / "command.log", Path(__file__).with_name("meter.py")
    words = [sys.executable, "-I", str(meter), str(log), command.python, "-m", "ascend_cosim"]
    # Or the checkout that was edited last would compile those files in every round.
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **command.env}
    said = subprocess.check_output([*words, *command.arguments], cwd=folder, env=env)
    status, seconds, megabytes = said.split()
    if int(status):
        raise ToolchainError(f"ascend-cosim {' '.join(command.arguments)} failed; see {log}")
    return Cost(float(seconds), float(megabytes))


def best_of(rounds: int, out: Path, *commands: Command) -> list[Cost]:
    """They take turns, so that noise does not favour one. A build falls in the first round."""
    costs = [[cost_of(command, out) for command in commands] for _ in range(rounds)]
    return [min(each) for each in zip(*costs, strict=True)]
