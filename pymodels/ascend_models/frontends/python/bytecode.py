"""Reads a function's bytecode, to learn which loop an instruction is in and what that loop uses."""

import dis
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise
from types import CodeType
from typing import NamedTuple

__all__ = ["Place", "names_in", "place_of"]

_NO_WAY_ON = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", "JUMP")
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_NAMING = {*dis.hasname, *dis.haslocal, *dis.hasfree}


class Place(NamedTuple):
    """What is known of a frame from the instruction that it is at."""

    names: frozenset[str] | None
    """As ``names_in``, for the loops around it. ``None`` outside any loop."""
    iterators: tuple[int, ...]
    """Where on the frame's value stack the iterators of its ``for`` loops are."""


@lru_cache(1024)
def names_in(code: CodeType) -> frozenset[str]:
    """All that it uses, with the functions that it defines. An attribute's name follows a dot."""
    return _names(dis.get_instructions(code))


@lru_cache(1024)
def place_of(code: CodeType, offset: int) -> Place | None:
    """``None`` if the bytecode is not as we expect."""
    flow = _flow(code)
    offsets = list(flow.steps)
    here = offsets[bisect_right(offsets, offset) - 1]
    if not flow.is_consistent or here not in flow.stacks:
        return None
    loop = _reached(flow.after, here) & _reached(flow.before, here)
    names = _names(flow.steps[each] for each in loop) if loop else None
    return Place(names, flow.stacks[here][1])


class _Flow:
    """The ways from each instruction to the next, and the value stack before each."""

    def __init__(self, code: CodeType) -> None:
        bytecode = dis.Bytecode(code)
        self.steps = {each.offset: each for each in bytecode}
        self.after: dict[int, list[int]] = defaultdict(list)
        self.before: dict[int, list[int]] = defaultdict(list)
        self.stacks: dict[int, tuple[int, tuple[int, ...]]] = {0: (0, ())}
        """Its depth, and the places in it that hold a loop's iterator."""
        self.is_consistent = True
        self._handlers = getattr(bytecode, "exception_entries", ())
        self._following = dict(pairwise(self.steps))
        pending = [0]
        while pending:
            offset = pending.pop()
            for target, depth, iterators in self._ways_on(self.steps[offset]):
                self.after[offset].append(target)
                self.before[target].append(offset)
                if target not in self.stacks:
                    self.stacks[target] = (depth, iterators)
                    pending.append(target)
                self.is_consistent &= 0 <= self.stacks[target][0] == depth <= code.co_stacksize

    def _ways_on(self, step: dis.Instruction) -> Iterable[tuple[int, int, tuple[int, ...]]]:
        depth, iterators = self.stacks[step.offset]
        if step.opname == "FOR_ITER":
            iterators = tuple(sorted({*iterators, depth - 1}))

        def below(height: int) -> tuple[int, ...]:
            return tuple(each for each in iterators if each < height)

        ways = [(step.argval, True)] if step.opcode in _JUMPS else []
        if not step.opname.startswith(_NO_WAY_ON) and step.offset in self._following:
            ways.append((self._following[step.offset], False))
        for target, jumps in ways:
            effect = dis.stack_effect(step.opcode, step.arg, jump=jumps)
            # A generator starts with the value that was sent to it, which ``dis`` may not count.
            height = depth + (1 if step.opname == "RETURN_GENERATOR" else effect)
            yield target, height, below(height)
        for handler in self._handlers:
            if handler.start <= step.offset < handler.end:
                yield handler.target, handler.depth + 1 + handler.lasti, below(handler.depth)


_flow = lru_cache(256)(_Flow)


def _reached(ways: Mapping[int, list[int]], start: int) -> set[int]:
    reached, pending = set(), [start]
    while pending:
        for offset in ways.get(pending.pop(), ()):
            if offset not in reached:
                reached.add(offset)
                pending.append(offset)
    return reached


def _names(steps: Iterable[dis.Instruction]) -> frozenset[str]:
    names: set[str] = set()
    for step in steps:
        if isinstance(step.argval, CodeType):
            names |= names_in(step.argval)
        elif step.opname == "IMPORT_NAME":
            names.add("__import__")
        elif step.opname.endswith(("_ATTR", "_METHOD")):
            names.add(f".{step.argval}")
        elif step.opcode in _NAMING:
            names.update(step.argval if isinstance(step.argval, tuple) else [step.argval])
    return frozenset(names)
