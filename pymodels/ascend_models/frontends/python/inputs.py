"""Keeps a Python core's loads by the place that made them, and picks those behind each store."""

import ast
from array import array
from collections.abc import Callable
from functools import lru_cache
from sys import _getframe
from types import CodeType, FrameType, NoneType
from typing import NamedTuple

from ...base.compiled import Compiled
from ...base.origin import Origin
from ...events import UNKNOWN_INPUTS, Inputs, Span
from .dataflow import Need, Path, Slicer, loops_around
from .stack import users_frames
from .trees import bindings, function_of, node_at

__all__ = ["InputFinder", "Paths"]

_VALUE_ARGUMENTS = {"st_dev": 0, "p": 1, "compute": 0}
"""The position of what each call stores, or computes with."""
_INLINE = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
_PLAIN_TEST = (
    *(ast.Name, ast.Constant, ast.Load, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.Tuple),
    *(ast.operator, ast.unaryop, ast.boolop, ast.cmpop),
)
_PLAIN_VALUES = (int, float, str, NoneType)


class _Slice(NamedTuple):
    """The loads behind a store, if each of these tests comes out so."""

    needs: dict[Path, Need]
    tests: dict[Path, bool | None]


class Paths(Compiled):
    """Each origin's place in the source, which the first core to get there works out for all."""

    def __init__(self) -> None:
        self._by_id: dict[int, tuple[Path, Origin | None]] = {}
        """Holding the origin keeps its ``id`` from being used again."""

    def of(self, origin: Origin | None) -> Path:
        """The running process has to be at it."""
        if id(origin) not in self._by_id:
            self._by_id[id(origin)] = _path(), origin
        return self._by_id[id(origin)][0]


class _Feed(Compiled):
    """The loads of one place, as they go into the stores of another."""

    __slots__ = ("is_last", "is_per_store", "latest", "need", "numbers", "taken")

    def __init__(self, numbers: "array[int]", need: Need, is_per_store: bool) -> None:
        self.numbers, self.need, self.is_last = numbers, need, need == Need.LAST
        self.is_per_store = is_per_store
        """Whether it is in all the store's loops. If it has not run, then its arm was not taken."""
        self.taken = 0
        self.latest: Inputs | int | None = None

    def take(self) -> Inputs | int | None:
        numbers, need = self.numbers, self.need
        start, self.taken = self.taken, len(numbers)
        if start == self.taken:
            return None if self.is_per_store and Need.RUNNING not in need else self.latest
        if self.is_last:
            self.latest = numbers[-1]
        else:
            earlier = () if self.latest is None or Need.RUNNING not in need else (self.latest,)
            self.latest = Inputs((Span(numbers, start, self.taken), *earlier), Need.SOME in need)
        return self.latest


class _Store(Compiled):
    """A place that stores, and the loads that go into it."""

    __slots__ = (
        "_feeds",
        "_known_loads",
        "_loads",
        "_only_feed",
        "_stores",
        "_tests",
        "origin",
        "path",
    )

    def __init__(
        self,
        origin: Origin,
        path: Path,
        loads: "dict[Path, array[int]]",
        stores: "dict[int, _Store]",
    ) -> None:
        """``loads`` and ``stores`` have all of the core's places so far, at any time."""
        self.path, self.origin, self._loads, self._stores = path, origin, loads, stores
        self._known_loads = 0
        self._feeds: dict[Path, _Feed] = {}
        self._only_feed: _Feed | None = None
        self._tests: dict[Path, bool | None] = {}

    def inputs(self) -> Inputs | int | None:
        """Those of the value that it is storing now."""
        if self._known_loads != len(self._loads) or (self._tests and not _hold(self._tests)):
            self._connect()
        if self._only_feed is not None:
            part = self._only_feed.take()
            return UNKNOWN_INPUTS if part is None else part
        if not self._feeds:
            return None
        parts = [part for feed in self._feeds.values() if (part := feed.take()) is not None]
        return parts[0] if len(parts) == 1 else Inputs(tuple(parts)) if parts else UNKNOWN_INPUTS

    def _connect(self) -> None:
        stores = frozenset(each.path for each in self._stores.values())
        key = (self.path, self.origin.call, frozenset(self._loads), stores)
        found = next((each for each in _slices(key) if _hold(each.tests)), None)
        if found is None:
            _slices(key).append(found := _slice(*key))
        loops, before = loops_around(self.path), self._feeds
        self._known_loads, self._tests = len(self._loads), found.tests
        self._feeds = {
            load: before[load]
            if load in before and before[load].need == need
            else _Feed(self._loads[load], need, loops <= loops_around(load))
            for load, need in found.needs.items()
        }
        self._only_feed = next(iter(self._feeds.values())) if len(self._feeds) == 1 else None


