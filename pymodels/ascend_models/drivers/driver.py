"""What all drivers share: commands go to their PE's unit, and its records come back typed."""

from collections.abc import Callable
from enum import Enum
from functools import cache
from itertools import count, takewhile
from typing import Any, Self, TypeVar, cast, get_origin, get_type_hints

from ascend_hdl.formats.port import Port

from ..engine.world import Pe, World
from ..hardware import Record

__all__ = ["Driver", "decoder"]

R = TypeVar("R", bound=tuple[Any, ...])


class Driver:
    """The software side of one unit of one PE. A PE makes each of its drivers on first use."""

    is_passive = False
    """Whether its handlers only follow the unit, as ``Scheduler.on_record`` has it."""

    def __init__(self, pe: Pe) -> None:
        self.pe = pe
        self.world = pe.world
        self.events = pe.world.events
        self.peers = cast(
            dict[int, Self], pe.world.state(_Routes).drivers.setdefault(type(self), {})
        )
        """By PE, the drivers of this kind that have been made."""
        self.peers[pe.number] = cast(Self, self)

    def _send(self, port: Port, /, **fields: int) -> None:
        self.pe.send(port, port.codec.pack(**fields))

    def _configure(self, port: Port, /, **fields: int) -> None:
        self.pe.configure(port, port.codec.pack(**fields))

    def _listen(self, port: Port, record: type[R], handler: Callable[[R], None]) -> None:
        """Hand this PE's records of the port to ``handler``, which must not suspend."""
        self.world.state(_Routes).add(self, port, record, handler)


class _Routes:
    def __init__(self, world: World) -> None:
        self.drivers: dict[type[Driver], dict[int, Driver]] = {}
        self._scheduler = world.scheduler
        self._handlers: dict[Port, dict[int, Callable[[Any], None]]] = {}

    def add(
        self, driver: Driver, port: Port, record: type[R], handler: Callable[[R], None]
    ) -> None:
        if port not in self._handlers:
            handlers = self._handlers[port] = {}
            decode = decoder(port, record)

            def route(raw: Record) -> None:
                handlers[raw.pe](decode(raw.payload))

            self._scheduler.on_record(port, route, driver.is_passive)
        self._handlers[port][driver.pe.number] = handler


def decoder(port: Port, record: type[R]) -> Callable[[int], R]:
    """Reads a payload into a named tuple, whose fields are some of the port's, by name.

    A field that is annotated as an enum gets its member, and one that is a tuple gets an array.
    """
    return _decoder(port, record)


@cache
def _decoder(port: Port, record: Any) -> Callable[[int], Any]:
    masks = vars(port.codec.unpack(-1))

    def place(name: str) -> tuple[int, int]:
        return port.codec.pack(**{name: 1}).bit_length() - 1, masks[name]

    def array(name: str) -> Callable[[int], object]:
        names = takewhile(masks.__contains__, (f"{name}_{index}" for index in count()))
        elements = [place(each) for each in names]
        return lambda bits: tuple(bits >> offset & mask for offset, mask in elements)

    places: list[tuple[int, int]] = []
    conversions: list[tuple[int, Callable[[int], object]]] = []
    for index, (name, kind) in enumerate(get_type_hints(record).items()):
        if get_origin(kind) is tuple:
            places.append((0, -1))
            conversions.append((index, array(name)))
            continue
        places.append(place(name))
        if issubclass(kind, Enum):
            conversions.append((index, {each.value: each for each in kind}.__getitem__))

    def decode(payload: int) -> Any:
        values: list[Any] = [payload >> offset & mask for offset, mask in places]
        for index, convert in conversions:
            values[index] = convert(values[index])
        return tuple.__new__(record, values)

    return decode
