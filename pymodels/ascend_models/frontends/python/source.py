"""Tells the machine where a process is, from the Python frames on its greenlet."""

import ast
from collections.abc import Hashable
from inspect import CO_GENERATOR
from sys import _getframe
from types import FrameType

from greenlet import getcurrent, greenlet

from ...base.compiled import Compiled
from ...base.errors import Fault
from ...base.findings import Finding
from ...base.origin import Origin
from ...engine.source import Failure, Source
from ...events import Inputs
from .failure import explain
from .inputs import InputFinder, Paths
from .loop_state import loop_kind, loop_state
from .stack import Owner, origin_at, owners, users_frames
from .trees import node_at, parent

__all__ = ["KnownOrigins", "PythonSource", "calling_origin"]


def _has_a_frame() -> bool:
    """Compiled code has none."""
    return _getframe().f_code.co_name == "_has_a_frame"


_CALLERS_CALLER = 1 + _has_a_frame()
_USER = Owner.USER


class KnownOrigins(Compiled):
    """Those that a run's processes have been at, by the path of calls that leads to a frame."""

    def __init__(self) -> None:
        self._by_path: dict[tuple[int, ...], dict[Hashable, Origin | None]] = {}
        self._code: dict[int, object] = {}
        """Keeps alive the code whose ``id`` is in a path. Hashing the code itself is slow."""
        self.paths = Paths()

    def in_frame(self, frame: FrameType) -> tuple[dict[Hashable, Origin | None], bool]:
        """Also tells whether its callers may change, as a generator's do when it is resumed."""
        code, caller = frame.f_code, frame.f_back
        path, flags = [id(code)], code.co_flags
        while caller is not None:
            code = caller.f_code
            if not owners[code.co_filename]:
                path += id(code), caller.f_lasti
                flags |= code.co_flags
            caller = caller.f_back
        key = tuple(path)
        if key not in self._by_path:
            self._by_path[key] = {}
            self._code |= {id(each.f_code): each.f_code for each in users_frames(frame)}
        return self._by_path[key], bool(flags & CO_GENERATOR)


class PythonSource(Compiled, Source):
    """A host or a kernel that is a Python function. A scalar loop asks it at every access."""

    def __init__(self, known: KnownOrigins, runs_on: greenlet) -> None:
        self._known, self._greenlet = known, runs_on
        self.library_call = ""
        self._frame: FrameType | None = None
        self._in_frame: dict[Hashable, Origin | None] = {}
        """By an instruction of that frame, and the library's function if it calls one."""
        self._failed_in: FrameType | None = None
        self._origin: Origin | None = None
        """The last answer of ``here``. Unlike an access's origin, no waiver makes it anew."""
        self._inputs = InputFinder(known.paths)

    def here(self, frame: FrameType | None = None) -> Origin | None:
        """The innermost line of the user's, from ``frame`` out. A library's own kernel has none."""
        frame, called, owner = frame or _getframe(_CALLERS_CALLER), None, _USER
        while frame is not None and (its_owner := owners[(code := frame.f_code).co_filename]):
            called, owner, frame = code, its_owner, frame.f_back
        if frame is None:
            return None
        if frame is not self._frame:
            self._in_frame, may_move = self._known.in_frame(frame)
            self._frame = None if may_move else frame
        call = called.co_name if called else "_"
        if call[0] == "_":  # Such as a subscript, or the wrapper of a library's call.
            call = self.library_call
        key = (frame.f_lasti, call, owner) if call else frame.f_lasti
        if (origin := self._in_frame.get(key)) is None:
            origin = self._in_frame[key] = _origin_of(frame, call, owner)
        self._origin = origin
        return origin

    def at_subscript(self) -> Origin | None:
        frame = _getframe(_CALLERS_CALLER)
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
        self._inputs.loaded_at(self._origin, number)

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


def _origin_of(frame: FrameType, call: str, owner: Owner) -> Origin | None:
    lines = [(each, each.f_lineno) for each in users_frames(frame)]
    return origin_at(lines, call, owner is Owner.DEVICE_LIBRARY)


def calling_origin() -> Origin:
    """The user's line that called the library, whether or not a program is running."""
    return PythonSource(KnownOrigins(), getcurrent()).here(_getframe()) or Origin()
