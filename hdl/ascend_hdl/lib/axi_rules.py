"""AXI4's rules for a manager."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream

from .axi import PAGE_BYTES, ReadPort, WritePort
from .fields import moves
from .queue import Queue
from .rules import checker, require, stream_rules

__all__ = ["axi_rules"]

_BURSTS_APART = 16
"""The most by which the addresses and the data of writes run ahead of each other."""


@checker
def axi_rules(m: Module, block: object, *names: str) -> None:
    """For the memory ports of ``block`` that have these names."""
    for name in names:
        port = getattr(block, name)
        signature: ReadPort | WritePort = port.signature
        is_read = isinstance(signature, ReadPort)
        addresses = port.ar if is_read else port.aw
        stream_rules(m, f"{name}_{'ar' if is_read else 'aw'}", addresses)
        size, burst = signature.beat["data"].width // 8, addresses.payload
        with m.If(addresses.valid):
            require(
                m,
                "burst-in-page",
                f"a burst on {name} is aligned to a beat, and stays inside its 4 KiB page",
                (burst.addr % size == 0)
                & (burst.addr % PAGE_BYTES + burst.len * size < PAGE_BYTES),
            )
        if not is_read:
            stream_rules(m, f"{name}_w", port.w)
            _lengths_agree(m, name, moves(addresses), burst.len, port.w)


def _lengths_agree(
    m: Module, name: str, announces: Value, length: Value, beats: stream.Interface
) -> None:
    m.submodules[f"{name}_announced"] = announced = Queue(8, _BURSTS_APART)
    m.submodules[f"{name}_written"] = written = Queue(8, _BURSTS_APART)
    index = Signal(8, name=f"{name}_beat")
    with m.If(moves(beats)):
        m.d.sync += index.eq(Mux(beats.payload.last, 0, index + 1))
    both = announced.o.valid & written.o.valid
    m.d.comb += [
        announced.i.valid.eq(announces),
        announced.i.payload.eq(length),
        written.i.valid.eq(moves(beats) & beats.payload.last),
        written.i.payload.eq(index),
        announced.o.ready.eq(both),
        written.o.ready.eq(both),
    ]
    with m.If(both):
        require(
            m,
            "burst-length",
            f"a write on {name} has as many beats as its address announced",
            announced.o.payload == written.o.payload,
        )
