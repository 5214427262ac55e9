"""Collects a kernel's instructions while its Python function runs, and lays them out."""

import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, TypeVar

from ascend_hdl.formats.ccu import SQE_ARGS, Opcode, encode

from ..base.errors import Fault
from ..base.origin import Language, Origin
from ..drivers.ccu.microcode import Microcode
from ..drivers.ccu.resources import Exhausted, Lease, Pool, Resource
from ..engine import process
from ..frontends.python.source import calling_origin
from .hazards import Hazards
from .wording import worded

__all__ = [
    "ALL_BITS",
    "Assembler",
    "Block",
    "BlockKind",
    "BuildError",
    "Label",
    "current",
    "here",
    "is_assembling",
    "whole",
]

ALL_BITS = 0xFFFF

T = TypeVar("T")
Operand = int | Sequence[int] | Callable[[], int]
"""A callable is a value that is known only once the kernel is laid out."""


class BuildError(Fault):
    """A kernel asks for something that the CCU cannot do. The message starts with its line."""

    can_be_handled = True

    def __init__(self, message: str, origin: Origin | None = None) -> None:
        origin = origin or here()
        super().__init__(f"{origin.place}: {worded(message, origin)}")
        if origin.language is Language.CPP:
            self.origin = origin


def here() -> Origin:
    try:
        return process.current().here()
    except Fault:  # The builder also works with no program running.
        return calling_origin()


def whole(name: str, value: Any, low: int, high: int) -> int:
    """``value`` as an integer, which has to be from ``low`` to ``high``."""
    try:
        number = operator.index(value)
    except TypeError:
        raise BuildError(f"{name} must be an integer, not {type(value).__name__}") from None
    if not low <= number <= high:
        show = hex if high >= ALL_BITS else str
        raise BuildError(f"{name} must be {low} to {show(high)}, not {show(number)}")
    return number


class Label:
    """An instruction's id. Call it once the kernel is laid out."""

    def __init__(self) -> None:
        self.id = -1

    def __call__(self) -> int:
        return self.id


@dataclass
class _Statement:
    opcode: Opcode
    operands: dict[str, Operand]
    origin: Origin
    label: Label = field(default_factory=Label)

    def encode(self) -> bytes:
        values = {name: v() if callable(v) else v for name, v in self.operands.items()}
        return encode(self.opcode, **values)


class BlockKind(Enum):
    """What a run of instructions is. The values are the names that messages use."""

    MISSION = "the kernel"
    LOOP = "a loop body"
    FUNCTION = "a Func"


@dataclass
class Block:
    """Instructions that lie together."""

    kind: BlockKind
    statements: list[_Statement] = field(default_factory=list)
    headroom: dict[Resource, int] = field(default_factory=dict)
    """How far its event and buffer ids can be offset before one leaves its array."""
    zero_is_dirty: bool = False
    """A loop group has left a jump target in the zero register."""
    open_else: tuple[Label, bool] | None = None
    """While an ``if_`` is the last statement: its end, and ``zero_is_dirty`` just before that."""
    depth: int = 0
    """How many branches and whiles enclose the next statement."""
    moves: list[Origin] = field(default_factory=list)
    """Of a loop body, the statements that copy one variable to another."""


_current: ContextVar["Assembler"] = ContextVar("assembler")


def current() -> "Assembler":
    try:
        return _current.get()
    except LookupError:
        raise BuildError("this call belongs in a function that ccu.register runs") from None


def is_assembling() -> bool:
    return _current.get(None) is not None


