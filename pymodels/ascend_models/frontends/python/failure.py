"""Finds the user's part of an exception's traceback."""

import sysconfig
import traceback
from types import FrameType

from ...base.errors import Fault
from ...base.findings import Kind
from ...base.origin import Origin
from ...engine.source import Failure
from .stack import origin_at, owners

__all__ = ["explain"]


def explain(error: BaseException, at: Origin | None) -> tuple[Failure, FrameType | None]:
    """Also gives the frame to debug. ``at`` is the call whose operation met the error, if any."""
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [entry for entry in frames if not owners[entry[0].f_code.co_filename]]
    # The site is in the program, even if numpy's assertion helpers lie deeper.
    written = [entry for entry in own if not _is_installed(entry[0])]
    shown = written = written or [each for each in own if each[0].f_globals is own[0][0].f_globals]
    if not isinstance(error, Fault) and frames and owners[frames[-1][0].f_code.co_filename]:
        shown = frames[frames.index(own[0]) if own else 0 :]
    detail = ""
    is_check = not isinstance(error, Fault) or error.kind is Kind.CHECK_FAILED
    if shown and (is_check or len(shown) > 1):
        stack = "".join(traceback.StackSummary.extract(iter(shown)).format())
        detail = f"Traceback (most recent call last):\n{stack.rstrip()}"
    origin = origin_at(reversed(written))
    if origin is None:
        return Failure(at, detail), None
    if at is not None:  # The user gave that call a function, which has now raised.
        origin = origin._replace(stack=origin.stack + at.stack)
    return Failure(origin, detail), written[-1][0]


def _is_installed(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return "site-packages" in file or file.startswith(sysconfig.get_path("stdlib"))
