"""Each bit of an address, a token, a length or a limit is tried at 0 and at 1."""

import random
from collections import Counter
from itertools import product

import cocotb

from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.packet import Header, PacketKind
from ascend_hdl.formats.transfer import (
    ADDRESS_BITS,
    DIE_ADDRESS_BIT,
    MAX_TRANSFER_BYTES,
    DataType,
    Guard,
    Operation,
    ReduceOp,
    Space,
    Status,
)
from ascend_hdl.formats.transport import (
    ACCESS_ISSUED,
    ALLOWANCE_BITS,
    HEAP_WINDOW,
    REQUEST_SENT,
    AccessKind,
)
from ascend_hdl.lib.interfaces import Link

from .network import PLANES
from .rig import BEAT, CONFIG, COPIES, PACKET, PAGE, Place, Rig, grant, guarded, number

SIDES = ("local", "remote")
HEADER, FLIT = Codec(Header), Codec(Link(BEAT).flit)


def patterns(bits, pairs=2):
    """Random values, each with its complement."""
    values = [random.getrandbits(bits) for _ in range(pairs)]
    return [each for value in values for each in (value, value ^ (1 << bits) - 1)]


def places(pe, pairs=2):
    """They leave a page free at each end of the address space."""
    highest = (1 << ADDRESS_BITS) - PAGE
    return [Place(pe, Space.MEMORY, min(max(each, PAGE), highest)) for each in patterns(48, pairs)]


def prefixed(prefix, fields):
    return {f"{prefix}_{name}": value for name, value in fields.items()}


def immediate(pe):
    return Place(pe, Space.IMMEDIATE, 0)


@cocotb.test()
@cocotb.parametrize(side=SIDES)
async def every_bit_of_a_region_and_its_token_counts(dut, side):
    rig = await Rig.start(dut)
    owner, denied = SIDES.index(side), Status[f"{side.upper()}_DENIED"]
    other = rig.allocate(1 - owner, BEAT)
    rig.fill(other, bytes(BEAT))  # As the regions are, so that the order does not matter.

    def ends(place):
        return (other, place) if owner else (place, other)

    for index in range(min(CONFIG.regions, 4)):
        for region, key, size in zip(places(owner), patterns(52), patterns(4), strict=True):
            size, token = size + 1, {"token_value": key % (1 << 32), "token_id": key >> 32}
            await grant(rig, index, region, size, **token)
            guard = guarded(side, Guard.TOKEN, **token)
            rig.copy(Operation.WRITE, *ends(region), size, **guard)
            for offset in (-1, 1):
                rig.refuse(denied, Operation.WRITE, *ends(region.plus(offset)), size, **guard)
            await rig.finish()
    for bit in range(52):
        wrong = key ^ 1 << bit
        guard = guarded(side, Guard.TOKEN, token_value=wrong % (1 << 32), token_id=wrong >> 32)
        rig.refuse(denied, Operation.WRITE, *ends(region), size, **guard)
    await rig.finish()


@cocotb.test()
async def every_high_bit_of_a_length_counts(dut):
    """Without that bit, each of these transfers would be allowed, or be empty."""
    rig = await Rig.start(dut)
    local, remote = (Place(pe, Space.MEMORY, 1 << 32) for pe in (0, 1))
    highs = [1 << bit for bit in range(4, (MAX_TRANSFER_BYTES - 1).bit_length())]
    for low in (0, 4, PACKET, PACKET + 4):
        await grant(rig, 0, local, low)
        for high in (each for each in highs if each > low):
            guard = guarded("local", Guard.BOUNDS)
            rig.refuse(
                Status.LOCAL_DENIED, random.choice(COPIES), local, remote, high + low, **guard
            )
        await rig.finish(limit=len(highs) * (100 + 40 * CONFIG.packet_beats))
    for high, low in product(highs, (4, 8)):
        rig.refuse(Status.UNSUPPORTED, Operation.COMPARE_SWAP, local, remote, high + low)
        rig.refuse(Status.UNSUPPORTED, Operation.WRITE, immediate(0), remote, high + low)
    await rig.finish()


