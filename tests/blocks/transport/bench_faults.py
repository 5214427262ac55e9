"""Transfers that have to fail, and the region table."""

import itertools
import random

import cocotb

from ascend_hdl.formats.transfer import (
    ADDRESS_BITS,
    DIE_ADDRESS_BIT,
    MAX_TRANSFER_BYTES,
    PE_BITS,
    DataType,
    Guard,
    Operation,
    ReduceOp,
    Space,
    Status,
)

from .rig import (
    BEAT,
    CONFIG,
    COPIES,
    DIES,
    NUMPY_TYPES,
    PACKET,
    PAGE,
    PES,
    WINDOW_BITS,
    Place,
    Rig,
    grant,
    guarded,
    reduced,
)

ADD = {"reduce_op": ReduceOp.ADD, "reduce_dtype": DataType.INT32}
IMMEDIATE = Place(0, Space.IMMEDIATE, 0)


@cocotb.test()
@cocotb.parametrize(side=["local", "remote"])
async def guards_check_bounds_and_tokens_to_the_byte(dut, side):
    rig = await Rig.start(dut, stall=0.2)
    owner, size, index = int(side == "remote"), 20, CONFIG.regions - 1
    region, denied = rig.allocate(owner, size), Status[f"{side.upper()}_DENIED"]
    await grant(rig, index, region, size)
    await grant(rig, 0, rig.allocate(owner, size), size, token_value=7)

    def ends(offset, length):
        other = rig.allocate(1 - owner, length)
        pair = (other, region.plus(offset)) if owner else (region.plus(offset), other)
        return *pair, length

    for operation in COPIES:
        for guard, (offset, length) in itertools.product(
            (Guard.BOUNDS, Guard.TOKEN), ((-1, 2), (1, size), (size, 1))
        ):
            rig.refuse(denied, operation, *ends(offset, length), **guarded(side, guard))
        for wrong in ({"token_value": 7}, {"token_id": 0x2BCDE}):
            rig.refuse(denied, operation, *ends(0, 4), **guarded(side, Guard.TOKEN, **wrong))
        rig.refuse(denied, operation, *ends(-1, 4), **guarded(side, Guard.TOKEN), **ADD)
        rig.copy(operation, *ends(0, 9), **guarded(side, Guard.TOKEN))
        rig.copy(operation, *ends(9, size - 9), **guarded(side, Guard.BOUNDS, token_id=1))
        await rig.finish()

    await grant(rig, index, region, size, valid=0)
    await grant(rig, CONFIG.regions, region, size)  # There is no such entry.
    rig.refuse(denied, Operation.WRITE, *ends(0, 1), **guarded(side, Guard.BOUNDS))
    await rig.finish()


@cocotb.test()
async def each_entry_checks_random_tokens_and_addresses(dut):
    rig = await Rig.start(dut)
    for owner, index in itertools.product(range(PES), range(min(CONFIG.regions, 8))):
        size = random.randint(1, 24)
        region = rig.allocate(owner, size)
        token = {"token_value": random.getrandbits(32), "token_id": random.getrandbits(20)}
        await grant(rig, index, region, size, **token)
        name, bits = random.choice((("token_value", 32), ("token_id", 20)))
        wrong = token | {name: token[name] ^ 1 << random.randrange(bits)}
        far = region._replace(address=region.address ^ 1 << random.randrange(ADDRESS_BITS))
        tries = [(region, wrong), (region.plus(-1), token), (region.plus(1), token), (far, token)]
        for side, operation in (("local", Operation.WRITE), ("remote", Operation.READ)):
            order = 1 if side == "local" else -1
            ends = (region, rig.allocate(random.randrange(PES), size))[::order]
            rig.copy(operation, *ends, size, **guarded(side, Guard.TOKEN, **token))
            for place, key in tries:
                ends = (place, rig.allocate(random.randrange(PES), size))[::order]
                denied = Status[f"{side.upper()}_DENIED"]
                rig.refuse(denied, operation, *ends, size, **guarded(side, Guard.TOKEN, **key))
    await rig.finish()


@cocotb.test()
async def a_transfer_that_leaves_its_region_writes_only_the_packets_inside(dut):
    rig = await Rig.start(dut, jitter=30)
    source, target = rig.allocate(0, 3 * PACKET), rig.allocate(1, 3 * PACKET)
    await grant(rig, 0, target, 2 * PACKET - 1)
    guard = guarded("remote", Guard.TOKEN)
    rig.refuse(Status.REMOTE_DENIED, Operation.WRITE, source, target, 3 * PACKET, **guard)
    rig.expect(target, rig.read(source, PACKET))
    await rig.finish()


