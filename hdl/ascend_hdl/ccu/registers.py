"""The XN and GSA files, and each mission's arguments."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..config import CcuConfig
from ..formats.ccu import SQE_ARGS
from ..formats.ccu_ports import MISSION_BITS
from ..formats.transfer import RegisterFile
from ..lib.fields import bundle
from ..lib.ram import Ram

__all__ = ["ArgWrite", "Operands", "Reads", "RegisterStore", "Registers", "XnPort"]

_ARG_BITS = (SQE_ARGS - 1).bit_length()
_Read = data.StructLayout({"index": 16, "used": 1})

Reads = bundle(xn=data.ArrayLayout(_Read, 3), gsa=data.ArrayLayout(_Read, 2), arg=_Read)
Operands = bundle(xn=Out(64).array(3), gsa=Out(64).array(2), arg=64, bad_id=1)
RegisterStore = bundle(file=RegisterFile, index=16, value=64)
ArgWrite = bundle(valid=1, mission=MISSION_BITS, index=_ARG_BITS, value=64)

XnPort = bundle(index=21, read=1, read_value=In(64), strobe=8, value=64, written=In(1))
"""The XN window's way in. A read takes one cycle; a write is offered until it is ``written``."""


class Registers(wiring.Component):
    """The XN and GSA registers, and each mission's arguments.

    A read that is unused or out of range gives 0, and a write out of range is dropped.

    Latency: 1 cycle for a read.

    Ports:
        reads, mission: What a step reads, and whose arguments.
        operands: The values, and whether an id was out of range.
        store: A step's write.
        arg: Writes an argument, for a launch.
        window: The transport's access to the XN file. Its writes give way to ``store``.
    """

    def __init__(self, config: CcuConfig) -> None:
        self._config = config
        super().__init__(
            {
                "reads": In(Reads),
                "mission": In(MISSION_BITS),
                "operands": Out(Operands),
                "store": In(RegisterStore),
                "arg": In(ArgWrite),
                "window": In(XnPort),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, reads, store, window = self._config, self.reads, self.store, self.window
        m.submodules.xn = xn = Ram(width=64, depth=config.xns, lanes=8, reads=len(reads.xn) + 1)
        m.submodules.gsa = gsa = Ram(width=64, depth=config.gsas, reads=len(reads.gsa))
        m.submodules.args = args = Ram(width=64, depth=config.missions << _ARG_BITS)

        def read(name: str, port: Any, used: Any, index: Any, count: int, result: Any) -> Any:
            """Returns whether the index is bad."""
            was_read = Signal(name=f"{name}_was_read")
            m.d.comb += [port.enable.eq(used), port.address.eq(index)]
            m.d.sync += was_read.eq(used & (index < count))
            m.d.comb += result.eq(Mux(was_read, port.data, 0))
            return used & (index >= count)

        operands, arg = self.operands, reads.arg
        bad = [read("arg", args.read[0], arg.used, arg.index, SQE_ARGS, operands.arg)]
        m.d.comb += args.read[0].address.eq(Cat(arg.index[:_ARG_BITS], self.mission))
        for n, each in enumerate(reads.xn):
            bad.append(
                read(f"xn{n}", xn.read[n], each.used, each.index, config.xns, operands.xn[n])
            )
        for n, each in enumerate(reads.gsa):
            result = operands.gsa[n]
            bad.append(read(f"gsa{n}", gsa.read[n], each.used, each.index, config.gsas, result))
        read("window", xn.read[-1], window.read, window.index, config.xns, window.read_value)
        m.d.sync += operands.bad_id.eq(Cat(bad).any())

        with m.If(store.file == RegisterFile.XN):
            m.d.comb += [
                xn.write.lanes.eq(Mux(store.index < config.xns, 0xFF, 0)),
                xn.write.address.eq(store.index),
                xn.write.data.eq(store.value),
            ]
        with m.Else():
            m.d.comb += [
                xn.write.lanes.eq(Mux(window.index < config.xns, window.strobe, 0)),
                xn.write.address.eq(window.index),
                xn.write.data.eq(window.value),
                window.written.eq(1),
            ]
        m.d.comb += [
            gsa.write.lanes.eq((store.file == RegisterFile.GSA) & (store.index < config.gsas)),
            gsa.write.address.eq(store.index),
            gsa.write.data.eq(store.value),
            args.write.lanes.eq(self.arg.valid),
            args.write.address.eq(Cat(self.arg.index, self.arg.mission)),
            args.write.data.eq(self.arg.value),
        ]
        return m
