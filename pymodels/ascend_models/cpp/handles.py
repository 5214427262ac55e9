"""The numbers by which a C++ host knows its streams and events."""

from ..base.errors import Fault
from ..engine.world import World
from ..host.events import Event
from ..host.stream import Stream

__all__ = ["Handles"]

_FIRST = 0x5000  # Any number that is not null would do.
_MAKERS = {Stream: "a stream from aclrtCreateStream", Event: "an event from aclrtCreateEvent"}


class Handles:
    """Get them with ``world.state(Handles)``."""

    def __init__(self, world: World) -> None:
        self._numbers: dict[Stream | Event, int] = {}
        self._things: dict[int, Stream | Event] = {}

    def number_of(self, thing: Stream | Event) -> int:
        number = self._numbers.setdefault(thing, _FIRST + len(self._numbers))
        self._things[number] = thing
        return number

    def find(self, number: int, kind: type[Stream | Event]) -> Stream | Event | None:
        """A null stream is the default one, which Python calls ``None``."""
        thing = self._things.get(number)
        if not isinstance(thing, kind) and (number or kind is Event):
            raise Fault(f"expected {_MAKERS[kind]}, but this was never made, or was destroyed")
        return thing

    def forget(self, thing: Stream | Event) -> None:
        del self._things[self._numbers[thing]]
