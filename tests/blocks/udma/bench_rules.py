"""One directed test for each rule that random traffic would seldom show. The scoreboard is on."""

import os
import random
from itertools import product

import cocotb

from ascend_cosim.bench import StreamSink, StreamSource, start
from ascend_cosim.bench.udma import UdmaBench, build_wqe, scramble
from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.transfer import Status
from ascend_hdl.formats.udma import DOORBELL, ERROR, SETUP, Anomaly
from ascend_hdl.formats.udma_rings import CqeStatus, Opcode, PlaceOrder
from ascend_hdl.lib.axi import ReadPort, Response
from tests.blocks.udma.steps import NEVER, assert_rests, filling_a_cq_of_one, put
from tests.blocks.udma.vectors import WQES, eid_of

QUEUES = int(os.environ["UDMA_QUEUES"])
SLOTS_PER_QUEUE = int(os.environ["UDMA_SLOTS_PER_QUEUE"])
REACH = 1 << 48


@cocotb.test()
async def vendor_wqes_do_what_their_producer_asked(dut):
    bench = UdmaBench(await start(dut))
    for case in WQES:
        asked, raw = case["input"], bytes.fromhex(case["hex"])
        if "written_mask" in case:
            raw = scramble(raw, bytes.fromhex(case["written_mask"]))
        head = asked["head"] % (1 << 16)
        queue = await bench.open(1, sq_depth_log2=15, sq_index=head, eid=eid_of(asked))
        wqe = queue.post(raw, ring=False, set_owner=False)
        queue.ring(case["sq_doorbell"])
        await bench.settle()
        too_long = case["name"] == "write_all_fields_at_maximum"
        assert wqe.status == (CqeStatus.LOCAL_LENGTH if too_long else CqeStatus.OK), case["name"]
    assert not bench.warnings


@cocotb.test()
async def each_fault_has_its_status_and_flushes_only_its_queue(dut):
    bench = UdmaBench(await start(dut), latency=2)
    bench.transport.delay = lambda _: 3
    healthy = await bench.open(0)
    write, notify, faa = Opcode.WRITE, Opcode.WRITE_WITH_NOTIFY, Opcode.FAA
    reduce = {"flags_udf_flag": 1, "udf_type": 0, "reduce_opcode": 0xA, "reduce_data_type": 7}
    for status, opcode, fields in [
        (CqeStatus.UNSUPPORTED_OPCODE, Opcode.SEND, {}),
        (CqeStatus.UNSUPPORTED_OPCODE, Opcode.ATOMIC_SWAP, {}),
        (CqeStatus.UNSUPPORTED_OPCODE, Opcode.READ, {"inline": b"x"}),
        (CqeStatus.LOCAL_LENGTH, write, {"sges": [(0, 1 << 28), (0, 1)]}),
        (CqeStatus.LOCAL_LENGTH, write, {"sges": [(0, 1)] * 14}),
        (CqeStatus.LOCAL_LENGTH, notify, {"inline": bytes(177)}),
        (CqeStatus.LOCAL_LENGTH, faa, {"sges": [(0, 16)]}),
        (CqeStatus.LOCAL_LENGTH, faa, {"sges": []}),
        (CqeStatus.LOCAL_ACCESS, write, {"sges": [(0, 8), (REACH - 7, 8)]}),
        (CqeStatus.ACK_TIMEOUT, write, {"rmt_eid": 1}),
        (CqeStatus.REMOTE_UNSUPPORTED, faa, {"sges": [(0, 8)], "rmt_addr": 4}),
        (CqeStatus.REMOTE_UNSUPPORTED, write, reduce | {"udf_type": 1}),
        (CqeStatus.REMOTE_UNSUPPORTED, write, reduce | {"reduce_opcode": 0xB}),
        (CqeStatus.REMOTE_UNSUPPORTED, write, reduce | {"reduce_data_type": 10}),
        (CqeStatus.REMOTE_ACCESS, write, {"rmt_addr": REACH - 63}),
        (CqeStatus.REMOTE_ACCESS, notify, {"signal_address": REACH}),
    ]:
        queue = await bench.open(1)
        before = put(queue)
        bad = queue.post(build_wqe(opcode, queue.setup.eid, flags_cqe=0, **fields))
        after, bystander = put(queue, flags_cqe=0), put(healthy)
        await bench.settle()
        outcomes = [wqe.status for wqe in (before, bad, after, bystander)]
        assert outcomes == [CqeStatus.OK, status, CqeStatus.FLUSHED, CqeStatus.OK], fields
        assert not bad.issued and not after.issued


