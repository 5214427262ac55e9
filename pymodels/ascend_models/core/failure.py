"""Turns an exception into a finding, and opens the debugger on the user's frame."""

from __future__ import annotations

import pdb
import sys
import traceback
from types import FrameType
from typing import TYPE_CHECKING

from ..errors import Fault
from ..findings import Finding, Kind
from ..origin import Origin, is_library

if TYPE_CHECKING:
    from .process import Process

__all__ = ["debug", "report_exception"]


def report_exception(process: Process, error: BaseException, origin: Origin) -> None:
    """``origin`` is the site if the traceback holds none of the user's code."""
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [entry for entry in frames if not is_library(entry[0].f_code.co_filename)]
    # The site is in the program, even if numpy's assertion helpers lie deeper.
    written = [entry for entry in own if "site-packages" not in entry[0].f_code.co_filename]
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


def debug(finding: Finding, frame: FrameType | None) -> None:
    """Show the finding, and prompt in the innermost frame of the user's at or above ``frame``."""
    while frame is not None and is_library(frame.f_code.co_filename):
        frame = frame.f_back
    print(f"{finding.kind}: {finding.message}", file=sys.stderr)
    if frame is None:
        print("None of the program's frames is left to stop in.", file=sys.stderr)
        return
    debugger = pdb.Pdb(nosigint=True)
    debugger.reset()
    debugger.interaction(frame, None)