class InputFinder(Compiled):
    """Places are known by the ``id`` of their origins, which ``Paths`` keeps alive."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._numbers: dict[int, array[int]] = {}
        self._loads: dict[Path, array[int]] = {}
        self._stores: dict[int, _Store] = {}
        self._last_store: _Store | None = None
        """This and the next two spare a loop the lookups."""
        self._last_place: object = self
        self._note: Callable[[int], None] = lambda number: None

    def loaded_at(self, origin: Origin | None, number: int) -> None:
        """The load of this number is made at the present place."""
        if origin is not self._last_place:
            numbers = self._numbers.get(id(origin))
            if numbers is None:
                numbers = self._loads.setdefault(self._paths.of(origin), array("L"))
                self._numbers[id(origin)] = numbers
            self._last_place, self._note = origin, numbers.append
        self._note(number)

    def store_at(self, origin: Origin) -> _Store:
        if self._last_store is None or origin is not self._last_store.origin:
            if id(origin) not in self._stores:
                path = self._paths.of(origin)
                self._stores[id(origin)] = _Store(origin, path, self._loads, self._stores)
            self._last_store = self._stores[id(origin)]
        return self._last_store


@lru_cache(maxsize=1024)
def _slices(key: object) -> list[_Slice]:
    """Those found so far for this store, which the other cores are likely to need too."""
    return []


def _slice(store: Path, call: str, loads: frozenset[Path], stores: frozenset[Path]) -> _Slice:
    tests: dict[Path, bool | None] = {}

    def decide(test: Path) -> bool | None:
        if test[:-1] != store[: len(test) - 1] or not _settled_test(test[-1]):
            return None
        tests[test] = _outcome(test)
        return tests[test]

    value = _stored_value(store[-1], call) if store else None
    if value is None:
        return _Slice({}, {})
    try:
        return _Slice(Slicer(store, loads, stores, decide).loads_behind(value), tests)
    except RecursionError:  # The walk takes a few frames for each step of a computation.
        return _Slice({}, {})


def _stored_value(store: ast.AST, call: str) -> ast.AST | None:
    if not isinstance(store, ast.Call):
        return store
    if call not in _VALUE_ARGUMENTS:
        return None
    named = (each.value for each in store.keywords if each.arg == "value")
    return next(iter([*store.args[_VALUE_ARGUMENTS[call] :], *named]), None)


def _frames() -> list[FrameType]:
    """The user's, outermost first. A comprehension takes the place of the frame that runs it."""
    frames: list[FrameType] = []
    for frame in reversed(list(users_frames(_getframe()))):
        frames[len(frames) - (frame.f_code.co_name in _INLINE) :] = [frame]
    return frames


def _path() -> Path:
    """Empty if some of the source is missing."""
    nodes = [node_at(each.f_code, each.f_code.co_filename, each.f_lasti) for each in _frames()]
    return () if None in nodes else tuple(filter(None, nodes))


def _hold(tests: dict[Path, bool | None]) -> bool:
    return all(_outcome(test) == outcome for test, outcome in tests.items())


@lru_cache(maxsize=1024)
def _settled_test(test: ast.expr) -> CodeType | None:
    """Its code, if it only looks at variables that keep one value while its function runs."""
    function, nodes = function_of(test), list(ast.walk(test))
    if function is None or not all(isinstance(each, _PLAIN_TEST) for each in nodes):
        return None
    variables = [bindings(function, each.id) for each in nodes if isinstance(each, ast.Name)]
    if any(len(set_at) > 1 or loops_around(set_at) for set_at in variables):
        return None
    return compile(ast.Expression(test), "", "eval")


def _outcome(test: Path) -> bool | None:
    frame, code = _frames()[len(test) - 1], _settled_test(test[-1])
    assert code is not None
    variables = frame.f_locals
    values = {name: variables.get(name, frame.f_globals.get(name, ...)) for name in code.co_names}
    if not all(isinstance(each, _PLAIN_VALUES) for each in values.values()):
        return None
    try:
        return bool(eval(code, values))
    except (ArithmeticError, TypeError):
        return None