@cocotb.test()
async def any_clear_bit_of_an_address_keeps_its_bytes_in_reach(dut):
    bench = UdmaBench(await start(dut), latency=2)
    bench.transport.delay = lambda _: 0
    queue = await bench.open(0)
    for bit in range(3, 48):  # With that bit set too, 8 bytes would run past the last address.
        address = REACH - 1 - (1 << bit)
        places = {"sges": [(address, 8)], "rmt_addr": address, "signal_address": address}
        wqe = queue.post(build_wqe(Opcode.WRITE_WITH_NOTIFY, queue.setup.eid, **places))
        await bench.settle(200)
        queue.consume()
        assert wqe.status == CqeStatus.OK, bit


@cocotb.test()
async def a_failed_transfer_sends_no_signal(dut):
    bench = UdmaBench(await start(dut), latency=2)
    for fault, status in [
        (Status.LOCAL_UNMAPPED, CqeStatus.LOCAL_ACCESS),
        (Status.REMOTE_DENIED, CqeStatus.REMOTE_ACCESS),
        (Status.REMOTE_UNMAPPED, CqeStatus.REMOTE_ACCESS),
        (Status.UNSUPPORTED, CqeStatus.REMOTE_UNSUPPORTED),
    ]:
        queue = await bench.open(0)
        bench.transport.outcome = lambda t, fault=fault: fault if t.length == 2 else Status.OK
        sges = [(0, 1), (0, 2), (0, 3)]
        wqe = queue.post(build_wqe(Opcode.WRITE_WITH_NOTIFY, queue.setup.eid, sges))
        await bench.settle()
        assert (wqe.status, len(wqe.issued)) == (status, 3)

    queue = await bench.open(0)
    bench.transport.outcome = lambda t: Status.OK if t.reduce_op else Status.REMOTE_UNMAPPED
    wqe = queue.post(build_wqe(Opcode.FAA, queue.setup.eid, [(0, 8)]))
    await bench.settle()
    assert (wqe.status, len(wqe.issued)) == (CqeStatus.LOCAL_ACCESS, 2)


@cocotb.test()
async def inline_bytes_follow_the_ring_round_its_end(dut):
    bench = UdmaBench(await start(dut), latency=2)
    sent = bytearray()
    scoreboard_request = bench.transport.on_request

    def read_source(transfer):
        scoreboard_request(transfer)
        if not transfer.local_space:
            sent.extend(bench.memory.read(transfer.local_address, transfer.length))

    bench.transport.on_request = read_source
    for opcode, most in (Opcode.WRITE, 208), (Opcode.WRITE_WITH_NOTIFY, 176):
        sizes = [most, *(size + random.randrange(16) for size in range(1, most - 16, 16))]
        for index, size in product(range(4), sizes):
            queue, content = (
                await bench.open(0, sq_depth_log2=2, sq_index=index),
                random.randbytes(size),
            )
            sent.clear()
            queue.post(build_wqe(opcode, queue.setup.eid, inline=content))
            await bench.settle()
            assert sent == content


@cocotb.test()
async def order_holds_back_what_it_must_and_no_more(dut):
    bench = UdmaBench(await start(dut))
    queue, other = await bench.open(0), await bench.open(1)
    relaxed, strong = ({"flags_place_odr": o} for o in (PlaceOrder.RELAXED, PlaceOrder.STRONG))
    fence = {"flags_fence": 1}
    for opcode, first, second, waits in [
        (Opcode.WRITE, {}, {}, False),
        (Opcode.WRITE, {}, strong, False),
        (Opcode.WRITE, {}, fence, False),
        (Opcode.WRITE, strong, relaxed, False),
        (Opcode.WRITE, relaxed, strong, True),
        (Opcode.WRITE, strong, strong, True),
        (Opcode.READ, {}, fence, True),
        (Opcode.CAS, {}, fence, True),
    ]:
        bench.transport.delay = lambda transfer: NEVER if transfer.length == 8 else 0
        slow = queue.post(build_wqe(opcode, queue.setup.eid, [(0, 8)], **first))
        later, bystander = put(queue, **second), put(other)
        await assert_rests(bench, 70)
        assert later.completed == (not waits), (first, second)
        assert (slow.status, later.status, bystander.status) == (None, None, CqeStatus.OK)
        bench.transport.delay = lambda _: 0
        bench.transport.hurry()
        await bench.settle()


