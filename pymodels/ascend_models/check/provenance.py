"""Where written bytes came from, which tells whether two writes are equal for any input."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..base.compiled import Compiled, Index
from ..events import Inputs, Span

__all__ = [
    "CONSTANT",
    "Later",
    "Loads",
    "Run",
    "Runs",
    "Scalar",
    "Steps",
    "agree",
    "joined",
    "part_of",
]

Run = tuple[int, Hashable, int]
"""A length, a root, and a position in that root. The root is ``None`` for a kernel's constants."""
Runs = tuple[Run, ...]

CONSTANT: Runs = ((1 << 62, None, 0),)
_RUNS_WORTH_AN_INDEX = 16
_MOST_STEPS_PUT_OFF = 16


class _Indexed(Runs):
    """Many runs, as in a tile that a scalar loop has computed, with the offset of each."""

    starts: list[int]


def part_of(runs: Runs, start: int, size: int) -> Runs:
    first: Index = 0
    index: Index
    if isinstance(runs, _Indexed):
        first = bisect_right(runs.starts, start) - 1
        start -= runs.starts[first]
    parts: list[Run] = []
    for index in range(first, len(runs)):
        length, root, position = runs[index]
        if start < length:
            taken = min(length - start, size)
            parts.append((taken, root, 0 if root is None else position + start))
            if not (size := size - taken):
                break
        start = max(start - length, 0)
    return tuple(parts) if len(parts) < _RUNS_WORTH_AN_INDEX else _indexed(parts)


def joined(runs: Sequence[Run]) -> Runs:
    """The shortest form, so that equal origins compare equal however they were cut up."""
    result: list[Run] = []
    for run in runs:
        if result and result[-1][1] == run[1]:
            before, root, start = result[-1]
            if root is None or start + before == run[2]:
                result[-1] = (before + run[0], root, start)
                continue
        result.append(run)
    return tuple(result) if len(result) < _RUNS_WORTH_AN_INDEX else _indexed(result)


def _indexed(runs: list[Run]) -> Runs:
    indexed = _Indexed(runs)
    indexed.starts = [0, *accumulate([run[0] for run in runs])]
    return indexed


class Later:
    """A root that stands for runs which are worked out only if somebody needs them."""

    __slots__ = ("__weakref__", "depth", "is_final", "runs", "work_out")

    def __init__(self, work_out: Callable[[], Runs], depth: int = 0) -> None:
        """``depth`` counts the steps of computation that it keeps alive, one behind the other."""
        self.work_out, self.depth = work_out, depth
        self.runs: Runs | None = None
        self.is_final = False
        """Whether ``runs`` has no root of this class."""


def _final(runs: Runs) -> Runs:
    """The same with no ``Later``. A chain of them may be too long for a recursion."""
    pending = _unfinished(runs)
    while pending:
        root = pending[-1]
        if root.runs is None:
            root.runs = root.work_out()
        if inner := _unfinished(root.runs):
            pending += inner
        else:
            root.runs, root.is_final, root.work_out = _substituted(root.runs), True, tuple
            pending.pop()
    return _substituted(runs)


def _unfinished(runs: Runs) -> list[Later]:
    return [root for _, root, _ in runs if type(root) is Later and not root.is_final]


def _substituted(runs: Runs) -> Runs:
    if not any(type(root) is Later for _, root, _ in runs):
        return runs
    parts: list[Run] = []
    for length, root, position in runs:
        if type(root) is Later:
            parts += part_of(root.runs or (), position, length)
        else:
            parts.append((length, root, position))
    return joined(parts)


class Steps(Compiled):
    """What the pipes compute. A step on a scalar loop's results is put off, as those are."""

    def __init__(self) -> None:
        self._put_off: WeakKeyDictionary[Later, None] = WeakKeyDictionary()

    def derived(self, step: Hashable, inputs: Sequence[Runs], size: int) -> Runs:
        """What ``step`` computes from these."""
        if all(len(runs) == 1 and type(runs[0][1]) not in (Later, Scalar) for runs in inputs):
            return _hashed(step, inputs, size)  # As whole tiles are, which need no tracing.
        depth = max((root.depth + 1 for runs in inputs for root in _unfinished(runs)), default=0)
        if not 0 < depth <= _MOST_STEPS_PUT_OFF:
            return _derived(step, inputs, size)
        root = Later(partial(self._work_out, step, inputs, size), depth)
        self._put_off[root] = None
        return ((size, root, 0),)

    def _work_out(self, step: Hashable, inputs: Sequence[Runs], size: int) -> Runs:
        """All of them, the oldest first, since each would recurse into those before it."""
        roots = list(self._put_off)
        self._put_off.clear()
        for root in roots:
            _final(((1, root, 0),))
        return _derived(step, inputs, size)


def _derived(step: Hashable, inputs: Sequence[Runs], size: int) -> Runs:
    return _hashed(step, [joined([*map(_comparable, _final(runs))]) for runs in inputs], size)


def _hashed(step: Hashable, inputs: Sequence[Runs], size: int) -> Runs:
    """Its root is a hash, so that it keeps no history alive."""
    if all(root is None for runs in inputs for _, root, _ in runs):
        return CONSTANT
    return ((size, hash((step, *inputs)), 0),)


def _comparable(run: Run) -> Run:
    """A scalar is known by its sources, whichever core computed it."""
    length, root, position = run
    if not isinstance(root, Scalar):
        return run
    sources = _sources(run)
    is_known = sources.sure and not (sources.some or sources.is_unknown)
    return (length, sources.sure, position) if is_known else (length, None, 0)


class _Series(NamedTuple):
    first: int
    end: int
    total: int
    """The loads in it and in the series before it."""
    found: Callable[[int], Runs]


