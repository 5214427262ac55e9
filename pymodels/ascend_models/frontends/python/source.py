"""Tells the machine where a process is, from the Python frames on its greenlet."""

import ast
from collections.abc import Callable
from inspect import CO_GENERATOR
from sys import _getframe
from types import FrameType

from greenlet import getcurrent, greenlet

from ...base.errors import Fault
from ...base.findings import Finding
from ...base.origin import Origin
from ...engine.source import Failure, Source
from ...events import Inputs
from .failure import explain
from .inputs import InputFinder
from .loop_state import loop_kind, loop_state
from .stack import Owner, origin_at, owners, users_frames
from .trees import node_at, parent

__all__ = ["PythonSource", "calling_origin"]

_Origins = dict[int | tuple[int, str], Origin | None]
"""By an instruction, and the library's function if it calls one."""


class PythonSource(Source):
    """A host or a kernel that is a Python function.

    A scalar loop asks for its origin at every access, so origins are cached: by the path of calls
    that leads to a frame, and then by the instruction that the frame is at.
    """

    def __init__(self, runs_on: greenlet) -> None:
        self._greenlet = runs_on
        self._by_path: dict[tuple[int, ...], _Origins] = {}
        self._code: dict[int, object] = {}
        """Keeps alive the code whose ``id`` is in a path. Hashing the code itself is slow."""
        self._frame: FrameType | None = None
        self._in_frame: _Origins = {}
        self._failed_in: FrameType | None = None
        self._origin: Origin | None = None
        """The last answer of ``here``. Unlike an access's origin, no waiver makes it anew."""
        self._inputs = InputFinder()

    def here(self, frame: FrameType | None = None) -> Origin | None:
        """The innermost line of the user's, from ``frame`` out. A library's own kernel has none."""
        frame, called = frame or _getframe(2), None  # Frame 1 is ``Process.here``.
        while frame is not None and owners[frame.f_code.co_filename]:
            called, frame = frame, frame.f_back
        if frame is None:
            return None
        if frame is not self._frame:
            self._enter(frame)
        call = called.f_code.co_name if called else "_"
        if call[0] == "_":  # Such as a subscript, or the wrapper of a library's call.
            call = self.library_call
        key = (frame.f_lasti, call) if call else frame.f_lasti
        try:
            origin = self._in_frame[key]
        except KeyError:
            owner = owners[called.f_code.co_filename] if called else Owner.USER
            lines = ((each, each.f_lineno) for each in users_frames(frame))
            origin = self._in_frame[key] = origin_at(lines, call, owner is Owner.DEVICE_LIBRARY)
        self._origin = origin
        return origin

    def at_subscript(self) -> Origin | None:
        frame = _getframe(2)
        if frame is not self._frame or self.library_call:
            return None
        self._origin = origin = self._in_frame.get(frame.f_lasti)
        return origin

    def where_suspended(self) -> Origin | None:
        frame = self._greenlet.gr_frame
        return self.here(frame) if frame else None

    def loop_state(self) -> object | None:
        return loop_state(_getframe())

    def loop_kind(self) -> object | None:
        return loop_kind(_getframe())

    def drops_result(self) -> bool:
        frame, origin = next(users_frames(_getframe()), None), self.here(_getframe())
        if frame is None or origin is None or "atomic" not in origin.call:
            return False
        call = node_at(frame.f_code, frame.f_code.co_filename, frame.f_lasti)
        return call is not None and isinstance(parent(call), ast.Expr)

    def loaded(self, number: int) -> None:
        self._inputs.numbers_at(self._origin).append(number)

    def loads_here(self) -> Callable[[int], None]:
        return self._inputs.numbers_at(self._origin).append

    def inputs_here(self, store: Origin) -> Callable[[], Inputs | int | None]:
        return self._inputs.store_at(self._origin or store).inputs

    def inputs(self, store: Origin) -> Inputs | int | None:
        return self._inputs.store_at(self._origin or store).inputs()

    def failure(self, error: BaseException, at: Origin | None) -> Failure:
        failure, self._failed_in = explain(error, at)
        return failure

    def has_caught(self, fault: Fault) -> bool:
        reached = fault.__traceback__
        return reached is not None and not owners[reached.tb_frame.f_code.co_filename]

    def debug(self, finding: Finding) -> bool:
        top = _getframe() if self._greenlet is getcurrent() else self._greenlet.gr_frame
        frame = self._failed_in or next(users_frames(top), None)
        if frame is None:
            return False
        import pdb  # Only here, since it is slow to import.

        debugger = pdb.Pdb(nosigint=True)
        debugger.reset()
        debugger.interaction(frame, None)
        return True

    def _enter(self, frame: FrameType) -> None:
        """Find the origins that are known for this frame's function and callers."""
        path, caller = [id(frame.f_code)], frame.f_back
        is_generator = frame.f_code.co_flags & CO_GENERATOR
        while caller is not None:
            code = caller.f_code
            if not owners[code.co_filename]:
                path += id(code), caller.f_lasti
                is_generator |= code.co_flags & CO_GENERATOR
            caller = caller.f_back
        key = tuple(path)
        if key not in self._by_path:
            self._by_path[key] = {}
            self._code |= {id(each.f_code): each.f_code for each in users_frames(frame)}
        # A frame keeps its callers for life, unless a generator is resumed from somewhere else.
        self._frame, self._in_frame = None if is_generator else frame, self._by_path[key]


def calling_origin() -> Origin:
    """The user's line that called the library, whether or not a program is running."""
    return PythonSource(getcurrent()).here(_getframe()) or Origin()
