"""cocotb tests on the whole system: ascend-cosim test examples/hardware/watch_and_force.py"""

import cocotb
from cocotb.handle import Force, Release
from cocotb.triggers import ClockCycles

from ascend_cosim import simulate
from ascend_cosim.monitors import LinkMonitor, StreamMonitor
from ascend_hdl.formats.packet import PacketKind

SMALL = {"size": 200}


@cocotb.test()
async def a_doorbell_sends_the_slice_to_the_peer(dut):
    doorbells = StreamMonitor(dut.pe0.udma, "doorbell")
    link = LinkMonitor(dut.pe0.transport, "request_tx.1")  # The direct link to PE 1.
    assert (await simulate(dut, "allgather", params=SMALL)).passed

    (put,) = [packet for packet in link.records if len(packet.payload) == SMALL["size"]]
    assert (put.kind, put.destination) == (PacketKind.WRITE, 1)
    assert doorbells.records[0].cycle < put.cycle


@cocotb.test()
async def a_stalled_engine_only_makes_the_kernel_late(dut):
    plain = await simulate(dut, "allgather", params=SMALL)

    engine = dut.pe0.udma
    doorbells = StreamMonitor(engine, "doorbell")
    run = cocotb.start_soon(simulate(dut, "allgather", params=SMALL))
    await doorbells.receive()
    engine.memory_read__r__valid.value = Force(0)
    engine.memory_read__r__ready.value = Force(0)
    await ClockCycles(dut.clk, 2000)
    engine.memory_read__r__valid.value = Release()
    engine.memory_read__r__ready.value = Release()

    stalled = await run
    assert stalled.passed
    assert stalled.cycles > plain.cycles + 400
