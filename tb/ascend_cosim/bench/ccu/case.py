"""A multi-rank CCU program, and what running it leaves behind."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from ascend_hdl.config import CcuConfig

__all__ = ["TOKEN_KEY", "Case", "Ending", "Launch", "Rank", "Region", "Result"]

TOKEN_KEY = (1 << 52) - 1
"""The bits of a token that a region's must equal."""


@dataclass
class Region:
    """Registered addresses. With no ``data`` they are unmapped, or else the XN window."""

    base: int
    size: int
    token: int
    data: bytearray | None = None
    is_xn_window: bool = False


@dataclass
class Launch:
    """An SQE. It is sent when the one before it, of the same rank and mission, has ended."""

    mission: int
    start: int
    count: int = 0
    args: list[int] = field(default_factory=list)
    key: int = 0
    hangs: bool = False
    """It never ends. It is sent twice, to be refused once, and killed when nothing else can run."""


@dataclass
class Rank:
    """What one PE's CCU is given: microcode, the peers of its channels, memory and launches."""

    instructions: dict[int, bytes] = field(default_factory=dict)
    channels: dict[int, int] = field(default_factory=dict)
    regions: list[Region] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)

    def region_of(self, address: int, length: int, token: int | None) -> Region | None:
        """The region that holds these bytes, and has the token if one is given."""
        for region in self.regions:
            inside = region.base <= address and address + length <= region.base + region.size
            if inside and (token is None or (token ^ region.token) & TOKEN_KEY == 0):
                return region
        return None


@dataclass
class Case:
    """A program for the CCUs of several PEs, which the RTL and the interpreter can both run."""

    config: CcuConfig
    ranks: list[Rank]
    key: int = 0


class Ending(NamedTuple):
    """How a mission ended. After a fault, ``context`` and ``pc`` say where."""

    status: int
    context: int
    pc: int


@dataclass
class Result:
    """What a run left on one rank. Its memory is changed in place, in the case's regions."""

    endings: dict[int, list[Ending]] = field(default_factory=lambda: defaultdict(list))
    """By mission."""
    xn: dict[int, int] = field(default_factory=dict)
    gsa: dict[int, int] = field(default_factory=dict)
    cke: dict[int, int] = field(default_factory=dict)
    issues: dict[int, list[tuple[int, int, int]]] = field(default_factory=lambda: defaultdict(list))
    """By context: pc, opcode and iteration."""
    transfers: dict[int, list[tuple[int, ...]]] = field(default_factory=lambda: defaultdict(list))
    """By context: peer, source address, destination address and length."""
