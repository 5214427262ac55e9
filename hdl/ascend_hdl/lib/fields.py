"""Shorthand for filling in structs."""

from typing import Any

from amaranth import Value

__all__ = ["assign", "fields_of"]


def assign(target: Any, /, **fields: Any) -> list[Any]:
    """Statements that give the named fields of ``target`` their values."""
    statements = []
    for name, value in fields.items():  # A comprehension would hide the caller from ``src_loc_at``.
        statements.append(Value.cast(target[name]).eq(value, src_loc_at=1))
    return statements


def fields_of(view: Any, *names: str) -> dict[str, Any]:
    """Fields to hand on unchanged, as to ``assign``."""
    return {name: view[name] for name in names}
