"""A run's waveform: limits on it, and opening it with its save file."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ascend_models.base.errors import UsageError

from ..support.errors import ToolchainError
from ..toolchain import Toolchain

__all__ = ["SAVE_FILE", "WAVE_FILE", "WaveFilter", "open_viewer"]

WAVE_FILE = "waves.fst"
SAVE_FILE = "waves.gtkw"


@dataclass(frozen=True)
class WaveFilter:
    """Limits on a waveform. ``None`` is no limit."""

    pes: Sequence[int] | None = None
    cycles: range | None = None

    @classmethod
    def parse(cls, pes: str | None, cycles: str | None, pe_count: int) -> "WaveFilter":
        """From text such as ``0,2-3`` and ``100-500``."""
        chosen = window = None
        if pes is not None:
            spans = [_span(part) for part in pes.split(",")]
            if not all(span and span.stop <= pe_count for span in spans):
                raise UsageError(
                    f"--wave-pes takes PEs from 0 to {pe_count - 1}, as in 0,2-3, not {pes!r}"
                )
            chosen = sorted({pe for span in spans for pe in span})
        if cycles is not None and not (window := _span(cycles)):
            raise UsageError(f"--wave-cycles takes FIRST-LAST, as in 100-500, not {cycles!r}")
        return cls(chosen, window)


def _span(text: str) -> range:
    """Empty unless the text is ``N`` or ``FIRST-LAST``."""
    match = re.fullmatch(r"([0-9]{1,12})(?:-([0-9]{1,12}))?", text.strip())
    return range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)


def open_viewer(folder: Path, viewer: Toolchain) -> None:
    """Show the waves in ``folder`` until the user closes the window."""
    files = [str(folder / WAVE_FILE), str(folder / SAVE_FILE)]
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        raise UsageError(
            f"there is no display for GTKWave; set DISPLAY, or copy {' and '.join(files)} "
            "to a machine that has one"
        )
    # It writes no log here, since another run may take the folder while the window is open.
    done = subprocess.run(
        [viewer.program, "--rcvar=do_initial_zoom_fit yes", *files],
        env=viewer.environment(),
        capture_output=True,
        check=False,
    )
    if done.returncode:
        last_words = (done.stderr or done.stdout).decode(errors="replace").strip()[-500:]
        raise ToolchainError(f"GTKWave failed with status {done.returncode}: {last_words}")
