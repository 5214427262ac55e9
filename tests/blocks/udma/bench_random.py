"""Constrained-random traffic on several queues at once, against the scoreboard."""

import os
import random

import cocotb

from ascend_cosim.bench import start
from ascend_cosim.bench.udma import UdmaBench, interpret, random_wqe
from ascend_hdl.formats.transfer import Status
from ascend_hdl.formats.udma import DOORBELL, Anomaly

QUEUES = int(os.environ["UDMA_QUEUES"])
WQES = int(os.environ["UDMA_WQES"])
TIMEOUT_CYCLES = 150 * WQES


async def open_queue(bench, number):
    depths = {"sq_depth_log2": random.choice((2, 3, 6)), "cq_depth_log2": random.choice((0, 2, 6))}
    return await bench.open(number, **depths)


async def traffic(bench, count, *, faults=0.0, drain=True):
    """Post ``count`` WQEs, with late and partial doorbells. A failed queue is set up afresh."""
    numbers = [0, QUEUES - 1, *random.sample(range(1, QUEUES - 1), 2)]
    for number in numbers:
        await open_queue(bench, number)
    upcoming, rung, closed = {}, {}, set()

    def consume_some():
        queue = bench.queues[random.choice(numbers)]
        if (unread := queue.cqes_written - queue.cqes_consumed) and random.random() < 0.4:
            queue.consume(random.randint(1, unread))

    while count:
        await bench.clock.cycles(1)
        consume_some()
        queue = bench.queues[random.choice(numbers)]
        if queue.board.flushing and queue.board.settled:
            await bench.commands[DOORBELL].drained()
            await open_queue(bench, queue.setup.queue)
            continue
        raw = upcoming.pop(queue, None) or random_wqe(queue.setup.eid, faults=faults)
        blocks = interpret(raw, queue.head, queue.setup, bench.pe).blocks
        if queue.has_room(blocks) and queue not in closed:
            wqe = queue.post(raw, ring=False)
            count -= 1
            if (wqe.expected.status or queue.board.flushing) and random.random() < 0.8:
                closed.add(queue)  # Or nearly all WQEs would be flushed ones.
        else:
            upcoming[queue] = raw
        behind = queue.head - rung.get(queue, queue.setup.sq_index)
        if behind and random.random() < 0.7:
            rung[queue] = queue.head - random.choice((0, 0, 0, random.randrange(behind)))
            queue.ring(rung[queue])

    if drain:
        for queue in bench.queues.values():
            queue.ring()
        while not bench.scoreboard.settled:
            await bench.clock.cycles(1)
            consume_some()
        await bench.settle(1)
        assert {anomaly for anomaly, _, _ in bench.warnings} <= {Anomaly.CQ_FULL}


@cocotb.test(timeout_time=TIMEOUT_CYCLES, timeout_unit="ns")
@cocotb.parametrize(stall=[0.0, 0.4])
async def good_wqes(dut, stall):
    bench = UdmaBench(await start(dut), stall=stall, latency=random.choice((2, 10)))
    seen = bench.scoreboard.seen
    kinds = "WRITE", "WRITE_WITH_NOTIFY", "READ", "CAS", "FAA", "NOP", "4 blocks", "overtaking"
    for turn in range(1, 5):  # Under some seeds, one turn misses a rare kind.
        await traffic(bench, WQES)
        assert seen["OK"] == turn * WQES
        if all(seen[kind] for kind in kinds):
            break
    assert [kind for kind in kinds if not seen[kind]] == []


@cocotb.test(timeout_time=TIMEOUT_CYCLES, timeout_unit="ns")
@cocotb.parametrize(faults=[0.0, 0.12])
async def faulty_wqes_and_transfers(dut, faults):
    bench = UdmaBench(await start(dut), stall=0.2, latency=2)
    bench.transport.outcome = lambda _: random.choice(
        list(Status) + (200 if faults else 30) * [Status.OK]
    )
    await traffic(bench, WQES, faults=faults)
    seen = bench.scoreboard.seen
    assert seen["OK"] and seen["FLUSHED"] and seen["LOCAL_ACCESS"] + seen["REMOTE_ACCESS"]


@cocotb.test(timeout_time=TIMEOUT_CYCLES, timeout_unit="ns")
async def reset_in_mid_traffic(dut):
    bench = UdmaBench(await start(dut), stall=0.2)
    for _ in range(3):
        await traffic(bench, random.randrange(10, 25), faults=0.02, drain=False)
        assert not bench.scoreboard.settled
        await bench.clock.reset()
        bench.forget()
    await traffic(bench, WQES // 4)
