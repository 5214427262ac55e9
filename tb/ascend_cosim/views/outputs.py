"""Which views of a run are wanted, and where they go."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

__all__ = ["Outputs"]


class Outputs(NamedTuple):
    """Files that the simulator writes for a run."""

    microcode: Path | None = None
    """The run's CCU launches."""
    trace: Path | None = None
    save_file: Path | None = None
    wave_pes: Sequence[int] | None = None
    """The PEs that the save file lists, if not all."""