@cocotb.test()
@cocotb.parametrize(operation=COPIES)
async def the_longest_transfer_stops_soon_after_its_first_fault(dut, operation):
    rig = await Rig.start(dut)
    for side in ("local", "remote"):
        ends = Place(0, Space.MEMORY, 1 << 32), Place(1, Space.MEMORY, 1 << 32)
        status, guard = Status[f"{side.upper()}_DENIED"], guarded(side, Guard.BOUNDS)
        rig.refuse(status, operation, *ends, MAX_TRANSFER_BYTES, client=0, **guard)
    length = 2 * PACKET + 1  # The next transfer is not cut short.
    rig.copy(operation, rig.allocate(0, length), rig.allocate(1, length), length, client=0)
    await rig.finish(limit=300 + 30 * CONFIG.packet_beats)


@cocotb.test()
@cocotb.parametrize(peer=[0, 1])
async def a_bus_error_names_its_side(dut, peer):
    rig = await Rig.start(dut, stall=0.2, jitter=10)
    length = 2 * BEAT
    for operation, side, fields, hole in itertools.product(
        COPIES, ("local", "remote"), ({}, ADD), (-BEAT, 0)
    ):
        ends = {
            name: rig.allocate(pe, length, page_offset=-BEAT)
            for name, pe in (("local", 0), ("remote", peer))
        }
        rig.unmap(ends[side].plus(BEAT + hole), BEAT)
        source, target = ("local", "remote")[:: 1 if operation == Operation.WRITE else -1]
        # The other beat lands if it is a packet of its own, or a burst that memory takes.
        if PACKET == BEAT or (side == target and not fields):
            old, new = (rig.read(ends[end].plus(-hole), BEAT) for end in (target, source))
            op = fields.get("reduce_op", ReduceOp.NONE)
            rig.expect(ends[target].plus(-hole), reduced(old, new, op, DataType.INT32))
        rig.refuse(Status[f"{side.upper()}_UNMAPPED"], operation, *ends.values(), length, **fields)
        rig.copy(operation, rig.allocate(0, 12), rig.allocate(peer, 12), 12, **fields)

    nowhere = rig.allocate(peer, BEAT, page_offset=0)
    rig.unmap(nowhere, BEAT)
    for operation in (Operation.READ, Operation.COMPARE_SWAP):
        rig.refuse(Status.REMOTE_UNMAPPED, operation, IMMEDIATE, nowhere, 8)
    await rig.finish()


@cocotb.test()
async def a_bus_error_in_any_beat_of_a_misaligned_source_spoils_its_packet(dut):
    """The first beat of such a source gives no flit of its own."""
    rig = await Rig.start(dut)
    length = min(PACKET, 3 * BEAT)
    for operation, pe, peer, hole in itertools.product(
        COPIES, (0, 1), (0, 1), range(0, length + BEAT, BEAT)
    ):
        is_write = operation == Operation.WRITE
        source = rig.allocate(pe if is_write else peer, length, page_offset=5)
        target = rig.allocate(peer if is_write else pe, length, page_offset=0)
        rig.unmap(source.plus(hole - 5), BEAT)
        if is_write:
            rig.refuse(Status.LOCAL_UNMAPPED, operation, source, target, length)
        else:
            rig.refuse(Status.REMOTE_UNMAPPED, operation, target, source, length)
    await rig.finish()


@cocotb.test()
async def a_refused_reduce_does_not_read_its_target(dut):
    """The memory model makes a page when it is first read."""
    rig = await Rig.start(dut)
    for operation in COPIES:
        local, remote = (Place(pe, Space.MEMORY, 1 << 32) for pe in (0, 1))
        for side in ("local", "remote"):
            denied = Status[f"{side.upper()}_DENIED"]
            rig.refuse(denied, operation, local, remote, 4, **guarded(side, Guard.BOUNDS), **ADD)
        rig.refuse(Status.REMOTE_UNMAPPED, operation, local, remote._replace(pe=PES), 4, **ADD)
        target = remote if operation == Operation.WRITE else local
        await rig.finish()
        assert not rig.nodes[target.pe].spaces[Space.MEMORY].pages
        rig.forget()


@cocotb.test()
async def good_packets_do_not_hide_a_bus_error_in_another(dut):
    rig = await Rig.start(dut)
    length = 3 * PACKET
    for operation, side, packet in itertools.product(COPIES, ("local", "remote"), range(3)):
        local, remote = (rig.allocate(pe, length, page_offset=0) for pe in (0, 1))
        rig.fill(remote, rig.read(local, length))  # So it does not matter which packets land.
        rig.unmap((local if side == "local" else remote).plus(packet * PACKET), PACKET)
        rig.refuse(Status[f"{side.upper()}_UNMAPPED"], operation, local, remote, length)
    await rig.finish()


@cocotb.test()
async def a_transfer_cut_short_by_a_bus_error_waits_for_its_packets(dut):
    """The piece that ends it overtakes those in flight, whose number varies with the link."""
    rig = await Rig.start(dut, jitter=20)
    for pe in (0, 1):
        local, remote = (Place(each, Space.MEMORY, 1 << 32) for each in (pe, 1 - pe))
        rig.unmap(remote, MAX_TRANSFER_BYTES)
        for operation in COPIES * 3:
            rig.refuse(Status.REMOTE_UNMAPPED, operation, local, remote, MAX_TRANSFER_BYTES)
        await rig.finish(limit=2000 + 200 * CONFIG.packet_beats)
        rig.nodes[remote.pe].spaces[Space.MEMORY].holes.clear()


