"""Where a unit's commands and replies lie among 32-bit registers. All of it is our design.

Each port has a block of its own: a status register, a strobe, and then its fields, each of which
starts in a new register with its lowest bits.
"""

from collections.abc import Mapping
from enum import EnumMeta
from typing import Any, NamedTuple

from amaranth import Shape

from .codec import leaves
from .port import Port, PortKind

__all__ = [
    "BUSY",
    "FULL",
    "LOST",
    "REGISTER_BITS",
    "REGISTER_BYTES",
    "Block",
    "Field",
    "RegisterMap",
]

REGISTER_BYTES = 4
REGISTER_BITS = 8 * REGISTER_BYTES
_BLOCK_BYTES = 0x100

BUSY = 0
"""The address of the register whose bit 0 is the unit's ``busy``."""
FULL, LOST = 0, 1
"""Bits of a port's status: it holds a record; a reply was dropped for want of room."""


class Field(NamedTuple):
    """A field of a port's payload, and the address of its first register."""

    name: str
    address: int
    offset: int
    """In the payload."""
    shape: Any

    @property
    def bits(self) -> int:
        return int(Shape.cast(self.shape).width)

    @property
    def words(self) -> int:
        return -(-self.bits // REGISTER_BITS)

    @property
    def values(self) -> dict[str, int]:
        members: Any = self.shape if isinstance(self.shape, EnumMeta) else ()
        return {member.name: member.value for member in members}


class Block(NamedTuple):
    """The registers of one port."""

    name: str
    port: Port
    status: int
    strobe: int
    fields: tuple[Field, ...]

    @property
    def is_command(self) -> bool:
        return self.port.kind is PortKind.COMMAND

    @property
    def strobe_name(self) -> str:
        return "push" if self.is_command else "pop"


class RegisterMap:
    """The blocks of the commands and replies among ``ports``, which are given by name."""

    def __init__(self, ports: Mapping[str, Port]) -> None:
        self.blocks: list[Block] = []
        end = REGISTER_BYTES
        for name, port in ports.items():
            if port.kind is not PortKind.TRACE:
                base = end + -end % _BLOCK_BYTES
                fields, end = [], base + 2 * REGISTER_BYTES
                for field, offset, shape in leaves(port.layout):
                    fields.append(Field(field, end, offset, shape))
                    end += REGISTER_BYTES * fields[-1].words
                self.blocks.append(Block(name, port, base, base + REGISTER_BYTES, tuple(fields)))
        self.address_bits = (end - 1).bit_length()
