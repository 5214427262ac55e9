"""A deep RAM, written in Verilog (ram.v) because a deep ``Memory`` takes minutes to convert."""

from typing import Any

from amaranth import Cat, ClockSignal, Instance, ResetSignal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

__all__ = ["Ram"]


class Ram(wiring.Component):
    """``depth`` rows of ``width`` bits, undefined after reset; in simulation they read as 0.

    A read of the row being written gives the old data.

    Latency: 1 cycle for a read.

    Ports:
        write: Each bit of ``lanes`` writes its share of ``data`` to the row at ``address``.
        read: The read ports. ``data`` follows ``enable``, and holds until the next read.
    """

    def __init__(self, *, width: int, depth: int, lanes: int = 1, reads: int = 1) -> None:
        if width % lanes:
            raise ValueError(f"lanes must divide the width of {width}; {lanes} does not")
        self._depth = depth
        address = Out(range(depth))
        write = wiring.Signature({"lanes": Out(lanes), "address": address, "data": Out(width)})
        read = wiring.Signature({"enable": Out(1), "address": address, "data": In(width)})
        super().__init__({"write": In(write), "read": In(read).array(reads)})

    def elaborate(self, platform: Any) -> Instance:
        return Instance(
            "ascend_ram",
            p_WIDTH=len(self.write.data),
            p_DEPTH=self._depth,
            p_ADDRESS_BITS=len(self.write.address),
            p_LANES=len(self.write.lanes),
            p_READS=len(self.read),
            i_clk=ClockSignal(),
            i_rst=ResetSignal(),
            i_write_lanes=self.write.lanes,
            i_write_address=self.write.address,
            i_write_data=self.write.data,
            i_read_enable=Cat(port.enable for port in self.read),
            i_read_address=Cat(port.address for port in self.read),
            o_read_data=Cat(port.data for port in self.read),
        )
