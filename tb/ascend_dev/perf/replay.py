"""Feeds the RTL the commands of an earlier run, with no Python between them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascend_cosim.sim.channels import ChannelKind
from ascend_cosim.sim.hardware import HardwareSettings, drive
from ascend_cosim.sim.runtime import runtime
from ascend_hdl.formats.port import Port

__all__ = ["replay"]


async def replay(
    dut: Any,
    system: HardwareSettings,
    memory: Mapping[tuple[int, int], NDArray[np.uint8]],
    commands: Iterable[tuple[int, int, Port, int]],
) -> int:
    """Give the RTL each (cycle, PE, port, payload), and return the cycle at which it falls idle.

    All commands are queued first and replies are dropped, so the run is one bare C++ loop.
    """

    def body(hardware: Any) -> int:
        native = runtime()
        for (pe, address), array in memory.items():
            native.library.cosim_map(pe, address, len(array), array.ctypes.data, False)
        for channel in native.channels:
            if channel.kind == ChannelKind.REPLY:
                native.library.cosim_declare(channel.number, ChannelKind.TRACE, 0, 0, 0)
        for cycle, pe, port, payload in commands:
            hardware.now = cycle
            hardware.send(pe, port, payload)
        native.state.now = hardware.now = 0
        hardware.advance(1 << 48)
        return int(hardware.now)

    return await drive(dut, system, body)
