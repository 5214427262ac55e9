"""What the CCU library keeps for one die: its resources, its missions and its channels."""

from collections import Counter
from typing import Self

from ascend_hdl.formats.transfer import Space

from ..drivers.ccu.driver import FarEnd
from ..drivers.ccu.resources import LOOPBACK, XN_BYTES, Exhausted, Pool
from ..drivers.pe import DrivenPe
from .assembler import BuildError
from .sync import Channel, ChannelEnd

__all__ = ["Die"]


class Die:
    """A CCU that is set up for kernels. ``token`` opens its XN window."""

    def __init__(self, pe: DrivenPe, number: int, token: int) -> None:
        self.number = number
        self.device = pe.ccu(number)
        config = self.device.image.config
        self.pool = Pool(config, number)
        self.missions: set[int] = set()
        self.place = FarEnd(pe.number, number)
        self._asked: Counter[FarEnd] = Counter()
        self._ends: dict[tuple[FarEnd, int], ChannelEnd] = {}
        self.device.image.ones.add(self.pool.ones)
        self.device.connect(LOOPBACK, FarEnd(pe.number, (number + 1) % pe.world.chip.config.dies))
        self.device.expose(self.pool.xn_window, XN_BYTES * config.xns, token, Space.XN)

    def channel(self, other: Self) -> Channel:
        """Whichever side asks first sets up both ends, so neither has to wait for the other."""
        serial = self._asked[other.place]
        ends = self.end(other.place, serial), other.end(self.place, serial)
        self._asked[other.place] += 1
        return Channel(other.place.pe, *ends)

    def end(self, far_end: FarEnd, serial: int) -> ChannelEnd:
        """This side of the ``serial``-th channel to ``far_end``."""
        if (far_end, serial) not in self._ends:
            try:
                end = self._ends[far_end, serial] = ChannelEnd.allocate(self.pool)
            except Exhausted as error:
                raise BuildError(f"{_name(self.place)} is {error}") from None
            self.device.connect(end.id, far_end)
            for index, cke in enumerate(end.ckes):
                self.device.image.cke_roles[cke] = f"notify {index} from {_name(far_end)}"
        return self._ends[far_end, serial]


def _name(place: FarEnd) -> str:
    return f"die {place.die} of PE {place.pe}" if place.die else f"PE {place.pe}"
