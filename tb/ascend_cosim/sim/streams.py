"""A block's streams and links by their pins, and their payloads field by field."""

from collections.abc import Iterator
from contextlib import suppress
from enum import EnumMeta
from typing import Any, NamedTuple

from amaranth import Const, Shape
from amaranth.lib import data, wiring

__all__ = ["Stream", "decoded", "streams_of"]


class Stream(NamedTuple):
    """A transaction moves at an edge at which ``valid`` is high, and ``ready`` if there is one."""

    name: str
    is_input: bool
    valid: str
    ready: str | None
    payload: str | None
    shape: Any

    @property
    def moves(self) -> tuple[str, ...]:
        return (self.valid, self.ready) if self.ready else (self.valid,)


def streams_of(block: wiring.Component) -> list[Stream]:
    """The flits of a link are a stream, and its credits are another, with no payload."""
    members = {
        "__".join(map(str, path)): member
        for path, member, value in block.signature.flatten(block)
        if not isinstance(value, Const)
    }

    def present(*names: str) -> str | None:
        return next((name for name in names if name in members), None)

    streams = []
    for pin, member in members.items():
        stem, _, role = pin.rpartition("__")
        is_input = member.flow == wiring.In
        if role == "credit":
            streams.append(Stream(pin, is_input, pin, None, None, 0))
        elif role == "valid":
            payload = present(f"{stem}__payload", f"{stem}__flit")
            shape = members[payload].shape if payload else 0
            streams.append(Stream(stem, is_input, pin, present(f"{stem}__ready"), payload, shape))
    return streams


def decoded(shape: Any, bits: int) -> dict[str, Any]:
    """The fields, named as a ``Codec`` names them. A code is its enum's member, if it has one."""
    return dict(_fields(shape, bits, ())) if Shape.cast(shape).width else {}


def _fields(shape: Any, bits: int, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    try:
        layout = data.Layout.cast(shape)
    except TypeError:
        value: Any = bits & (1 << Shape.cast(shape).width) - 1
        if isinstance(shape, EnumMeta):
            with suppress(ValueError):
                value = shape(value)
        yield "_".join(path) or "value", value
    else:
        for key, field in layout:
            yield from _fields(field.shape, bits >> field.offset, (*path, str(key)))
