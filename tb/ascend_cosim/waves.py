"""A run's waveform: the GTKWave save file beside it, and opening the two."""

import os
import subprocess
import sys
from itertools import groupby
from pathlib import Path

from ascend_hdl.config import ChipConfig
from ascend_models.errors import UsageError

from .errors import ToolchainError
from .result import Result
from .toolchain import Toolchain

__all__ = ["SAVE_FILE", "WAVE_FILE", "open_viewer", "write_save_file"]

WAVE_FILE = "waves.fst"
SAVE_FILE = "waves.gtkw"


def write_save_file(folder: Path, chip: ChipConfig, result: Result) -> None:
    """Lists the ports through which software sees each unit, grouped by PE and unit."""
    from vcd.gtkw import GTKWSave

    from ascend_hdl.formats.chip import ports_of

    with (folder / SAVE_FILE).open("w") as file:
        save = GTKWSave(file)
        save.dumpfile(str(folder / WAVE_FILE))
        save.savefile(str(folder / SAVE_FILE))
        for pe in range(result.pes):
            with save.group(f"PE {pe}", closed=pe > 0):
                for unit, ports in groupby(ports_of(chip), lambda port: port.unit):
                    with save.group(unit):
                        for port in ports:
                            stream = f"system.pe{pe}.{port.path}"
                            save.trace(f"{stream}__valid")
                            save.trace(f"{stream}__payload[{port.layout.size - 1}:0]")


def open_viewer(folder: Path, viewer: Toolchain) -> None:
    """Show the waves in ``folder`` until the user closes the window."""
    files = [str(folder / WAVE_FILE), str(folder / SAVE_FILE)]
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        raise UsageError(
            f"there is no display for GTKWave; set DISPLAY, or copy {' and '.join(files)} "
            "to a machine that has one"
        )
    log = folder / "gtkwave.log"
    with log.open("w") as out:
        status = subprocess.call(
            [viewer.program, "--rcvar=do_initial_zoom_fit yes", *files],
            env=viewer.environment(),
            stdout=out,
            stderr=out,
        )
    if status:
        raise ToolchainError(f"GTKWave failed with status {status}; see {log}")
