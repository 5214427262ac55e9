"""Three PEs in a ring, each driven through its load/store bridge."""

import random

import cocotb

from ascend_cosim.bench import AxiMemory, start
from ascend_hdl.formats.transfer import Status
from ascend_hdl.formats.transport import ACCESS, ACCESS_REPLY, HEAP_WINDOW, AccessKind

PES, HEAP, STRIDE_LOG2 = 3, 1 << 32, 20
SOURCE, LANDING, OFFSET, LENGTH = 0x1003, 0x8000, 9, 300
READ_PORTS = ("transport_source_memory", "transport_serve_memory", "transport_sink_read")


def slot_of(pe):
    return HEAP + (pe % PES << STRIDE_LOG2) + OFFSET


async def send(clock, pe, port, **fields):
    def pin(name):
        return clock.dut[f"pe{pe}_{port.path}_{name}"]

    pin("bits").value, pin("valid").value = port.codec.pack(**fields), 1
    await clock.until(lambda: pin("valid").value and pin("ready").value, 100, port.path)
    pin("valid").value = 0


async def access(clock, pe, kind, core_address):
    """To the next PE's slot. Returns the status of the reply."""
    fields = {"core_address": core_address, "address": slot_of(pe + 1), "length": LENGTH}
    await send(clock, pe, ACCESS, kind=kind, **fields)
    valid, bits = (clock.dut[f"pe{pe}_{ACCESS_REPLY.path}_{name}"] for name in ("valid", "bits"))
    await clock.until(lambda: valid.value, 500, "the reply")
    return ACCESS_REPLY.codec.unpack(int(bits.value)).status


@cocotb.test()
async def data_crosses_both_planes_of_the_switch(dut):
    clock = await start(dut)
    memories = [
        AxiMemory(
            clock,
            read=[f"pe{pe}_{name}" for name in READ_PORTS],
            write=[f"pe{pe}_transport_sink_write"],
        ).memory
        for pe in range(PES)
    ]
    for pe in range(PES):
        await send(clock, pe, HEAP_WINDOW, base=HEAP, stride_log2=STRIDE_LOG2, pes=PES)
    for pe, memory in enumerate(memories):
        content = random.randbytes(LENGTH)
        memory.write(SOURCE, content)
        assert await access(clock, pe, AccessKind.STORE, SOURCE) == Status.OK
        assert memories[(pe + 1) % PES].read(slot_of(pe + 1), LENGTH) == content
        assert await access(clock, pe, AccessKind.LOAD, LANDING) == Status.OK
        assert memory.read(LANDING, LENGTH) == content
    await clock.until(lambda: not dut.working.value, 500, "every unit to rest")