@cocotb.test()
@cocotb.parametrize(number=[0, 1, 2, QUEUES - 1])
async def a_full_cq_parks_its_queue_until_a_snoop(dut, number):
    bench = UdmaBench(await start(dut))
    bench.transport.delay = lambda _: 3
    full, other = await bench.open(number, cq_depth_log2=1), await bench.open(number ^ 1)
    wqes = [put(full) for _ in range(70)]
    bystanders = [put(other) for _ in range(5)]
    await assert_rests(bench, 300)
    assert all(wqe.status == CqeStatus.OK for wqe in bystanders)
    assert sum(bool(wqe.issued) for wqe in wqes) == 2

    full.consume(0)  # A repeated value makes no room.
    await assert_rests(bench, 70)
    full.consume(1, snoop=False)
    await assert_rests(bench, 10)
    assert sum(bool(wqe.issued) for wqe in wqes) == 2
    assert list(bench.warnings) == [(Anomaly.CQ_FULL, number, wqes[2].index % (1 << 16))]
    full.consume(0)
    await assert_rests(bench, 120)
    assert sum(wqe.status == CqeStatus.OK for wqe in wqes) == 3
    assert list(bench.warnings)[1:] == [(Anomaly.CQ_FULL, number, wqes[3].index % (1 << 16))]


@cocotb.test()
async def no_snoop_is_lost_while_a_queue_parks(dut):
    bench, queue = await filling_a_cq_of_one(dut)
    for delay in range(28):
        await bench.settle(200)
        put(queue)
        await bench.clock.cycles(delay + 1)
        queue.consume()
    await bench.settle(200)


@cocotb.test()
async def a_stuck_peer_leaves_slots_for_the_others(dut):
    bench = UdmaBench(await start(dut))
    stuck, other = await bench.open(0, peer=1), await bench.open(1, peer=2)
    bench.transport.delay = lambda transfer: NEVER if transfer.peer == 1 else 0
    wqes = [put(stuck) for _ in range(80)]
    await assert_rests(bench, 400)
    assert sum(bool(wqe.issued) for wqe in wqes) == SLOTS_PER_QUEUE
    bystander = put(other)
    await bench.clock.until(lambda: bystander.status == CqeStatus.OK, 100)


@cocotb.test()
async def queues_share_the_engine(dut):
    bench = UdmaBench(await start(dut))
    bench.transport.delay = lambda _: 0
    queues = [await bench.open(number) for number in range(4)]
    posted = [[put(queue) for _ in range(20)] for queue in queues]
    await bench.clock.until(lambda: all(wqes[0].issued for wqes in posted), 1000)
    began = bench.clock.cycle
    await bench.clock.until(lambda: any(wqes[-1].issued for wqes in posted), 1000)
    shares = [sum(wqe.issued[0] >= began for wqe in wqes if wqe.issued) for wqes in posted]
    assert min(shares) >= 2 and max(shares) - min(shares) <= 2, shares
    await bench.settle()


@cocotb.test()
async def mistakes_that_no_cqe_reports_are_warnings(dut):
    bench = UdmaBench(await start(dut))
    queue = await bench.open(0, sq_index=0, cq_depth_log2=1)

    async def warned(anomaly, number, index=0):
        await bench.clock.until(lambda: bench.warnings, 200, anomaly.name)
        await assert_rests(bench, 90)
        assert list(bench.warnings) == [(anomaly, number, index)]
        bench.warnings.clear()

    bench.send(DOORBELL, queue=63, head=1)
    await warned(Anomaly.NO_SUCH_QUEUE, 63)
    if QUEUES < 64:
        bench.send(SETUP, queue=QUEUES)
        await warned(Anomaly.NO_SUCH_QUEUE, QUEUES)
    for head in 129, 0xFFFF:
        queue.ring(head)
        await warned(Anomaly.SQ_OVERRUN, 0, head)

    wqe = queue.post(build_wqe(Opcode.WRITE, queue.setup.eid, owner=0), set_owner=False)
    await warned(Anomaly.OWNER_MISMATCH, 0)
    assert wqe.status == CqeStatus.OK

    bench.memory.holes.append(range(queue.setup.cq_address, queue.setup.cq_address + 128))
    put(queue)
    await warned(Anomaly.CQE_LOST, 0, 1)

    record = queue.setup.cq_doorbell_address
    bench.memory.holes[:] = [range(record - 63, record + 1)]
    put(queue)
    await assert_rests(bench)
    assert list(bench.warnings) == [(Anomaly.RECORD_FAULT, 0, 2), (Anomaly.CQ_FULL, 0, 2)]


@cocotb.test()
async def an_unreadable_wqe_is_a_local_access_error(dut):
    bench = UdmaBench(await start(dut))
    for block in range(4):
        queue = await bench.open(0)
        hole = queue.setup.sq_byte(queue.head + block)
        bench.memory.holes[:] = [range(hole, hole + 64)]
        # The memory answers with zeros, so a header that is lost reads as an empty SEND.
        raw = build_wqe(Opcode.WRITE, queue.setup.eid, [(0, 8)] * 13) if block else bytes(64)
        wqe = queue.post(raw)
        wqe.expected.status = CqeStatus.LOCAL_ACCESS
        wqe.expected.pieces, wqe.expected.follow_up = [], None
        await bench.settle()
        assert queue.cqes_written == queue.setup.cq_index + 1
    assert not bench.warnings