@cocotb.test()
@cocotb.parametrize(direct=[False, True])
async def every_bit_of_an_allowance_counts(dut, direct):
    most = min(4, CONFIG.tags - 1)
    rig = await Rig.start(dut, latency=40 + 2 * most * CONFIG.packet_beats)
    local, remote = (Place(pe, Space.MEMORY, 1 << 32) for pe in (0, 1))
    sent = rig.nodes[0].traces[REQUEST_SENT]
    for bit, operation in product(range(CONFIG.lane_bits, ALLOWANCE_BITS), COPIES):
        await rig.set_links(direct, direct << bit, (not direct) << bit, 0)
        sent.clear()
        rig.copy(operation, local, remote, most * PACKET + BEAT + 1)
        await rig.clock.cycles(40 + 2 * most * CONFIG.packet_beats)
        packets = sum(record.last for record in sent)
        assert min(packets, most) == min(max((1 << bit) // PACKET, 1), most), (bit, operation)
        await rig.set_links(direct, *[(1 << ALLOWANCE_BITS) - 1] * 3)
        await rig.finish(limit=3000 + 60 * CONFIG.packet_beats)


@cocotb.test()
async def a_packet_takes_as_much_of_an_allowance_as_it_has_whole_beats(dut):
    rig = await Rig.start(dut, latency=100)
    local, remote = (Place(pe, Space.MEMORY, 1 << 32) for pe in (0, 1))
    sent = rig.nodes[0].traces[REQUEST_SENT]
    for beats, spare in product(range(1, CONFIG.packet_beats), (0, 1)):
        await rig.set_links(False, *[(2 * beats + spare) * BEAT] * 3)
        sent.clear()
        for _ in range(4):
            rig.copy(Operation.READ, local, remote, beats * BEAT + 1)
        await rig.clock.cycles(80)
        assert len(sent) == 2 + spare, (beats, spare)
        await rig.finish(limit=1000)


@cocotb.test()
async def adds_wait_for_the_same_byte_and_not_for_the_next(dut):
    latency, count = 30, 4
    rig = await Rig.start(dut, memory_latency=latency)
    add = {"reduce_op": ReduceOp.ADD, "reduce_dtype": DataType.UINT8, "immediate": 1, "client": 0}
    for pe in (0, 1):
        for word, step in product(places(pe), (0, 1, -1)):
            targets = [word.plus(step * n) for n in range(count)]
            for target in set(targets):
                rig.expect(target, bytes([rig.read(target, 1)[0] + targets.count(target)]))
            issued = [rig.issue(Operation.WRITE, immediate(pe), each, 1, **add) for each in targets]
            await rig.finish(limit=1000)
            spread = issued[-1].completed_at - issued[0].completed_at
            assert (spread > latency) == (step == 0), (word, step)
            # So that each of the writer's ranges has each part in turn.
            rig.copy(Operation.WRITE, immediate(pe), rig.allocate(pe, 1), 1, immediate=7)
            await rig.finish()


@cocotb.test()
@cocotb.parametrize(length=[4, 8])
async def a_swap_compares_every_bit(dut, length):
    rig, bits = await Rig.start(dut, memory_latency=2), 8 * length
    lock = rig.allocate(1, length, page_offset=0)

    def swap(compare, new):
        fields = {"compare": compare, "immediate": new}
        return rig.issue(Operation.COMPARE_SWAP, immediate(0), lock, length, **fields)

    for value in patterns(bits):
        rig.fill(lock, value.to_bytes(length, "little"))
        swap(value, value + 1 >> 1)
        rig.expect(lock, (value + 1 >> 1).to_bytes(length, "little"))
        await rig.finish()
    held = int.from_bytes(rig.read(lock, length), "little")
    for bit in range(bits):
        swap(held ^ 1 << bit, held ^ 1)
    await rig.finish()


@cocotb.test()
async def a_window_has_as_many_pes_as_it_says_at_any_stride(dut):
    rig = await Rig.start(dut, memory_latency=2)
    node, counts = rig.nodes[0], [1 << bit for bit in range(7)] + [n or 3 for n in patterns(6)]
    shapes = zip(random.sample(range(41), 41), counts * 4, patterns(46, 21), strict=False)
    for stride_log2, pes, base in shapes:
        await node.command(HEAP_WINDOW, base=base, stride_log2=stride_log2, pes=pes)
        for peer, last in product({pes - 1, pes} - {64}, (0, 1)):
            node.traces[REQUEST_SENT].clear()
            address = base + (peer + last << stride_log2) - last
            node.bridge.issue(kind=AccessKind.LOAD, inline=1, address=address, length=1)
            await rig.finish()
            assert node.traces[ACCESS_ISSUED][-1].peer == peer
            leaves = peer < pes and peer != number(0)
            assert [record.peer for record in node.traces[REQUEST_SENT]] == [peer] * leaves


@cocotb.test()
@cocotb.parametrize(side=SIDES)
async def the_first_of_overlapping_xn_regions_counts(dut, side):
    rig, owner = await Rig.start(dut), SIDES.index(side)
    size = 8 * PAGE
    for valid in list(product((0, 1), repeat=4))[1:] * 2:
        middle = Place(owner, Space.MEMORY, random.randrange(size, (1 << ADDRESS_BITS) - size))
        offsets = [PAGE * index + random.randrange(PAGE - 8) for index in range(4)]
        dies = [random.getrandbits(1) for _ in offsets]
        for index, (offset, die) in enumerate(zip(offsets, dies, strict=True)):
            kind = {"space": Space.XN, "die": die, "valid": valid[index]}
            await grant(rig, index, middle.plus(-offset), size, **kind)
        first = valid.index(1)
        registers = Place(owner, Space.XN, dies[first] << DIE_ADDRESS_BIT | offsets[first])
        other = rig.allocate(1 - owner, 8)
        operation, ends = (
            (COPIES[0], (other, registers)) if owner else (COPIES[1], (registers, other))
        )
        rig.copy(operation, *ends, 8, **middle.endpoint(side))
        await rig.finish()


@cocotb.test()
async def a_header_has_its_fields_and_no_other_bit(dut):
    """Some fields, such as a response's source, matter to no receiver of ours."""
    rig, wanted, seen = await Rig.start(dut), Counter(), Counter()
    in_payload, untagged = set(), HEADER.pack(tag=CONFIG.tags - 1)

    def watch():
        for link in (f"pe__{pe}__{plane}_tx__0" for pe in (0, 1) for plane in PLANES):
            if dut[f"{link}__valid"].value:
                flit = FLIT.unpack(int(dut[f"{link}__flit"].value))
                seen[flit.data if link in in_payload else flit.data & ~untagged] += 1
                (in_payload.discard if flit.last else in_payload.add)(link)

    rig.clock.each_cycle(watch)
    for pe, operation, length in product((0, 1), COPIES, (1, 3, 8)):
        for remote, key, compare in zip(places(1 - pe), patterns(52), patterns(64), strict=True):
            value, dtype = random.getrandbits(8 * length), random.randrange(16)
            rig.fill(remote, value.to_bytes(length, "little"))
            token = {"token_value": key % (1 << 32), "token_id": key >> 32}
            fields = {"immediate": value, "compare": compare, "reduce_dtype": dtype}
            rig.copy(operation, immediate(pe), remote, length, **fields | prefixed("remote", token))
            access = prefixed("target", token | {"address": remote.address})
            body = prefixed("body_access", access | {"compare": compare, "reduce_dtype": dtype})
            way = {"source": number(pe), "destination": number(1 - pe)}
            back = {"source": number(1 - pe), "destination": number(pe)}
            answer = {"kind": PacketKind.DATA, "length": length}
            answer = {"kind": PacketKind.ACK} if operation == Operation.WRITE else answer
            request = HEADER.pack(kind=operation, length=length, **way | body)
            wanted.update([request, value, HEADER.pack(**back | answer)])
    await rig.finish()
    assert seen == wanted
