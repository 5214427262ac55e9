"""Tells an error in the RTL's Amaranth as a compiler would: at the line that caused it."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ascend_hdl
from ascend_models.base.address_space import is_exhaustion
from ascend_models.base.errors import CompileError, UsageError

__all__ = ["blaming_the_rtl"]

_RTL = Path(ascend_hdl.__file__).parent


@contextmanager
def blaming_the_rtl() -> Iterator[None]:
    """Raises ``CompileError`` for an error that passed through the RTL's source, or names it."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(_RTL)]
        cause = "".join(traceback.format_exception_only(error)).rstrip()
        if is_exhaustion(error) or not (own or str(_RTL) in cause):
            raise
        if isinstance(error, SyntaxError):  # It shows its line, and the frames are only imports.
            own = []
        elif own and not Path(frames[-1].filename).is_relative_to(_RTL):
            cause = cause.removeprefix(f"{type(error).__module__}.")
        # A replica is elaborated from inside its parent, whose lines have no part in the error.
        starts = [n for n, frame in enumerate(own) if frame.name == "elaborate"]
        lines = [
            f"{frame.filename}:{frame.lineno}: in {frame.name}\n    {frame.line}"
            for frame in own[starts[-1] if starts else 0 :]
        ]
        raise CompileError("\n".join(["error in the RTL:", *lines, cause])) from error
