"""The transport's table of the memory that peers may reach, and with which token."""

from ascend_hdl.formats.transfer import Space
from ascend_hdl.formats.transport import REGION

from ..base.errors import Fault
from ..engine.world import Pe
from .driver import Driver
from .links import Links

__all__ = ["RegionTable"]


class RegionTable(Driver):
    """Hands out the table's entries. A change holds once its process has called ``settle``."""

    def __init__(self, pe: Pe) -> None:
        super().__init__(pe)
        pe.world.state(Links)
        self._size = pe.world.chip.config.transport.regions
        self._free = list(range(self._size))

    def register(
        self,
        base: int,
        size: int,
        token_id: int,
        token_value: int,
        space: Space = Space.MEMORY,
        die: int = 0,
    ) -> int:
        """Returns the entry's index. Several entries may share a token.

        A region of the space XN is a window on the registers of ``die``.
        """
        if not self._free:
            raise Fault(f"a PE can register at most {self._size} memory regions at a time")
        index = self._free.pop(0)
        self._configure(
            REGION,
            index=index,
            valid=1,
            space=space,
            base=base,
            limit=base + size,
            token_id=token_id,
            token_value=token_value,
            die=die,
        )
        return index

    def release(self, index: int) -> None:
        self._configure(REGION, index=index, valid=0)
        self._free.append(index)
