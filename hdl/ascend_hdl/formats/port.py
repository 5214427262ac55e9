"""The streams through which software drives and observes a PE."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache, cached_property

from amaranth.lib import data, stream, wiring

from ..config.topology import instance_name
from .codec import Codec

__all__ = ["MAX_PORT_BITS", "Port", "PortKind", "members"]

MAX_PORT_BITS = 1024


class PortKind(Enum):
    """Which way a port goes, and how soon software has to see it."""

    COMMAND = auto()
    """Into the unit, with back-pressure."""
    REPLY = auto()
    """Out of the unit, always accepted. Software has to see it in the cycle that it appears."""
    TRACE = auto()
    """Out of the unit, always accepted. For observers only, so it may be read in batches."""


@dataclass(frozen=True, eq=False)
class Port:
    """One stream of a unit. The unit's component has a member called ``name``."""

    unit: str
    name: str
    kind: PortKind
    layout: data.Layout = field(repr=False)
    about: str = field(repr=False)
    instance: int = 0
    """Which of the PE's units of that kind has it."""

    def __post_init__(self) -> None:
        if self.layout.size > MAX_PORT_BITS:
            raise ValueError(
                f"{self.path} has {self.layout.size} bits; at most {MAX_PORT_BITS} fit"
            )

    def on(self, instance: int) -> "Port":
        """The same port of another instance of the unit. Ports are compared by identity."""
        if self.instance:
            raise ValueError(f"{self.path} is not a port of the first {self.unit}")
        return _twin(self, instance) if instance else self

    @property
    def owner(self) -> str:
        """The name of its unit's instance, and so of its clock domain."""
        return instance_name(self.unit, self.instance)

    @property
    def path(self) -> str:
        """The port's name on the chip."""
        return f"{self.owner}_{self.name}"

    @cached_property
    def codec(self) -> Codec:
        return Codec(self.layout)

    @property
    def member(self) -> wiring.Member:
        if self.kind is PortKind.COMMAND:
            return wiring.In(stream.Signature(self.layout))
        return wiring.Out(stream.Signature(self.layout, always_ready=True))


@cache
def _twin(port: Port, instance: int) -> Port:
    return replace(port, instance=instance)


def members(ports: tuple[Port, ...]) -> dict[str, wiring.Member]:
    """The signature members of the unit that has these ports."""
    return {port.name: port.member for port in ports}
