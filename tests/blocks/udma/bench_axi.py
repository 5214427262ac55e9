"""The memory ports against cocotbext-axi's RAM, which shares no code with our own model."""

import random
from dataclasses import asdict

import cocotb
from cocotbext.axi import AxiRamRead, AxiRamWrite, AxiReadBus, AxiWriteBus

from ascend_cosim.bench import start
from ascend_cosim.bench.udma import QueueSetup, build_wqe, interpret
from ascend_cosim.bench.udma.reference import expected_cqe
from ascend_hdl.formats.udma_rings import Opcode

SETUP = QueueSetup(
    queue=1,
    sq_address=0xF80,
    sq_depth_log2=5,
    sq_index=29,
    cq_address=0x2FC0,
    cq_depth_log2=1,
    cq_index=0,
    cq_doorbell_address=0x4024,
    peer=2,
    eid=0x1234,
    local_jetty=3,
    remote_jetty=4,
    cookie=5,
)


async def command(dut, port, **fields):
    for name, value in (fields | {"valid": 1}).items():
        dut[f"{port}_{name}"].value = value
    await dut.clk.rising_edge
    while not dut[f"{port}_ready"].value:
        await dut.clk.rising_edge
    dut[f"{port}_valid"].value = 0


@cocotb.test(timeout_time=5, timeout_unit="us")
async def wqes_and_the_record_are_read_and_cqes_are_written(dut):
    clock = await start(dut)
    ram = AxiRamRead(
        AxiReadBus.from_prefix(dut, "m_axi_memory_read"), dut.clk, dut.rst, size=1 << 16
    )
    writes = AxiRamWrite(
        AxiWriteBus.from_prefix(dut, "m_axi_memory_write"), dut.clk, dut.rst, mem=ram.mem
    )
    for channel in (
        *(ram.ar_channel, ram.r_channel),
        *(writes.aw_channel, writes.w_channel, writes.b_channel),
    ):
        channel.set_pause_generator(iter(lambda: random.random() < 0.4, None))

    head, cqes = SETUP.sq_index, []
    for count in range(12):  # Empty SGEs need no transport, and take one to four blocks.
        raw = build_wqe(Opcode.WRITE, SETUP.eid, [(0, 0)] * (1 + count))
        wqe = interpret(raw, head, SETUP, 0)
        for offset in range(0, 64 * wqe.blocks, 64):
            ram.write(SETUP.sq_byte(head, offset), raw[offset : offset + 64])
        cqes.append(expected_cqe(wqe, head, 0, count, SETUP))
        head += wqe.blocks
        if head - SETUP.sq_index > 28:
            break
    await command(dut, "setup", **asdict(SETUP))
    await command(dut, "doorbell", queue=SETUP.queue, head=head)

    for count, cqe in enumerate(cqes):
        address = SETUP.cq_address + 64 * (count % 2)
        await clock.until(lambda a=address, c=cqe: ram.read(a, 64) == c, 500, f"CQE {count}")
        ram.write_dword(SETUP.cq_doorbell_address, count + 1)
        await command(dut, "cq_snoop", queue=SETUP.queue)
