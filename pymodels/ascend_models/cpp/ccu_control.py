"""The C functions behind a CCU kernel's branches, loops and calls."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

from .. import ccu
from ..ccu.assembler import BuildError, current
from ..ccu.operands import Condition
from ..drivers.ccu.resources import Resource
from .ccu_recording import Block, Recording, recording, session
from .ccu_statements import refuse_v2

__all__: list[str] = []

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
"""By ``CcuConditionType``."""
_GROUP_FIELDS = ("clone_num", "clone_loop_offset", "addr_offset", "buffer_offset", "event_offset")


def _condition(variable: int, value: int, comparison: int) -> Callable[[], Condition]:
    kernel = recording()
    if comparison not in (0, 1):
        known = _COMPARISONS[comparison] if comparison in range(6) else f"condition {comparison}"
        refuse_v2(f"a comparison by {known}")
    return lambda: Condition(kernel.find(variable, ccu.Variable), value, equal=comparison == 0)


def _open(kind: str, construct: Callable[[Block], AbstractContextManager[object]]) -> Block:
    kernel = recording()

    def run(block: Block) -> None:
        with construct(block):
            kernel.play(block)

    return kernel.open(kind, run)


def close(kind: str) -> None:
    recording().close(kind)


def if_begin(variable: int, value: int, comparison: int) -> None:
    condition = _condition(variable, value, comparison)
    _open("CCU_IF", lambda _: ccu.if_(condition()))


def if_else() -> None:
    if _unplaced_if(recording()) is None:
        raise BuildError("a CCU_ELSE must come directly after a CCU_IF")
    _open("CCU_ELSE", lambda _: ccu.else_())


def _unplaced_if(kernel: Recording) -> Block | None:
    """The vendor ends a ``CCU_IF`` only at the next statement, in case that is an else."""
    last = kernel.last_closed
    return last if last is not None and last.kind == "CCU_IF" else None


def while_begin(variable: int, value: int, comparison: int) -> None:
    condition = _condition(variable, value, comparison)
    _open("CCU_WHILE", lambda _: ccu.while_(condition()))


def do_begin() -> None:
    _open("CCU_DO", lambda block: ccu.do_while(block.state()))


def do_body_done() -> None:
    kernel = recording()
    block = kernel.close("CCU_DO")
    kernel.blocks.append(block)  # What stands after its CCU_WHILE(...) is part of the body too.
    kernel.unfinished = block


def while_ends_a_do() -> bool:
    kernel = recording()
    block, kernel.unfinished = kernel.unfinished, None
    return block is not None


def do_end(variable: int, value: int, comparison: int) -> None:
    recording().close("CCU_DO").state = _condition(variable, value, comparison)


def func_lookup(key: int) -> int:
    return recording().funcs.get(key, 0)


def func_begin(key: int) -> int:
    """The builder takes the body in at the first call, which follows at once."""
    kernel, handle = recording(), next(session().numbers)
    _warn_of_misplaced_end(kernel, "comes directly before the first call of a Func")
    formals: list[int] = []

    def define(block: Block) -> None:
        def body(*parameters: ccu.Variable) -> None:
            if len(parameters) != len(formals):
                raise BuildError(f"this Func takes {len(formals)} variables, not {len(parameters)}")
            kernel.objects.update(zip(formals, parameters, strict=True))
            kernel.play(block)

        kernel.objects[handle] = ccu.Func(body)

    kernel.open("Func", define, formals)
    kernel.funcs[key] = handle
    return handle


def func_parameter(variable: int) -> None:
    block = recording().blocks[-1]
    if block.kind != "Func":
        raise BuildError("a parameter is defined outside a Func")
    block.state.append(variable)


def func_end() -> None:
    _warn_of_misplaced_end(recording(), "is the last statement of a Func")
    close("Func")


def _warn_of_misplaced_end(kernel: Recording, where: str) -> None:
    if (branch := _unplaced_if(kernel)) is not None:
        kernel.declare(lambda: current().hazards.misplaced_end(branch.origin, where))


def func_call(handle: int, arguments: tuple[int, ...]) -> None:
    kernel = recording()
    variable = partial(kernel.find, kind=ccu.Variable)
    kernel.add(lambda: kernel.find(handle, ccu.Func)(*map(variable, arguments)))


def loop_create() -> int:
    recording()
    return next(session().numbers)


def loop_begin(handle: int) -> None:
    kernel = recording()
    _open("Loop", lambda _: kernel.objects.setdefault(handle, ccu.Loop()))


class _Member(NamedTuple):
    """A loop of a group. It has either a variable that holds its word, or two numbers."""

    loop: int
    variable: int | None
    addr_offset: int = 0
    iterations: int = 0


class _Group(list[_Member]):
    """The loops join it after the call that stands for it among the statements."""


def group_create(max_loops: int, config: tuple[int, ...]) -> int:
    return _group(max_loops, lambda: dict(zip(_GROUP_FIELDS, config, strict=True)))


def group_create_from_variables(max_loops: int, parallel: int, offsets: int) -> int:
    variable = partial(recording().find, kind=ccu.Variable)
    return _group(max_loops, lambda: {"parallel": variable(parallel), "offsets": variable(offsets)})


def _group(max_loops: int, keywords: Callable[[], dict[str, object]]) -> int:
    kernel, handle, members = recording(), next(session().numbers), _Group()
    kernel.objects[handle] = members
    kernel.needs[Resource.ENGINE] = max(kernel.needs[Resource.ENGINE], max_loops)

    def loop(member: _Member) -> ccu.Loop:
        body = kernel.find(member.loop, ccu.Loop)
        if member.variable is None:
            return body.with_count(member.iterations, member.addr_offset)
        return body.with_count(kernel.find(member.variable, ccu.Variable))

    def run() -> None:
        ccu.loop_group(list(map(loop, members)), max_loop_num=max_loops, **keywords())  # type: ignore[arg-type]

    kernel.add(run)
    return handle


def group_add(
    group: int, loop: int, variable: int | None, addr_offset: int = 0, iterations: int = 0
) -> None:
    recording().find(group, _Group).append(_Member(loop, variable, addr_offset, iterations))
