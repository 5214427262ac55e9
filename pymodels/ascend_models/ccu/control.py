"""Branches, software loops and functions, all made of the one conditional jump."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ascend_hdl.formats.ccu import Opcode

from .assembler import Assembler, Block, BlockKind, BuildError, Label, current
from .operands import Condition, Term, Variable

__all__ = ["Func", "do_while", "else_", "if_", "jump", "while_"]


def jump(assembler: Assembler, target_xn: int) -> None:
    """Always taken, since it is taken when the zero register is not 1."""
    assembler.emit(
        Opcode.Jump, dstInstrXnId=target_xn, conditionXnId=assembler.zero_xn, expectData=1
    )


def _goto(assembler: Assembler, label: Label) -> None:
    assembler.emit(Opcode.LoadImdToXn, xnId=assembler.jump_xn, immediate=label)
    jump(assembler, assembler.jump_xn)


def _goto_if(assembler: Assembler, condition: Condition, outcome: bool, label: Label) -> None:
    """The hardware jumps only on "not equal", so "equal" jumps over a jump."""
    on_equal = condition.equal == outcome
    differs = Label() if on_equal else label
    assembler.emit(Opcode.LoadImdToXn, xnId=assembler.jump_xn, immediate=differs)
    assembler.emit(
        Opcode.Jump,
        dstInstrXnId=assembler.jump_xn,
        conditionXnId=condition.variable.id,
        expectData=condition.value,
    )
    if on_equal:
        _goto(assembler, label)
        assembler.nop(differs)


@contextmanager
def _nested(what: str, *conditions: Condition, repeats: bool = False) -> Iterator[Assembler]:
    assembler = current()
    assembler.refuse_in_loop(what)
    for condition in conditions:
        if not isinstance(condition, Condition):
            raise BuildError(
                f"{what} tests `variable == number` or `variable != number`, not {condition!r}; "
                "for a value that is known now, use Python's own statement"
            )
    assembler.block.depth += 1
    with assembler.hazards.branch(repeats):
        yield assembler
    assembler.block.depth -= 1


@contextmanager
def if_(condition: Condition) -> Iterator[None]:
    """``with if_(v == 3):`` runs the block if the condition holds."""
    with _nested("an if_", condition) as assembler:
        otherwise = Label()
        _goto_if(assembler, condition, False, otherwise)
        yield
        was_dirty = assembler.block.zero_is_dirty
        assembler.nop(otherwise)
        assembler.block.open_else = (otherwise, was_dirty)


@contextmanager
def else_() -> Iterator[None]:
    """Directly after an ``if_`` block: runs if that did not."""
    with _nested("an else_") as assembler:
        block = assembler.block
        if block.open_else is None:
            raise BuildError("else_ must come directly after an if_ block")
        otherwise, block.zero_is_dirty = block.open_else
        block.statements.pop()
        end = Label()
        _goto(assembler, end)
        assembler.nop(otherwise)
        yield
        assembler.nop(end)


@contextmanager
def while_(condition: Condition) -> Iterator[None]:
    """Repeat the block while the condition holds."""
    with _nested("a while_", condition, repeats=True) as assembler:
        begin, end = assembler.nop(), Label()
        _goto_if(assembler, condition, False, end)
        yield
        _goto(assembler, begin)
        assembler.nop(end)


@contextmanager
def do_while(condition: Condition) -> Iterator[None]:
    """Run the block, and again while the condition holds after it."""
    with _nested("a do_while", condition, repeats=True) as assembler:
        begin = assembler.nop()
        yield
        _goto_if(assembler, condition, True, begin)
        assembler.nop()


@dataclass
class _Routine:
    """A function as one kernel holds it. It has no stack, so one set of registers."""

    parameters: list[Variable]
    return_to: Variable
    entry: Label
    block: Block = field(default_factory=lambda: Block(BlockKind.FUNCTION))


class Func:
    """Decorates a function of variables, so that a kernel holds its code once and jumps to it.

    It returns nothing: for a result, it sets a variable that the kernel made.
    """

    def __init__(self, body: Callable[..., object]) -> None:
        self._body = body

    def __call__(self, *args: Term) -> None:
        assembler = current()
        assembler.require_top_level("a call")
        routine = self._routine(assembler, len(args))
        for parameter, value in zip(routine.parameters, args, strict=True):
            parameter.set(value)
        back = Label()
        assembler.emit(Opcode.LoadImdToXn, xnId=assembler.jump_xn, immediate=routine.entry)
        assembler.emit(Opcode.LoadImdToXn, xnId=routine.return_to.id, immediate=back)
        jump(assembler, assembler.jump_xn)
        assembler.nop(back)

    def _routine(self, assembler: Assembler, arg_count: int) -> _Routine:
        try:
            inspect.signature(self._body).bind(*range(arg_count))
        except TypeError as error:
            raise BuildError(f"wrong arguments for this Func: {error}") from None
        routine = assembler.once(
            (self, arg_count),
            lambda: _Routine([Variable() for _ in range(arg_count)], Variable(), Label()),
        )
        if not routine.block.statements:
            with assembler.recording(routine.block):
                assembler.nop(routine.entry)
                if self._body(*routine.parameters) is not None:
                    raise BuildError(
                        "a Func cannot return a value: let it set a Variable that the kernel made"
                    )
                jump(assembler, routine.return_to.id)
        return routine
