"""Turns an exception into a finding, and opens the debugger on the user's frame."""

from __future__ import annotations

import sys
import sysconfig
import traceback
from collections.abc import Iterable
from types import FrameType
from typing import TYPE_CHECKING

from ...base.errors import Fault
from ...base.findings import Finding, Kind
from ...base.origin import Origin, is_library

if TYPE_CHECKING:
    from ...engine.process import Process

__all__ = ["debug", "report_exception"]


def report_exception(process: Process, error: BaseException, origin: Origin) -> None:
    """``origin`` is the site if the traceback holds none of the user's code."""
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [entry for entry in frames if not is_library(entry[0].f_code.co_filename)]
    # The site is in the program, even if numpy's assertion helpers lie deeper.
    written = [entry for entry in own if not _is_installed(entry[0])]
    written = written or [entry for entry in own if entry[0].f_globals is own[0][0].f_globals]
    frame = None
    if written:
        frame, line = written[-1]
        origin = Origin(frame.f_code.co_filename, line)
    if isinstance(error, Fault):
        kind, summary, shown = error.kind, str(error), written
    else:
        kind, summary = Kind.CHECK_FAILED, f"{type(error).__name__}: {str(error).strip()}"
        raised_by_library = bool(frames) and is_library(frames[-1][0].f_code.co_filename)
        shown = frames[frames.index(own[0]) if own else 0 :] if raised_by_library else written
    message = f"{process.agent}: {summary.removesuffix(': ')}"
    if shown and (kind is Kind.CHECK_FAILED or len(shown) > 1):
        stack = "".join(traceback.StackSummary.extract(iter(shown)).format())
        message += f"\nTraceback (most recent call last):\n{stack.rstrip()}"
    process.world.report.add(
        kind, message, (process.agent, origin._replace(waivers=())), frame=frame
    )


def _is_installed(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return "site-packages" in file or file.startswith(sysconfig.get_path("stdlib"))


def _users_frame(frame: FrameType | None) -> FrameType | None:
    while frame is not None and is_library(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def debug(finding: Finding, stacks: Iterable[FrameType]) -> None:
    """Show the finding, and prompt in the first of these stacks that has a frame of the user's."""
    frame = next(filter(None, map(_users_frame, stacks)), None)
    print(f"{finding.kind}: {finding.message}", file=sys.stderr)
    if frame is None:
        print("None of the program's frames is left to stop in.", file=sys.stderr)
        return
    import pdb  # Only here, since it is slow to import.

    debugger = pdb.Pdb(nosigint=True)
    debugger.reset()
    debugger.interaction(frame, None)
