"""The reduction of a transfer's data into its destination."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...formats.transfer import Reduce
from .lane import LANE_STAGES, Control, add_lanes, require_data_bytes

__all__ = ["ReduceUnit"]


class ReduceUnit(wiring.Component):
    """Reduces two beats, element by element. ``ReduceOp.NONE`` gives the second.

    Elements are aligned to their size within the beat. Bytes that do not matter must still not be
    X, which would spread through their eight-byte lane.

    Latency: ``LATENCY`` cycles. It takes a beat on every cycle that ``o`` is not stalled.

    Ports:
        i: The beats ``a`` and ``b``, and the operation.
        o: ``op(a, b)``, in order.
        busy: High while it needs a clock edge.
    """

    LATENCY = LANE_STAGES

    def __init__(self, data_bytes: int) -> None:
        require_data_bytes(data_bytes)
        bits = 8 * data_bytes
        self.operands = data.StructLayout({"a": bits, "b": bits, "reduce": Reduce})
        super().__init__(
            {
                "i": In(stream.Signature(self.operands)),
                "o": Out(stream.Signature(bits)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        operands = self.i.payload
        occupied = Signal(LANE_STAGES)
        control = Signal(Control)
        result = add_lanes(
            m, platform, enable=self.i.ready, control=control, a=operands.a, b=operands.b
        )
        m.d.comb += [
            control.op.eq(operands.reduce.op),
            control.dtype.eq(operands.reduce.dtype),
            self.i.ready.eq(~self.o.valid | self.o.ready),
            self.o.valid.eq(occupied[-1]),
            self.o.payload.eq(result),
            self.busy.eq(self.i.valid | occupied.any()),
        ]
        with m.If(self.i.ready):
            m.d.sync += occupied.eq(Cat(self.i.valid, occupied))
        return m