@cocotb.test()
async def a_corrupt_wqe_is_poisoned_whatever_size_it_claims(dut):
    clock = await start(dut)
    raw = build_wqe(Opcode.WRITE_WITH_NOTIFY, 0)[:64]
    beat = Codec(ReadPort(64).beat).pack(data=int.from_bytes(raw, "little"), resp=Response.SLVERR)
    answers = StreamSource(clock, "memory_read__r")
    StreamSink(clock, "memory_read__ar", on_item=lambda _: answers.send(beat))
    transfers, errors = StreamSink(clock, "transfers__request"), StreamSink(clock, "error")
    StreamSource(clock, "setup").send(SETUP.codec.pack(sq_depth_log2=4))
    StreamSource(clock, "doorbell").send(DOORBELL.codec.pack(head=1))
    assert ERROR.codec.unpack(await errors.receive(100)).status == CqeStatus.LOCAL_POISONED
    assert not transfers.items


@cocotb.test()
async def long_wqes_queue_up_behind_a_stalled_transport(dut):
    bench = UdmaBench(await start(dut), latency=2)
    bench.transport.delay = lambda _: NEVER
    queue = await bench.open(0)
    wqes = [put(queue, sges=[(random.getrandbits(40), 1 + n) for n in range(13)]) for _ in range(8)]
    await assert_rests(bench, 250)
    bench.transport.delay = lambda _: 0
    bench.transport.hurry()
    await bench.settle()
    assert [len(wqe.issued) for wqe in wqes] == [13] * 8


@cocotb.test()
async def any_bit_above_the_address_space_puts_bytes_out_of_reach(dut):
    bench = UdmaBench(await start(dut), latency=2)
    bench.transport.delay = lambda _: 0
    for address in (REACH << bit for bit in range(16)):
        for status, place in [
            (CqeStatus.LOCAL_ACCESS, {"sges": [(address, 8)]}),
            (CqeStatus.REMOTE_ACCESS, {"rmt_addr": address}),
            (CqeStatus.REMOTE_ACCESS, {"signal_address": address}),
        ]:
            queue = await bench.open(0)
            wqe = queue.post(build_wqe(Opcode.WRITE_WITH_NOTIFY, queue.setup.eid, **place))
            await bench.settle(200)
            assert wqe.status == status, place


@cocotb.test()
@cocotb.parametrize(first=range(4))
async def queues_park_one_by_one_and_each_has_its_warning(dut, first):
    bench = UdmaBench(await start(dut), latency=2)
    bench.transport.delay = lambda _: 0
    numbers = [first, *random.sample([n for n in range(4) if n != first], 3)]
    queues = [await bench.open(number, cq_depth_log2=0) for number in numbers]
    for queue in queues:
        put(queue)
    await bench.settle(200)
    for count, queue in enumerate(queues, 1):
        put(queue)
        await assert_rests(bench, 60)
        assert [warning[:2] for warning in bench.warnings] == [
            (Anomaly.CQ_FULL, number) for number in numbers[:count]
        ]
    for queue in queues:  # Each is woken with no room, and must not be reported again.
        queue.consume(0)
        await assert_rests(bench, 60)
    assert len(bench.warnings) == len(queues)
    for queue in queues:
        queue.consume()
    await bench.settle(200)


@cocotb.test()
@cocotb.parametrize(strays=[0, 300])
async def every_lost_cqe_has_its_own_warning(dut, strays):
    """Stalls bunch memory's answers up, and the warnings of stray doorbells hold theirs back."""
    bench, count = UdmaBench(await start(dut), stall=0.6), 24
    queue = await bench.open(0, sq_index=0, sq_depth_log2=6, cq_depth_log2=6)
    bench.memory.holes.append(range(queue.setup.cq_address, queue.setup.cq_address + 64 * 64))
    for _ in range(count):
        put(queue, ring=False)
    queue.ring()
    for _ in range(strays):
        bench.send(DOORBELL, queue=63, head=1)
    await bench.clock.until(lambda: len(bench.warnings) == count + strays, 200 * count, "warnings")
    lost = [warning for warning in bench.warnings if warning != (Anomaly.NO_SUCH_QUEUE, 63, 0)]
    assert lost == [(Anomaly.CQE_LOST, 0, index) for index in range(count)]