class Loads(Compiled):
    """What each of a core's loads has found, by its number."""

    def __init__(self) -> None:
        self._runs: list[Runs] = []
        self._starts: list[int] = []
        self._sizes: list[int] = []
        self._series: list[_Series] = []
        self._in_series = 0
        self.traced: dict[Inputs, _Sources] = {}

    def add(self, runs: Runs, start: int, size: int) -> None:
        self._runs.append(runs)
        self._starts.append(start)
        self._sizes.append(size)

    def add_series(self, count: int, found: Callable[[int], Runs]) -> None:
        """So many loads, of which ``found`` gives each by its position among them."""
        first = len(self._runs) + self._in_series
        self._in_series += count
        self._series.append(_Series(first, first + count, self._in_series, found))

    def __getitem__(self, number: int) -> Runs:
        if index := bisect_right(self._series, number, key=lambda series: series.first):
            series = self._series[index - 1]
            if number < series.end:
                return series.found(number - series.first)
            number -= series.total
        return part_of(self._runs[number], self._starts[number], self._sizes[number])

    def runs_of_store(self, data: bytes, inputs: Inputs | int, is_copy: bool) -> Runs:
        """Those of a value that depends on these loads."""
        if not (is_copy and isinstance(inputs, int)):
            return ((len(data), Scalar(data, inputs, self), 0),)
        if self._series and inputs < self._series[-1].end:
            return ((len(data), Later(lambda: self[inputs]), 0),)
        return self[inputs]


class Scalar(Compiled):
    """The root of a value that a core has computed. It is traced only if its write collides."""

    __slots__ = ("data", "inputs", "loads")

    def __init__(self, data: bytes, inputs: Inputs | int, loads: Loads) -> None:
        self.data, self.inputs, self.loads = data, inputs, loads


def agree(ours: Runs, theirs: Runs, are_equal_now: bool) -> bool:
    """Whether bytes from these two would be equal for any input.

    Scalars that are equal in this run, and have the same sources, count as one function of those.
    """
    for one, other in _side_by_side(_final(ours), _final(theirs)):
        if one == other and one[1] is not None:
            continue
        value = _value_of(one)
        if not (are_equal_now or (value is not None and value == _value_of(other))):
            return False
        if not _sources(one).may_be(_sources(other)):
            return False
    return True


def _side_by_side(ours: Runs, theirs: Runs) -> Iterator[tuple[Run, Run]]:
    start = 0
    for run in ours:
        within = 0
        for other in part_of(theirs, start, run[0]):
            yield part_of((run,), within, other[0])[0], other
            within += other[0]
        start += run[0]


def _value_of(run: Run) -> bytes | None:
    length, root, position = run
    return root.data[position : position + length] if isinstance(root, Scalar) else None


_Bytes = frozenset[Run]
"""A set of input bytes, as runs that neither overlap nor touch."""


class _Sources(NamedTuple):
    """A value depends on all of ``sure``, and on some of ``some``."""

    sure: _Bytes
    some: _Bytes
    is_unknown: bool

    def may_be(self, other: _Sources) -> bool:
        if self.is_unknown or other.is_unknown or self == other:
            return True
        return self._fits(other) and other._fits(self)

    def _fits(self, other: _Sources) -> bool:
        theirs = _merged([*other.sure, *other.some])
        is_apart = _size(_merged([*self.some, *theirs])) == _size(self.some) + _size(theirs)
        return _merged([*self.sure, *theirs]) == theirs and not (self.some and is_apart)


def _sources(run: Run) -> _Sources:
    root = run[1]
    if not isinstance(root, Scalar):
        return _Sources(_merged([run]), frozenset(), is_unknown=False)
    if not isinstance(root.inputs, Inputs):
        root.inputs = Inputs((root.inputs,))
    if root.inputs not in root.loads.traced:
        root.loads.traced[root.inputs] = _trace(root.loads, root.inputs)
    return root.loads.traced[root.inputs]


def _trace(loads: Loads, inputs: Inputs) -> _Sources:
    """Follow a value back, through the scalars that were stored and loaded again on its way."""
    sure: list[Run] = []
    some: list[Run] = []
    is_unknown, met = False, set()
    pending: list[tuple[Loads, Inputs | Span | int, bool]] = [(loads, inputs, True)]
    while pending:
        loads, part, is_sure = step = pending.pop()
        if step in met:
            continue
        met.add(step)
        found = sure if is_sure else some
        if isinstance(part, Span):
            pending += [(loads, number, is_sure) for number in part.numbers[part.start : part.stop]]
        elif not isinstance(part, Inputs):
            for run in _final(loads[part]):
                if isinstance(root := run[1], Scalar):
                    pending.append((root.loads, root.inputs, is_sure))
                else:
                    found.append(run)
        elif (known := loads.traced.get(part)) is not None:
            found += known.sure
            some += known.some
            is_unknown |= known.is_unknown
        else:
            is_unknown |= not part.parts
            pending += [(loads, each, is_sure and not part.is_choice) for each in part.parts]
    return _Sources(_merged(sure), _merged(some), is_unknown)


def _merged(runs: Iterable[Run]) -> _Bytes:
    by_root = defaultdict(list)
    for length, root, position in runs:
        if root is not None:
            by_root[root].append((position, position + length))
    merged: list[Run] = []
    for root, ranges in by_root.items():
        ranges.sort()
        start, end = ranges[0]
        for low, high in ranges:
            if low > end:
                merged.append((end - start, root, start))
                start = low
            end = max(end, high)
        merged.append((end - start, root, start))
    return frozenset(merged)


def _size(runs: _Bytes) -> int:
    return sum(length for length, _, _ in runs)