@cocotb.test()
async def the_bytes_beside_a_hole_can_be_copied(dut):
    rig = await Rig.start(dut)
    for operation, (source_offset, target_offset) in itertools.product(COPIES, ((0, -7), (-7, 0))):
        ends = [
            rig.allocate(pe, 7, page_offset=offset)
            for pe, offset in enumerate((source_offset, target_offset))
        ]
        for end in ends:
            edge = end.address % PAGE
            rig.unmap(end.plus(7 if edge else -BEAT), BEAT)
        rig.copy(operation, *ends, 7)
    await rig.finish()


@cocotb.test()
async def malformed_transfers_change_nothing(dut):
    rig = await Rig.start(dut)
    local, remote = (rig.allocate(pe, 2 * PACKET, page_offset=0) for pe in (0, 1))
    buffer = Place(1, Space.BUFFER, 0)

    def refuse(*transfer, **fields):
        rig.refuse(Status.UNSUPPORTED, *transfer, **fields)

    for offset, length in ((2, 4), (4, 8), (0, 2), (0, 16), (0, PACKET + 4)):
        refuse(Operation.COMPARE_SWAP, local, remote.plus(offset), length)
    refuse(Operation.COMPARE_SWAP, local, remote, 4, **ADD)
    refuse(Operation.COMPARE_SWAP, local, buffer, 4)
    refuse(Operation.WRITE, local, buffer, 4, **ADD)
    refuse(Operation.READ, buffer._replace(pe=0), remote, 4, **ADD)
    refuse(Operation.READ, IMMEDIATE, remote, 4, **ADD)
    for dtype in (DataType.FP16, DataType.BF16, DataType.BF16_SATURATING):
        refuse(Operation.WRITE, local, remote, 3, **ADD | {"reduce_dtype": dtype})
    for operation in COPIES:
        refuse(operation, local, remote, 0)
        for dtype, element in NUMPY_TYPES.items():
            for length in {element.itemsize // 2, element.itemsize - 1} - {0}:
                refuse(operation, local, remote, length, **ADD | {"reduce_dtype": dtype})
        refuse(operation, local, IMMEDIATE, 4)
        refuse(operation, local, remote, PACKET + 2, **ADD)
        refuse(operation, local, remote, 8, reduce_op=ReduceOp.MAX, reduce_dtype=DataType.INT64)
        refuse(operation, local, remote, 8, reduce_op=ReduceOp.ADD, reduce_dtype=15)
        for length in (9, PACKET + 4):
            refuse(operation, IMMEDIATE, remote, length)
        for absent in (buffer.plus(die << DIE_ADDRESS_BIT) for die in range(DIES, 2)):
            refuse(operation, local, absent, 4)
            refuse(operation, absent._replace(pe=0), remote, 4)
    await rig.finish()


@cocotb.test()
async def a_peer_with_no_port_is_unmapped(dut):
    rig = await Rig.start(dut)
    local = rig.allocate(1, PACKET + 8, page_offset=0)
    for peer, operation in itertools.product((PES, 63), Operation):
        length = 8 if operation == Operation.COMPARE_SWAP else PACKET + 8
        rig.refuse(Status.REMOTE_UNMAPPED, operation, local, local._replace(pe=peer), length)
    for bit, operation in itertools.product(range(2, PE_BITS), COPIES):  # Near its own number.
        rig.refuse(Status.REMOTE_UNMAPPED, operation, local, local._replace(pe=1 << bit), 8)
        rig.refuse(Status.REMOTE_UNMAPPED, operation, local, local._replace(pe=1 << bit | 1), 8)
    await rig.finish()


@cocotb.test()
@cocotb.parametrize(side=["local", "remote"])
async def an_xn_region_reaches_the_window(dut, side):
    rig = await Rig.start(dut, stall=0.2)
    owner = int(side == "remote")
    size = 1 << WINDOW_BITS
    bases = [Place(owner, Space.MEMORY, random.getrandbits(ADDRESS_BITS - 1)) for _ in range(4)]
    dies = [0, 1, 1, 0] if owner else [1, 0, 0, 1]
    for index, (base, die) in enumerate(zip(bases, dies, strict=True)):
        await grant(rig, index, base, size, space=Space.XN, die=die)

    for (base, die), operation, guard in itertools.product(
        zip(bases, dies, strict=True), COPIES, Guard
    ):
        other, fields = rig.allocate(1 - owner, 40), guarded(side, guard)
        if die < DIES:
            registers = rig.allocate(owner, 40, Space.XN, die=die)
            fields |= base.plus(registers.address % size).endpoint(side)
            rig.copy(
                operation, *((other, registers) if owner else (registers, other)), 40, **fields
            )
        else:
            ends = (other, base) if owner else (base, other)
            rig.refuse(Status.UNSUPPORTED, operation, *ends, 40, **fields)
    await rig.finish()
