"""Times the waits of CCU contexts, for the profile and the timeline."""

from ascend_hdl.formats.ccu_ports import WAIT

from ...engine.world import World
from ...hardware import Record
from .image import Image

__all__ = ["WaitTimer"]


class WaitTimer:
    def __init__(self, world: World) -> None:
        self.last_start: int | None = None
        """When the wait that has just passed began, if it had to park."""
        self._parked_since: dict[tuple[int, int], int] = {}
        self._world = world
        world.on_record(WAIT, self._on_wait)

    def _on_wait(self, record: Record) -> None:
        wait = WAIT.codec.unpack(record.payload)
        if not wait.passed:
            self._parked_since.setdefault((record.pe, wait.context), record.cycle)
            return
        start = self.last_start = self._parked_since.pop((record.pe, wait.context), None)
        if start is not None:
            image = self._world.pes[record.pe].state(Image)
            name, origin = image.context_name(wait.context), image.origin(wait.pc)
            self._world.waits.add(record.pe, name, origin, record.cycle - start)
