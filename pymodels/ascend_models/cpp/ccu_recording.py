"""What a C++ CCU kernel's function has asked for, kept until it can be played into the builder.

The C functions come one at a time, and the builder wants whole constructs: a loop group with its
loops, a ``do_while`` with its condition. So the calls are first gathered into a tree, each with its
line. ``ccu_statements`` has those calls, and ``ccu_control`` those that give the tree its shape.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, NamedTuple, TypeVar

from .. import ccu
from ..base.errors import Fault
from ..base.origin import Origin
from ..ccu.assembler import BuildError, current
from ..drivers.ccu.resources import Resource
from ..engine.process import current as current_process
from ..engine.source import Source
from ..engine.world import Pe

__all__ = ["Block", "Recording", "Session", "borrowed_source", "recording", "session"]

T = TypeVar("T")

_MOST_STEPS = 50_000
"""Above the 32768 instructions of a CCU and all its registers together."""


class _Step(NamedTuple):
    origin: Origin
    run: Callable[[], object]


@dataclass(eq=False)
class Block:
    """The statements of a kernel, or of one construct in it."""

    kind: str
    """As a message names it, such as ``CCU_IF``."""
    origin: Origin
    steps: list[_Step] = field(default_factory=list)
    state: Any = None
    """What the call that opened it leaves for the calls that follow."""


class Session:
    """The numbers by which one PE's C++ knows the CCU's things. None is ever used again."""

    def __init__(self, pe: Pe) -> None:
        self.numbers = count(1)
        self.things: dict[int, Any] = {}
        """Those that outlive a kernel's function: channels, instances and kernels."""
        self.recording: Recording | None = None

    def keep(self, thing: object) -> int:
        self.things[number := next(self.numbers)] = thing
        return number

    def find(self, number: int, kind: type[T], what: str) -> T:
        if not isinstance(thing := self.things.get(number), kind):
            raise Fault(f"expected {what}, but {number:#x} was never made, or was destroyed")
        return thing


def session() -> Session:
    return current_process().pe.state(Session)


def recording() -> "Recording":
    if (active := session().recording) is None:
        raise Fault(
            "a ccu:: object or call belongs in a kernel's function, while that is being registered"
        )
    return active


class Recording(Source):
    """One run of a kernel's function. While it is played, it says which line is meant."""

    def __init__(self) -> None:
        self.blocks = [Block("kernel", current_process().here())]
        """Those that are open, outermost first."""
        self.first = Block("declarations", self.blocks[0].origin)
        """Allocations and argument loads, which take effect wherever they are written."""
        self.needs: Counter[Resource] = Counter()
        self.channels: list[int] = []
        """The handles of those that it uses."""
        self.objects: dict[int, Any] = {}
        """By handle. The builder's own objects are there once their steps have been played."""
        self.arrays: dict[int, int] = {}
        """For each handle, the first of those that were allocated with it."""
        self.funcs: dict[int, int] = {}
        """The handle of each ``ccu::Func`` that has been called, by its address."""
        self.last_closed: Block | None = None
        """Until another statement follows it."""
        self.unfinished: Block | None = None
        """A ``CCU_DO`` whose body has ended, until its ``CCU_WHILE``."""
        self._runs: dict[Resource, tuple[range, Iterator[int]]] = {}
        self._steps = 0
        self._origin: Origin | None = None

    def here(self) -> Origin | None:
        return self._origin

    def where_suspended(self) -> Origin | None:
        return self._origin

    def add(self, run: Callable[[], object]) -> None:
        self.require_no_unfinished_do()
        self.last_closed = None
        self._append(self.blocks[-1], run)

    def declare(self, run: Callable[[], object]) -> None:
        self._append(self.first, run)

    def _append(self, block: Block, run: Callable[[], object]) -> None:
        """The builder refuses what does not fit, but only once the function has returned."""
        self._steps += 1
        if max(self._steps, self.needs.total()) > _MOST_STEPS:
            raise BuildError(
                f"this kernel has over {_MOST_STEPS} statements or objects, more than a CCU holds. "
                "A loop of C++'s own is unrolled: use CCU_WHILE, or a Loop"
            )
        block.steps.append(_Step(current_process().here(), run))

    def open(self, kind: str, run: Callable[[Block], object], state: object = None) -> Block:
        """``run`` is the step that stands for the new block, and is to ``play`` it."""
        block = Block(kind, current_process().here(), state=state)
        self.add(partial(run, block))
        self.blocks.append(block)
        return block

    def close(self, kind: str) -> Block:
        self.require_no_unfinished_do()
        if len(self.blocks) == 1 and kind != "kernel":
            raise BuildError(f"this ends a {kind} that was never begun")
        block = self.last_closed = self.blocks.pop()
        if block.kind != kind:
            message = f"this {block.kind} is left by a break or a return, so it has no end"
            raise BuildError(message, block.origin)
        return block

    def require_no_unfinished_do(self) -> None:
        if self.unfinished is not None:
            raise BuildError(
                "a CCU_WHILE must come directly after this CCU_DO", self.unfinished.origin
            )

    def find(self, handle: int, kind: type[T]) -> T:
        if not isinstance(found := self.objects.get(handle), kind):
            raise BuildError(f"this call is given a {kind.__name__} that this kernel did not make")
        return found

    def allocate(self, kind: type[ccu.Event | ccu.Buffer], handle: int) -> None:
        """The vendor gives a kernel one run of each, so a loop's copies may leave an Array."""
        if kind.resource not in self._runs:
            ids = current().take(kind.resource, self.needs[kind.resource])
            self._runs[kind.resource] = ids, iter(ids)
        ids, unused = self._runs[kind.resource]
        self.objects[handle] = kind.bind(next(unused), ids, current())

    def play(self, block: Block) -> None:
        for self._origin, run in block.steps:
            run()
        self._origin = block.origin

    def finish(self) -> Callable[[], None]:
        """The function has returned. Gives the Python function that does what it did."""
        body = self.close("kernel")

        def kernel() -> None:
            with borrowed_source():
                current_process().source = self
                self.play(self.first)
                self.play(body)

        return kernel


@contextmanager
def borrowed_source() -> Iterator[None]:
    """The host gets its own source back afterwards. A fault keeps the line that it was met at."""
    host = current_process()
    source = host.source
    try:
        yield
    except Fault as fault:
        fault.origin = fault.origin or host.source.here()
        raise
    finally:
        host.source = source
