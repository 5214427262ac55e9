"""Transfers that succeed."""

import itertools
import os
import random
from collections import Counter

import cocotb
import numpy as np

from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.packet import PacketKind
from ascend_hdl.formats.transfer import (
    DataType,
    Operation,
    ReduceOp,
    RegisterFile,
    RemoteRegisterWrite,
    Space,
    Status,
)
from ascend_hdl.formats.transport import ALLOWANCE_BITS, REQUEST_SENT, RESPONSE_SENT

from .network import CLIENTS, PLANES
from .rig import (
    BEAT,
    CONFIG,
    COPIES,
    DIES,
    NUMPY_TYPES,
    PACKET,
    PARTS,
    PES,
    Place,
    Rig,
    number,
)

TRANSFERS = int(os.environ["TRANSFERS"])
SPACES = (Space.MEMORY, Space.MEMORY, Space.BUFFER) if DIES else (Space.MEMORY,)
ROUND_TRIP = 80 + 4 * PACKET // BEAT  # Cycles that do for a packet, even with no other in flight.
INTEGERS = [dtype for dtype in NUMPY_TYPES if dtype != DataType.FP32]


def random_length():
    edge = random.choice((8, BEAT, 2 * BEAT, PACKET, 2 * PACKET))
    return random.choice((edge + random.randint(-1, 1), random.randint(1, edge * 3 // 2)))


def random_copy(rig, pe=None, peer=None):
    operation, length = random.choice(COPIES), random_length()
    if pe is None:
        pe, peer = random.randrange(PES), random.randrange(PES)
    spaces, fields = [random.choice(SPACES), random.choice(SPACES)], {}
    if random.random() < 0.2:
        spaces[0], length = Space.IMMEDIATE, random.randint(1, 8)
        fields["immediate"] = random.getrandbits(64)
    if random.random() < 0.3 and spaces[operation == Operation.WRITE] == Space.MEMORY:
        dtype = random.choice(INTEGERS)
        ops = [ReduceOp.ADD] if dtype == DataType.INT64 else list(ReduceOp)[1:]
        fields |= {"reduce_dtype": dtype, "reduce_op": random.choice(ops)}
        length += -length % NUMPY_TYPES[dtype].itemsize
    local, remote = (
        Place(owner, space, 0) if space == Space.IMMEDIATE else rig.allocate(owner, length, space)
        for owner, space in zip((pe, peer), spaces, strict=True)
    )
    return rig.copy(operation, local, remote, length, **fields)


@cocotb.test()
@cocotb.parametrize((("stall", "direct"), [(0.0, False), (0.4, True)]))
async def random_copies_and_reduces(dut, stall, direct):
    rig = await Rig.start(dut, direct, stall=stall, jitter=40)
    expected = Counter()
    for _ in range(TRANSFERS):
        pe, peer = random.randrange(PES), random.randrange(PES)
        fields = random_copy(rig, pe, peer).fields
        if pe != peer and fields["operation"] == Operation.WRITE:
            expected[PacketKind.WRITE, number(pe), number(peer)] += fields["length"]
        elif pe != peer:
            expected[PacketKind.DATA, number(peer), number(pe)] += fields["length"]
    await rig.finish()
    for plane, port in (("request", REQUEST_SENT), ("response", RESPONSE_SENT)):
        assert any(link.overtakes for node in rig.nodes for link in node.links[plane].values())
        for node in rig.nodes:
            packets = [record for record in node.traces[port] if record.last]
            wanted = Counter()
            for packet in packets:
                link = packet.peer ^ node.number
                wanted[link if direct and link < CONFIG.links else 0] += packet.flits
            assert wanted == Counter({n: link.flits for n, link in node.links[plane].items()})
            assert all(packet.flits == 1 + -(-packet.bytes // BEAT) for packet in packets)
            kinds = {packet.kind for packet in packets if packet.bytes}
            assert kinds <= {PacketKind.WRITE if plane == "request" else PacketKind.DATA}
            bare = {packet.kind for packet in packets if not packet.bytes}
            assert bare <= {PacketKind.READ if plane == "request" else PacketKind.ACK}
            starts = [record for record in node.traces[port] if record.first]
            assert [(each.kind, each.peer, each.bytes, each.flits) for each in starts] == [
                (each.kind, each.peer, each.bytes, 2) for each in packets if each.bytes
            ]

    sent = Counter()
    for pe, node in enumerate(rig.nodes):
        for record in (*node.traces[REQUEST_SENT], *node.traces[RESPONSE_SENT]):
            assert record.peer != number(pe), "a packet for this PE went out on the link"
            sent[record.kind, number(pe), record.peer] += record.bytes * record.last
    assert +sent == expected


@cocotb.test()
@cocotb.parametrize(slow=PARTS)
async def queues_fill_behind_one_slow_part(dut, slow):
    rig = await Rig.start(dut, slow=slow, capacity=4)
    for _ in range(TRANSFERS // 3):
        random_copy(rig)
    await rig.finish(limit=TRANSFERS * (40 + 15 * PACKET // BEAT))


@cocotb.test()
async def alignments_at_a_page_edge(dut):
    rig = await Rig.start(dut)
    offsets = (0, -1, 1 - BEAT)
    for source, target, length in itertools.product(offsets, offsets, (1, 2, BEAT, BEAT + 1)):
        operation = random.choice(COPIES)
        ends = (source, target) if operation == Operation.WRITE else (target, source)
        local, remote = (rig.allocate(pe, length, page_offset=end) for pe, end in enumerate(ends))
        rig.copy(operation, local, remote, length)
    await rig.finish()


@cocotb.test()
async def no_byte_past_the_end_of_a_packet_reaches_the_link(dut):
    rig, sent, wanted = await Rig.start(dut), set(), set()

    def watch():
        for plane in PLANES:
            for link in (f"pe__{pe}__{plane}_tx__0" for pe in range(PES)):
                if dut[f"{link}__valid"].value:
                    sent.add(int(dut[f"{link}__flit"].value) & (1 << 8 * BEAT) - 1)

    rig.clock.each_cycle(watch)
    lengths = [1 << bit for bit in range(CONFIG.lane_bits)] + [3, BEAT - 1]
    for pe, operation, length in itertools.product((0, 1), COPIES, lengths):
        ends = rig.allocate(pe, length), rig.allocate(1 - pe, length)
        source = ends[operation == Operation.READ]
        rig.fill(source.plus(length), b"\xff" * BEAT)
        wanted.add(int.from_bytes(rig.read(source, length), "little"))
        rig.copy(operation, *ends, length)
    await rig.finish()
    assert wanted <= sent


@cocotb.test()
@cocotb.parametrize(direct=[False, True])
async def saturated_traffic_in_both_directions_drains(dut, direct):
    rig = await Rig.start(
        dut, direct, allowance=(1 << ALLOWANCE_BITS) - 1, capacity=1, memory_latency=25
    )
    length = 3 * PACKET
    for pe, peer, operation in itertools.product(range(PES), range(PES), COPIES):
        rig.copy(operation, rig.allocate(pe, length), rig.allocate(peer, length), length)
        for _ in range(3):
            rig.copy(operation, rig.allocate(pe, 4), rig.allocate(peer, 4), 4)
    await rig.finish()


@cocotb.test()
async def transfers_complete_out_of_order(dut):
    rig = await Rig.start(dut, jitter=60)
    issued = [
        rig.copy(Operation.WRITE, rig.allocate(0, 8), rig.allocate(1, 8), 8, client=0)
        for _ in range(12)
    ]
    await rig.finish()
    times = [each.completed_at for each in issued]
    assert times != sorted(times)


@cocotb.test()
async def a_long_transfer_borrows_through_the_bits_of_its_length(dut):
    rig, length = await Rig.start(dut), (1 << 14) + 1
    for client, operation in enumerate(COPIES):
        rig.copy(operation, rig.allocate(0, length), rig.allocate(1, length), length, client=client)
    await rig.finish(limit=ROUND_TRIP * 2 * length // PACKET)


@cocotb.test()
async def each_client_cuts_transfers_of_many_packets(dut):
    rig = await Rig.start(dut)
    lengths = [packets * PACKET + random.randrange(PACKET) for packets in range(2, 9)]
    for client, length in itertools.product(range(CLIENTS), lengths):
        ends = rig.allocate(0, length), rig.allocate(1, length)
        rig.copy(random.choice(COPIES), *ends, length, client=client)
    await rig.finish(limit=ROUND_TRIP * CLIENTS * sum(lengths) // PACKET)


@cocotb.test()
async def memory_is_read_in_whole_bursts(dut):
    rig, burst = await Rig.start(dut), min(16, CONFIG.buffer_beats // 4, CONFIG.packet_beats)
    ports, bursts = ((0, "source_memory"), (1, "serve_memory"), (1, "sink_read")), Counter()

    def count():
        for pe, port in ports:
            pin = f"pe__{number(pe)}__{port}__ar"
            bursts[port] += bool(dut[f"{pin}__valid"].value and dut[f"{pin}__ready"].value)

    rig.clock.each_cycle(count)
    add = {"reduce_op": ReduceOp.ADD, "reduce_dtype": DataType.INT32}
    for operation, fields in ((Operation.WRITE, add), (Operation.READ, {})):
        ends = (rig.allocate(pe, PACKET, page_offset=0) for pe in (0, 1))
        rig.copy(operation, *ends, PACKET, **fields)
    await rig.finish()
    assert bursts == {port: CONFIG.packet_beats // burst for _, port in ports}


@cocotb.test()
async def an_idle_reader_changes_space_at_no_cost(dut):
    rig = await Rig.start(dut)

    async def cycles(pe, space, length):
        source = rig.allocate(pe, length, space, page_offset=0)
        target = rig.allocate(1 - pe, length, page_offset=0)
        issued = rig.copy(Operation.WRITE, source, target, length, client=0)
        await rig.finish()
        return issued.completed_at - issued.accepted_at

    for pe in (0, 1):
        times = set()
        for space, beats in itertools.product(sorted(set(SPACES)), (1, 2, 3)):
            await cycles(pe, space, beats * BEAT)
            times.add(await cycles(pe, Space.MEMORY, 8))
        assert len(times) == 1, times


@cocotb.test()
async def fetch_and_add_from_every_pe_gives_each_value_once(dut):
    rig = await Rig.start(dut, stall=0.2, jitter=10)
    counter, first, count = rig.allocate(0, 8, page_offset=-3), 0xFFFF_FFF8, 6 * PES
    rig.fill(counter, first.to_bytes(8, "little"))
    add_one = {"immediate": 1, "reduce_op": ReduceOp.ADD, "reduce_dtype": DataType.INT64}
    issued = [
        rig.issue(Operation.WRITE, Place(n % PES, Space.IMMEDIATE, 0), counter, 8, **add_one)
        for n in range(count)
    ]
    rig.expect(counter, (first + count).to_bytes(8, "little"))
    await rig.finish()
    assert sorted(each.completion.value for each in issued) == list(range(first, first + count))


@cocotb.test()
async def adds_to_one_word_are_atomic_at_any_address(dut):
    rig = await Rig.start(dut)
    add = {"reduce_op": ReduceOp.ADD, "reduce_dtype": DataType.UINT8}
    for pe in list(range(PES)) * 6:
        word, terms = rig.allocate(pe, 1), random.choices(range(1, 256), k=3)
        rig.expect(word, bytes([(rig.read(word, 1)[0] + sum(terms)) % 256]))
        for term in terms:
            source = Place(pe, Space.IMMEDIATE, 0)
            rig.issue(Operation.WRITE, source, word, 1, client=0, immediate=term, **add)
    await rig.finish()


@cocotb.test()
async def overlapping_reduces_lose_nothing(dut):
    rig = await Rig.start(dut, jitter=10)
    elements = PACKET // 2
    total, sums = rig.allocate(0, 4 * elements), np.zeros(elements, np.float32)
    rig.fill(total, sums.tobytes())
    add = {"reduce_op": ReduceOp.ADD, "reduce_dtype": DataType.FP32}
    for turn in range(8):
        start = random.randrange(elements)
        terms = np.array(random.choices(range(99), k=random.randint(1, elements - start)), "f4")
        source, target = rig.allocate(turn % PES, terms.nbytes), total.plus(4 * start)
        rig.fill(source, terms.tobytes())
        sums[start : start + len(terms)] += terms
        if turn < 5:
            rig.issue(Operation.WRITE, source, target, terms.nbytes, **add)
        else:
            rig.issue(Operation.READ, target, source, terms.nbytes, **add)
    rig.expect(total, sums.tobytes())
    await rig.finish()


@cocotb.test()
@cocotb.parametrize(length=[4, 8])
async def one_compare_and_swap_wins(dut, length):
    rig = await Rig.start(dut, jitter=10)
    lock = rig.allocate(1, length, page_offset=-length)
    free = int.from_bytes(rig.read(lock, length), "little")

    def swap(pe, compare, new):
        local = Place(pe, Space.IMMEDIATE, 0)
        return rig.issue(
            Operation.COMPARE_SWAP, local, lock, length, compare=compare, immediate=new
        )

    misses = [swap(0, free ^ 1 << bit, 0) for bit in (0, 8 * length - 1)]
    await rig.finish()
    assert [(each.completion.status, each.completion.value) for each in misses] == [(0, free)] * 2

    ignored = 0xBAD << 32 if length == 4 else 0
    rivals = {new: swap(new % PES, free | ignored, new) for new in range(1, 7)}
    await rig.clock.until(lambda: all(each.completion for each in rivals.values()), 2000)
    (winner,) = (new for new, each in rivals.items() if each.completion.value == free)
    assert all(each.completion.value == winner for new, each in rivals.items() if new != winner)
    rig.expect(lock, winner.to_bytes(length, "little"))
    await rig.finish()


@cocotb.test()
async def a_register_write_completes_once_it_is_accepted(dut):
    rig = await Rig.start(dut)
    writes = [
        {
            "file": random.choice(list(RegisterFile)),
            "value": random.getrandbits(64),
            **{name: random.getrandbits(16) for name in ("index", "cke", "mask")},
            "die": n >> 1 & 1,
            "source_die": random.getrandbits(1),
        }
        for n in range(12)
    ]
    sinks = rig.nodes[1].register_writes
    for sink in sinks:
        sink.stall = 1.0
    issued = [
        rig.nodes[n % 2]
        .clients[0]
        .issue(
            operation=Operation.REGISTER,
            peer=number(1),
            length=random.getrandbits(29),
            local_guard=2,
            **{f"register_{name}": value for name, value in write.items()},
        )
        for n, write in enumerate(writes)
    ]
    await rig.clock.cycles(60)
    sent = list(zip(issued, writes, strict=True))
    assert not any(each.completion for each, write in sent if write["die"] < DIES)
    for sink in sinks:
        sink.stall = 0.3
    await rig.finish()
    for each, write in sent:
        assert each.completion.status == (Status.OK if write["die"] < DIES else Status.UNSUPPORTED)
    for die, sink in enumerate(sinks):
        assert sorted(sink.items) == sorted(
            Codec(RemoteRegisterWrite).pack(
                source=number(n % 2),
                id=each.completion.id,
                **{f"write_{name}": value for name, value in write.items()},
            )
            for n, (each, write) in enumerate(sent)
            if write["die"] == die
        )


@cocotb.test()
async def no_clock_runs_while_a_response_is_awaited(dut):
    rig = await Rig.start(dut, latency=100)
    issued = rig.copy(Operation.READ, rig.allocate(0, 8), rig.allocate(1, 8), 8)
    await rig.clock.cycles(20)
    assert issued.accepted_at and not issued.completion and not dut.any_busy.value
    reduce_clocks = []
    rig.clock.each_cycle(
        lambda: reduce_clocks.append(dut.reduce0_busy.value | dut.reduce1_busy.value)
    )
    await rig.finish()
    assert not any(reduce_clocks)


@cocotb.test()
async def reset_in_mid_traffic_leaves_nothing_behind(dut):
    rig = await Rig.start(dut, stall=0.2, jitter=10)
    for _ in range(2):
        issued = [random_copy(rig) for _ in range(30)]
        await rig.clock.cycles(random.randint(30, 70))
        assert not all(each.completion for each in issued)
        await rig.clock.reset()
        rig.forget()
    for _ in range(TRANSFERS // 4):
        random_copy(rig)
    await rig.finish()


@cocotb.test()
async def short_packets_queue_up_behind_a_slow_memory(dut):
    rig = await Rig.start(dut, memory_latency=150)
    for target in (0, 1):
        for count in range(4 * CONFIG.queue_depth + 16):
            source, place = Place(count % 2, Space.IMMEDIATE, 0), rig.allocate(target, 8)
            rig.copy(Operation.WRITE, source, place, 8, immediate=random.getrandbits(64))
        await rig.finish(limit=5000)
