"""The GTKWave save file: a view that opens on the story of a run."""

import math
from collections.abc import Collection, Sequence
from itertools import groupby
from pathlib import Path
from string import ascii_lowercase, digits
from typing import Any

from vcd.gtkw import GTKWSave

from ..results.result import Result
from ..sim.runtime import CYCLE_FS
from ..sim.view import ViewSignal
from .waves import WAVE_FILE

__all__ = ["write_save_file"]

_FRAMES_IN_VIEW = 5
"""GTKWave's zoom is the logarithm of the time in a frame of 200 pixels."""
_OPEN_PES, _OPEN_CORES = 2, 6
_HEADLINES = {
    "ffts": ("trace_event", "trace_core", "trace_flag"),
    "udma": ("doorbell_strobe", "fetched_opcode", "fetched_queue", "retired_strobe"),
    "ccu": ("issue_opcode", "issue_pc", "issue_context"),
    "transport": ("request_sent_kind", "request_sent_peer", "response_sent_kind"),
    "bridge": ("issued_kind", "issued_peer", "reply_strobe"),
}
_HEXADECIMAL = ("address", "mask", "value", "data", "token", "eid", "base", "limit", "immediate")


def write_save_file(
    path: Path,
    result: Result,
    pes: Sequence[int],
    signals: Sequence[ViewSignal],
    agents: Collection[tuple[int, str]],
    units: Collection[str],
) -> None:
    """Write the file that tells GTKWave which signals to show, and how.

    ``agents`` are the hosts and cores that ran, and ``units`` those that the run used.
    """
    with path.open("w") as file:
        save = GTKWSave(file)
        save.dumpfile(str(path.with_name(WAVE_FILE)))
        save.savefile(str(path))
        save.size(1600, 900)
        save.sst_expanded(False)
        save.signals_width(380)
        marked = list(zip(ascii_lowercase, result.findings, strict=False))
        times: dict[str, Any] = {key: (finding.cycle or 0) * CYCLE_FS for key, finding in marked}
        save.zoom_markers(-math.log2(max(result.cycles, 1) * CYCLE_FS / _FRAMES_IN_VIEW), **times)
        for key, finding in marked:
            print(f"[markername] {key.upper()}{finding.kind}", file=file)
        at_fault = [site.pe for finding in result.findings for site in finding.sites]
        opened = list(dict.fromkeys(pe for pe in (*at_fault, *pes) if pe in pes))[:_OPEN_PES]
        for pe in pes:
            with save.group(f"PE {pe}", closed=pe not in opened):
                for unit, members in groupby(signals, lambda signal: signal.unit):
                    own = list(members)
                    if unit == "cores":
                        _add_cores(save, pe, [s for s in own if (pe, s.name) in agents])
                    else:
                        with save.group(unit, closed=unit not in units):
                            _add_unit(save, pe, own)


def _add_cores(save: GTKWSave, pe: int, cores: list[ViewSignal]) -> None:
    for signal in cores[:_OPEN_CORES]:
        _add(save, pe, signal)
    if cores[_OPEN_CORES:]:
        with save.group("more cores", closed=True):
            for signal in cores[_OPEN_CORES:]:
                _add(save, pe, signal)


def _add_unit(save: GTKWSave, pe: int, signals: list[ViewSignal]) -> None:
    for signal in signals:
        if not signal.port or signal.name in _HEADLINES[signal.unit.rstrip(digits)]:
            _add(save, pe, signal)
    with save.group("ports", closed=True):
        for port, fields in groupby((s for s in signals if s.port), lambda signal: signal.port):
            with save.group(port, closed=True):
                for signal in fields:
                    _add(save, pe, signal)


def _add(save: GTKWSave, pe: int, signal: ViewSignal) -> None:
    path = f"system.pe{pe}.{signal.scope}.{signal.name}"
    path += f"[{signal.bits - 1}:0]" * (signal.bits > 1)
    number = "hex" if signal.bits > 32 or signal.name.endswith(_HEXADECIMAL) else "dec"
    save.trace(path, alias=signal.name, datafmt="ascii" if signal.is_text else number)
