"""The one interface through which the models reach the RTL. The testbench implements it."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ascend_hdl.formats.port import Port

__all__ = ["Accepted", "Hardware", "HardwareEvent", "Record", "Written"]


class Record(NamedTuple):
    """A unit put ``payload`` on one of its reply or trace ports."""

    cycle: int
    pe: int
    port: Port
    payload: int


class Accepted(NamedTuple):
    """A unit took a command that was sent with a ticket."""

    cycle: int
    pe: int
    ticket: int


class Written(NamedTuple):
    """The RTL wrote to the watched 64 B line that starts at ``address``."""

    cycle: int
    pe: int
    address: int


HardwareEvent = Record | Accepted | Written


class Hardware(Protocol):
    """A system of PEs, fresh from reset at cycle 0. Time passes only inside ``advance``."""

    @property
    def now(self) -> int:
        """The current cycle."""

    @property
    def idle(self) -> bool:
        """Whether the RTL will do nothing more until it gets a command."""

    def advance(
        self, until: int, meanwhile: Callable[[], None] | None = None
    ) -> list[HardwareEvent]:
        """Run to cycle ``until``, and return the events on the way, in order of cycle.

        It returns earlier after a reply, an ``Accepted`` or a ``Written``, when many trace records
        have gathered, and when the RTL goes idle. If the RTL is idle already, it only sets ``now``.
        Raises ``HardwareFault`` if the RTL breaks one of its rules.

        It calls ``meanwhile`` once, perhaps on another thread while the RTL runs. So that must not
        use the hardware or its memory.
        """

    def send(self, pe: int, port: Port, payload: int, ticket: int = 0) -> None:
        """Queue a command, to be offered from the next cycle.

        Commands of one port keep their order; different ports do not wait for each other. A ticket
        other than 0 comes back in an ``Accepted``.
        """

    def allow_lead(self, cycles: int) -> None:
        """Promise that an event of one PE leads to no command or write on another for so long.

        The simulator may then run each PE that far ahead, unseen. At first it is 0.
        """

    def subscribe(self, port: Port) -> None:
        """Report this trace port of every PE. Trace records are dropped otherwise."""

    def map(self, pe: int, address: int, size: int, in_core: bool = False) -> NDArray[np.uint8]:
        """Back these addresses with zeroed memory, which the RTL shares with the returned array.

        ``address`` and ``size`` are multiples of 64. Only pages that are touched take up room.
        The pages are private to this process, so that ``Region.fill`` can give them back.
        ``in_core`` is for a core's UB and L1, which are no part of global memory.
        """

    def unmap(self, pe: int, address: int) -> None:
        """Remove the mapping that starts here. The RTL gets DECERR from it afterwards."""

    def memory_traffic(self, pe: int) -> int:
        """The bytes that the RTL has so far read from and written to this PE's global memory."""

    def watch(self, pe: int, address: int, size: int) -> None:
        """Report the RTL's next write to each 64 B line of this range, once."""