class Assembler:
    """One kernel in the making."""

    def __init__(
        self, pool: Pool, mission: int, token: int, here: Callable[[], Origin] = calling_origin
    ) -> None:
        self.pool = pool
        self.token = token
        """What opens this PE's memory and its XN window."""
        self._lease = Lease(pool, mission)
        self.here = here
        self.hazards = Hazards()
        self.recorded_tags: list[tuple[str, int, Label]] = []
        self.awaited_tags: dict[str, int] = {}
        """The named events that it sets and waits for, each with its mask."""
        self._origin = here()
        self._args: dict[int, _Statement] = {}
        self._constants: dict[int, int] = {}
        self._memo: dict[Hashable, Any] = {}
        self.engines = range(0)
        self._blocks: list[Block] = []
        self.block = Block(BlockKind.MISSION)
        self.zero_xn = self.take(Resource.XN)[0]
        self.zero_gsa = self.take(Resource.GSA)[0]
        self.ones = pool.ones

    def assemble(self, body: Callable[[], object]) -> Microcode:
        """Run ``body``, whose calls record the kernel's statements, and translate those."""
        previous = _current.set(self)
        try:
            body()
        finally:
            _current.reset(previous)
        return self._link()

    def take(self, resource: Resource, count: int = 1) -> range:
        with _as_build_error():
            return self._lease.take(resource, count)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What ``make`` gave the first time that this kernel asked for ``key``."""
        if key not in self._memo:
            self._memo[key] = make()
        made: T = self._memo[key]
        return made

    def constant(self, value: int) -> int:
        """An XN that holds ``value`` from the start of the mission."""
        if value not in self._constants:
            self._constants[value] = self.take(Resource.XN)[0]
        return self._constants[value]

    def tagged_cke(self, tag: str) -> int:
        """The CKE that every kernel of this CCU knows by ``tag``."""
        with _as_build_error():
            return self.pool.tagged_cke(tag)

    @cached_property
    def jump_xn(self) -> int:
        """Scratch for jump targets."""
        return self.take(Resource.XN)[0]

    def reserve_engines(self, count: int) -> None:
        """The kernel's groups run one at a time, so they share one run of engines."""
        if count > len(self.engines):
            self._lease.give_back(Resource.ENGINE, self.engines)
            self.engines = self.take(Resource.ENGINE, count)

    def engine(self, index: int) -> int:
        """Final only once the kernel is laid out."""
        return self.engines[index]

    @property
    def next_arg(self) -> int:
        return max(self._args, default=-1) + 1

    def load_arg(self, xn: int, arg_id: int) -> None:
        if self.block.kind is not BlockKind.MISSION or self.block.depth:
            raise BuildError("arguments are loaded at launch: move this to the kernel's top level")
        if arg_id in self._args:
            raise BuildError(f"argument {arg_id} is already loaded")
        operands: dict[str, Operand] = {"xnId": xn, "sqeArgsId": arg_id % SQE_ARGS}
        self._args[arg_id] = _Statement(Opcode.LoadSqeArgsToXn, operands, self.here())

    def emit(self, opcode: Opcode, /, **operands: Operand) -> Label:
        if self.block.zero_is_dirty:
            self._restore_zero(Label())
        return self._append(_Statement(opcode, operands, self.here()))

    def nop(self, label: Label | None = None) -> Label:
        """The vendor's NOP, which also restores the zero register. Jumps land on one."""
        self.hazards.label()
        return self._restore_zero(label or Label())

    def _restore_zero(self, label: Label) -> Label:
        self.block.zero_is_dirty = False
        operands: dict[str, Operand] = {"xnId": self.zero_xn}
        return self._append(_Statement(Opcode.LoadImdToXn, operands, self.here(), label))

    def _append(self, statement: _Statement) -> Label:
        self.block.open_else = None
        self.block.statements.append(statement)
        return statement.label

    def refuse_in_loop(self, what: str) -> None:
        if self.block.kind is BlockKind.LOOP:
            raise BuildError(f"a loop body cannot hold {what}")

    def require_top_level(self, what: str) -> None:
        if self.block.kind is not BlockKind.MISSION:
            raise BuildError(f"{self.block.kind.value} cannot hold {what}")

    @contextmanager
    def recording(self, block: Block) -> Iterator[None]:
        """Send statements to a loop body or a function, which is laid out before the mission."""
        outer, self.block = self.block, block
        self._blocks.append(block)
        try:
            yield
        finally:
            self.block = outer

    def _link(self) -> Microcode:
        if missing := [n for n in range(self.next_arg) if n not in self._args]:
            raise BuildError(
                f"argument ids must have no gap, but {missing[0]} is never loaded",
                self._args[self.next_arg - 1].origin,
            )
        self.nop()
        below = [
            statement
            for kind in (BlockKind.LOOP, BlockKind.FUNCTION)
            for block in self._blocks
            if block.kind is kind
            for statement in block.statements
        ]
        args = [self._args[n] for n in range(self.next_arg)]
        statements = below + args + self._prologue() + self.block.statements
        with _as_build_error():
            ids = self.pool.take(Resource.INSTRUCTION, len(statements))
        for statement, instruction_id in zip(statements, ids, strict=True):
            statement.label.id = instruction_id
        return Microcode(
            base=ids.start,
            entry=ids.start + len(below),
            instructions=tuple(statement.encode() for statement in statements),
            origins=tuple(each.origin._replace(pc=each.label.id) for each in statements),
            arg_count=len(args),
        )

    def _prologue(self) -> list[_Statement]:
        def statement(opcode: Opcode, **operands: Operand) -> _Statement:
            return _Statement(opcode, operands, self._origin)

        return [
            statement(Opcode.LoadImdToXn, xnId=self.zero_xn),
            statement(Opcode.LoadImdToGSA, gsaId=self.zero_gsa),
            statement(Opcode.SetCKE, clearType=1, setCKEId=self.ones, setCKEMask=ALL_BITS),
            *(
                statement(Opcode.LoadImdToXn, xnId=xn, immediate=value)
                for value, xn in self._constants.items()
            ),
        ]


@contextmanager
def _as_build_error() -> Iterator[None]:
    try:
        yield
    except Exhausted as error:
        hint = "kernels that are registered with the same mission= share their resources"
        raise BuildError(f"{error} ({hint})") from None
