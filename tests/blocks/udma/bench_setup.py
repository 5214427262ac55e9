"""Set-ups in the midst of traffic, and the limits that they give a queue. The scoreboard is on."""

import os
import random
from dataclasses import asdict

import cocotb

from ascend_cosim.bench import start
from ascend_cosim.bench.udma import UdmaBench
from ascend_hdl.formats.udma import DOORBELL, SETUP, Anomaly
from ascend_hdl.formats.udma_rings import CqeStatus
from tests.blocks.udma.steps import NEVER, assert_rests, filling_a_cq_of_one, put

QUEUES = int(os.environ["UDMA_QUEUES"])


def moves(dut, stream):
    return bool(dut[f"{stream}__valid"].value and dut[f"{stream}__ready"].value)


@cocotb.test()
async def a_setup_waits_for_all_that_is_in_flight(dut):
    bench = UdmaBench(await start(dut), latency=8)
    bench.transport.delay = lambda _: 4
    queue, unanswered, accepted = await bench.open(0), 0, 0

    def watch():
        nonlocal unanswered, accepted
        if moves(dut, "setup"):
            accepted += 1
            assert not (unanswered or queue.board.running or queue.board.cqes)
        unanswered += moves(dut, "memory_read__ar") + moves(dut, "memory_write__aw")
        unanswered -= moves(dut, "memory_read__r") + moves(dut, "memory_write__b")

    bench.clock.each_cycle(watch)
    for delay in range(1, 50):
        wqe = put(queue)
        await bench.clock.cycles(delay)
        await bench.open(1)
        await bench.settle(200)
        assert wqe.status == CqeStatus.OK
    assert accepted == 49


@cocotb.test()
async def a_doorbell_behind_a_setup_is_not_lost(dut):
    bench = UdmaBench(await start(dut), latency=2)
    queue = await bench.open(0)
    wqe = put(queue, ring=False)
    queue.ring()
    await bench.open(1)
    await bench.settle(200)
    assert wqe.status == CqeStatus.OK


@cocotb.test()
async def each_of_a_burst_of_mistakes_has_its_warning(dut):
    bench = UdmaBench(await start(dut), latency=2)
    queues = [await bench.open(number, sq_index=0) for number in range(2)]
    wanted = []
    for delay in range(8):
        for queue in queues:
            queue.ring(1000 + delay)
            wanted.append((Anomaly.SQ_OVERRUN, queue.setup.queue, 1000 + delay))
        for number in (62, 63):
            bench.send(DOORBELL, queue=number, head=1)
            wanted.append((Anomaly.NO_SUCH_QUEUE, number, 0))
        await bench.clock.cycles(delay + 1)
        for number in range(QUEUES, 64)[:2]:
            bench.send(SETUP, **asdict(queues[0].setup) | {"queue": number})
            wanted.append((Anomaly.NO_SUCH_QUEUE, number, 0))
        await bench.clock.quiet(100)
    assert sorted(bench.warnings) == sorted(wanted)


@cocotb.test()
async def rings_of_every_depth_wrap_at_their_end(dut):
    bench = UdmaBench(await start(dut), latency=2)
    bench.transport.delay = lambda _: 0
    for depth_log2 in range(16):
        for index in (random.getrandbits(16), random.getrandbits(16) | (1 << depth_log2) - 1):
            depths = {"sq_depth_log2": depth_log2, "cq_depth_log2": depth_log2}
            queue = await bench.open(0, sq_index=index, cq_index=index, **depths)
            for _ in range(2):
                put(queue)
                await bench.settle(200)
                queue.consume()
            assert queue.cqes_written == index + 2
    assert not bench.warnings


@cocotb.test()
async def a_doorbell_may_be_a_whole_ring_ahead_and_no_more(dut):
    bench = UdmaBench(await start(dut), latency=2)
    for depth_log2 in range(16):
        queue = await bench.open(0, sq_depth_log2=depth_log2)
        head = (queue.head + (1 << depth_log2) + 1) % (1 << 16)
        queue.ring(head)
        await bench.clock.quiet(50)
        assert bench.warnings.pop() == (Anomaly.SQ_OVERRUN, 0, head)
    queue = await bench.open(0, sq_depth_log2=3)
    wqes = [put(queue, ring=False) for _ in range(8)]
    queue.ring()
    await bench.settle()
    assert [wqe.status for wqe in wqes] == [CqeStatus.OK] * 8 and not bench.warnings


@cocotb.test()
async def a_consumer_count_that_lags_by_any_amount_makes_no_room(dut):
    bench, queue = await filling_a_cq_of_one(dut)
    await bench.settle(200)
    held = put(queue)
    for bit in range(16):
        queue.consume(queue.cqes_written - (1 << bit) - queue.cqes_consumed)
        await assert_rests(bench, 50)
        assert not held.issued, f"{1 << bit} unread CQEs counted as none"
    queue.consume()
    await bench.settle(200)


@cocotb.test()
async def the_engine_rests_while_every_slot_is_taken(dut):
    bench = UdmaBench(await start(dut), latency=2)
    bench.transport.delay = lambda _: NEVER
    queues = [await bench.open(number) for number in range(2)]
    wqes = [put(queue) for _ in range(QUEUES) for queue in queues]
    await assert_rests(bench, 50 + 10 * QUEUES)
    assert 0 < sum(bool(wqe.issued) for wqe in wqes) < len(wqes)
    bench.transport.delay = lambda _: 0
    bench.transport.hurry()
    await bench.settle()
