"""The rate and the latency that the full configuration has to reach, in simulated cycles."""

import cocotb

from ascend_cosim.bench import start
from ascend_cosim.bench.udma import UdmaBench, build_wqe
from ascend_hdl.formats.udma import DOORBELL
from ascend_hdl.formats.udma_rings import Opcode

MEMORY_LATENCY = 10


@cocotb.test()
@cocotb.parametrize(own_doorbell=[False, True])
async def queued_puts_leave_every_four_cycles_or_better(dut, own_doorbell):
    bench = UdmaBench(await start(dut), latency=MEMORY_LATENCY)
    bench.transport.delay = lambda _: 110
    queue = await bench.open(5, sq_depth_log2=8, cq_depth_log2=8)
    puts = [
        queue.post(build_wqe(Opcode.WRITE, queue.setup.eid), ring=own_doorbell) for _ in range(200)
    ]
    queue.ring()
    await bench.settle()
    interval = (puts[-1].issued[0] - puts[0].issued[0]) / (len(puts) - 1)
    cocotb.log.info(f"{interval:.2f} cycles a put, {bench.scoreboard.most_in_flight} in flight")
    assert interval <= 4
    assert bench.scoreboard.most_in_flight >= 32


@cocotb.test()
async def a_doorbell_becomes_a_transfer_in_nine_cycles_and_one_read(dut):
    bench = UdmaBench(await start(dut), latency=MEMORY_LATENCY)
    queue, rung = await bench.open(5), []
    bench.commands[DOORBELL].on_item = lambda _: rung.append(bench.clock.cycle)
    put = queue.post(build_wqe(Opcode.WRITE, queue.setup.eid))
    await bench.settle()
    cocotb.log.info(f"doorbell to transfer: {put.issued[0] - rung[0]} cycles")
    assert put.issued[0] - rung[0] <= 9 + MEMORY_LATENCY
