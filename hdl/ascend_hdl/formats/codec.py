"""Integer packing for Amaranth layouts, quick enough to run once per simulated event."""

from collections.abc import Iterator
from enum import Enum
from types import SimpleNamespace
from typing import Any

from amaranth import Shape
from amaranth.lib import data

__all__ = ["Codec", "leaves"]


def leaves(layout: data.Layout, prefix: str = "", base: int = 0) -> Iterator[tuple[str, int, Any]]:
    """The name, offset and shape of each field that has no fields of its own."""
    for key, field in layout:
        name, offset = f"{prefix}{key}", base + field.offset
        try:
            nested = data.Layout.cast(field.shape)
        except TypeError:
            yield name, offset, field.shape
        else:
            yield from leaves(nested, f"{name}_", offset)


class Codec:
    """Packs and unpacks a layout's fields as unsigned integers.

    Nested names are joined by ``_``: ``remote.token.id`` is ``remote_token_id``, and element 3 of
    ``args`` is ``args_3``.
    """

    def __init__(self, layout: data.Layout) -> None:
        layout = data.Layout.cast(layout)
        self.width: int = layout.size
        self._fields = {
            name: (offset, (1 << Shape.cast(shape).width) - 1)
            for name, offset, shape in leaves(layout)
        }

    def pack(self, /, **values: int | Enum) -> int:
        """Fields left out are zero. A value that does not fit raises ``ValueError``."""
        bits = 0
        for name, value in values.items():
            offset, mask = self._fields[name]
            number = int(value.value if isinstance(value, Enum) else value)
            if not 0 <= number <= mask:
                raise ValueError(f"{name} = {number} does not fit in {mask.bit_length()} bits")
            bits |= number << offset
        return bits

    def unpack(self, bits: int) -> Any:
        """An object with one integer attribute per field."""
        return SimpleNamespace(
            **{name: bits >> offset & mask for name, (offset, mask) in self._fields.items()}
        )
