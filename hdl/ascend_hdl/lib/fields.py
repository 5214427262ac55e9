"""Shorthand for wiring structs, bundles of signals, and streams."""

from typing import Any

from amaranth import Module, Value
from amaranth.lib import stream, wiring

__all__ = ["assign", "bundle", "copy", "fan_out", "fields_of", "moves"]


def assign(target: Any, /, **fields: Any) -> list[Any]:
    """Statements that give the named fields of ``target`` their values."""
    statements = []
    for name, value in fields.items():  # A comprehension would hide the caller from ``src_loc_at``.
        statements.append(Value.cast(target[name]).eq(value, src_loc_at=1))
    return statements


def fields_of(view: Any, *names: str) -> dict[str, Any]:
    """Fields to hand on unchanged, as to ``assign``."""
    return {name: view[name] for name in names}


def bundle(**fields: Any) -> wiring.Signature:
    """Signals that travel together. A field is a shape, a bundle or a ready-made member."""
    return wiring.Signature(
        {name: f if isinstance(f, wiring.Member) else wiring.Out(f) for name, f in fields.items()}
    )


def copy(target: Any, source: Any) -> list[Any]:
    """Statements that give each signal of a bundle the value of its twin."""
    pairs = zip(target.signature.flatten(target), source.signature.flatten(source), strict=True)
    return [Value.cast(ours).eq(theirs) for (_, _, ours), (_, _, theirs) in pairs]


def moves(port: stream.Interface) -> Value:
    """Whether the stream transfers in this cycle."""
    return port.valid & port.ready


def fan_out(m: Module, source: stream.Interface, *listeners: stream.Interface) -> None:
    """Give every listener each payload of ``source``, in the same cycle.

    All must be always ready and have one payload shape; ``connect`` would compare only widths.
    """
    shape = source.payload.shape()
    for port in (source, *listeners):
        if not port.signature.always_ready:
            raise TypeError(f"{port!r} can be stalled, so it cannot be part of a fan-out")
        if port.payload.shape() != shape:
            raise TypeError(f"{port!r} does not carry the {shape!r} of its source")
    for listener in listeners:
        wiring.connect(m, source, listener)
