"""Assertions: how a unit states its rules in the RTL, and the rules of the ports that units share.

docs/hardware/assertions.md lists them all. A checker is a module of its own that only watches, so
leaving it out changes nothing else.
"""

import traceback
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

from amaranth import Assert, ClockSignal, Instance, Module, ResetSignal, Signal, Value
from amaranth.lib import stream

from .fields import moves

__all__ = ["checker", "only_rules", "outstanding", "promise", "require", "stream_rules"]

_Watched = ParamSpec("_Watched")
_PACKAGE = Path(__file__).parents[1]
_WIDEST_COMPARED = 128

_chosen: ContextVar[Collection[str] | None] = ContextVar("chosen rules", default=None)


@contextmanager
def only_rules(names: Collection[str] | None) -> Iterator[None]:
    """What is elaborated meanwhile asserts only these rules. ``None`` stands for all of them."""
    token = _chosen.set(names)
    try:
        yield
    finally:
        _chosen.reset(token)


def checker(
    build: Callable[Concatenate[Module, _Watched], None],
) -> Callable[Concatenate[Module, _Watched], None]:
    """Called with a block's module, the function builds in a new submodule that has its name."""

    @wraps(build)
    def add(parent: Module, /, *watched: _Watched.args, **named: _Watched.kwargs) -> None:
        if _chosen.get() is None or _chosen.get():
            parent.submodules[build.__name__] = m = Module()
            build(m, *watched, **named)

    return add


def require(m: Module, name: str, text: str, holds: Value) -> None:
    """Assert ``holds`` at each clock edge outside reset, under the enclosing conditions."""
    if message := _message(name, text):
        m.d.sync += Assert(holds.bool() | ResetSignal(), message, src_loc_at=1)


def promise(m: Module, name: str, text: str, waiting: Value) -> None:
    """Assert that ``waiting`` falls in the end, as long as memory and the links answer.

    It should also fall for a cycle whenever the work moves on. Call this outside any ``m.If``.
    """
    if message := _message(name, text):
        m.submodules[name.replace("-", "_")] = Instance(
            "ascend_promise",
            p_RULE=message,
            i_clk=ClockSignal(),
            i_rst=ResetSignal(),
            i_waiting=waiting.bool(),
        )


def _message(name: str, text: str) -> str | None:
    """It has the place of the rule, relative to this package so that all checkouts share builds."""
    chosen, caller = _chosen.get(), traceback.extract_stack(limit=3)[0]
    if chosen is not None and name not in chosen:
        return None
    file = Path(caller.filename)
    shown = file.relative_to(_PACKAGE.parent) if file.is_relative_to(_PACKAGE) else file
    return f"rule {name} at {shown}:{caller.lineno}: {text}"


def outstanding(m: Module, name: str, most: int, began: Value, ended: Value) -> Signal:
    """How many things have begun and not ended, before this cycle."""
    count = Signal(range(most + 2), name=name)
    m.d.sync += count.eq(count + began - ended)
    return count


def stream_rules(m: Module, name: str, port: stream.Interface) -> None:
    """For a stream that the block drives. Wide data is not compared, which would be slow."""
    stalled = Signal(name=f"{name}_stalled")
    m.d.sync += stalled.eq(port.valid & ~moves(port))
    unchanged: Any = 1
    if len(payload := Value.cast(port.payload)) <= _WIDEST_COMPARED:
        offered = Signal(len(payload), name=f"{name}_offered")
        m.d.sync += offered.eq(payload)
        unchanged = payload == offered
    with m.If(stalled):
        require(m, "offer-stands", f"{name} holds its offer until ready", port.valid & unchanged)
