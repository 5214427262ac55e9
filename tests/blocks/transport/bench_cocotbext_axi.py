"""The memory ports against AXI models that we did not write. One PE copies within itself."""

import itertools
import logging
import random

import cocotb
from cocotbext.axi import AxiRamRead, AxiRamWrite, AxiReadBus, AxiWriteBus

from ascend_cosim.bench import start
from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.transfer import (
    DataType,
    Endpoint,
    Operation,
    Reduce,
    ReduceOp,
    Status,
)

SIZE = 1 << 15
ADD_BYTES = Codec(Reduce).pack(op=ReduceOp.ADD, dtype=DataType.UINT8)


def attach_memory(dut):
    logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
    writes = AxiRamWrite(
        AxiWriteBus.from_prefix(dut, "m_axi_sink_write"), dut.clk, dut.rst, size=SIZE
    )
    channels = [writes.aw_channel, writes.w_channel, writes.b_channel]
    for port in ("source_memory", "serve_memory", "sink_read"):
        reads = AxiRamRead(
            AxiReadBus.from_prefix(dut, f"m_axi_{port}"), dut.clk, dut.rst, mem=writes.mem
        )
        channels += [reads.ar_channel, reads.r_channel]
    for channel in channels:
        channel.set_pause_generator(random.random() < 0.3 for _ in itertools.count())
    return writes


async def transfer(clock, **fields):
    dut = clock.dut
    for name, value in fields.items():
        dut[f"clients_0_request_{name}"].value = value
    dut.clients_0_request_valid.value = dut.clients_0_completion_ready.value = 1
    await clock.until(lambda: dut.clients_0_request_ready.value, 2, "the request")
    dut.clients_0_request_valid.value = 0
    await clock.until(lambda: dut.clients_0_completion_valid.value, 1000, "the completion")
    assert dut.clients_0_completion_status.value == Status.OK


@cocotb.test()
async def copies_and_reduces_across_pages(dut):
    clock = await start(dut)
    memory, expected = attach_memory(dut), bytearray(random.randbytes(SIZE))
    memory.write(0, expected)
    for operation, reduce in itertools.product((Operation.WRITE, Operation.READ), (0, ADD_BYTES)):
        length = random.randint(200, 400)
        source, target = (
            4096 * page - random.randrange(length) for page in random.sample(range(1, 8), 2)
        )
        for offset in range(length):
            old = expected[target + offset] if reduce else 0
            expected[target + offset] = (old + expected[source + offset]) % 256
        ends = (source, target) if operation == Operation.WRITE else (target, source)
        local, remote = (Codec(Endpoint).pack(address=address) for address in ends)
        await transfer(
            clock, operation=operation, local=local, remote=remote, length=length, reduce=reduce
        )
        assert memory.read(0, SIZE) == expected
