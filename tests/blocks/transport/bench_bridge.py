"""The load/store bridge, in front of the transport."""

import random

import cocotb
import numpy as np

from ascend_hdl.formats.transfer import (
    ADDRESS_BITS,
    FLOW_BITS,
    PE_BITS,
    DataType,
    ReduceOp,
    Space,
    Status,
)
from ascend_hdl.formats.transport import (
    ACCESS_DONE,
    ACCESS_ISSUED,
    HEAP_WINDOW,
    AccessKind,
)

from .rig import BEAT, NUMPY_TYPES, PACKET, PES, Place, Rig, number, reduced

BASE, STRIDE_LOG2 = 0x1000_4000_0040, 30
STRIDE = 1 << STRIDE_LOG2


async def start_with_window(dut, **options):
    rig = await Rig.start(dut, **options)
    for node in rig.nodes:
        await node.command(HEAP_WINDOW, base=BASE, stride_log2=STRIDE_LOG2, pes=PES)
    return rig


def store_byte(rig, pe, address, value):
    fields = {"kind": AccessKind.STORE, "inline": 1, "length": 1, "immediate": value}
    return rig.nodes[pe].bridge.issue(address=address, core_address=0x123, **fields)


@cocotb.test()
async def an_address_selects_its_owner(dut):
    rig = await start_with_window(dut)
    owners = {
        BASE - 1: number(1),
        BASE: 0,
        BASE + STRIDE - 1: 0,
        BASE + STRIDE: 1,
        BASE + PES * STRIDE - 1: PES - 1,
        BASE + PES * STRIDE: None,
        BASE + 64 * STRIDE - 1: None,
        BASE + 64 * STRIDE: number(1),
    }
    issued = {}
    for value, (address, owner) in enumerate(list(owners.items()) * 4):
        issued[value] = address, store_byte(rig, 1, address, 1 + value % len(owners))
        if owner is not None:
            rig.expect(
                Place(number(owner), Space.MEMORY, address), bytes([1 + value % len(owners)])
            )
    await rig.finish()
    for address, access in issued.values():
        absent = owners[address] is None
        assert access.completion.status == (Status.REMOTE_UNMAPPED if absent else Status.OK)

    traces = rig.nodes[1].traces
    assert [record.address for record in traces[ACCESS_ISSUED]] == list(owners) * 4
    assert all(owners[each.address] in (None, each.peer) for each in traces[ACCESS_ISSUED])
    assert sorted((each.cycle, each.id, each.status) for each in traces[ACCESS_DONE]) == sorted(
        (each.completed_at, each.completion.id, each.completion.status)
        for _, each in issued.values()
    )


@cocotb.test()
async def the_window_can_lie_anywhere(dut):
    rig = await Rig.start(dut)
    node, expected = rig.nodes[0], []
    for _ in range(12):
        base, stride_log2 = random.getrandbits(47), random.randrange(8, 40)
        pes = random.randint(PES, 64)
        await node.command(HEAP_WINDOW, base=base, stride_log2=stride_log2, pes=pes)
        for stride in (*range(PES), random.randrange(64), 64 << random.randrange(41 - stride_log2)):
            address = base + (stride << stride_log2) + random.getrandbits(stride_log2)
            peer = stride if stride < 64 else number(0)
            length, content = random.randint(1, 8), 0
            if peer < PES:
                heap = Place(number(peer), Space.MEMORY, address)
                if not any(rig.read(heap, 8)):
                    rig.fill(heap, random.randbytes(8))
                content = int.from_bytes(rig.read(heap, length), "little")
            load = {"kind": AccessKind.LOAD, "inline": 1, "address": address, "length": length}
            load["core_address"] = random.getrandbits(48)
            access = node.bridge.issue(**load, immediate=rig.noise(64), compare=rig.noise(64))
            status = Status.OK if peer < PES else Status.REMOTE_UNMAPPED
            expected.append((access, load | {"peer": peer}, status, content))
        await rig.finish()
    for record, (access, fields, *outcome) in zip(
        node.traces[ACCESS_ISSUED], expected, strict=True
    ):
        assert vars(record).items() >= (fields | {"id": access.completion.id}).items()
        assert [access.completion.status, access.completion.value] == outcome


@cocotb.test()
async def any_bit_above_the_window_makes_an_address_local(dut):
    rig = await Rig.start(dut)
    for pe, node in enumerate(rig.nodes):
        await node.command(HEAP_WINDOW, base=0, stride_log2=0, pes=PES)
        for bit in range(PE_BITS, ADDRESS_BITS):
            address = 1 << bit | number((pe + 1) % PES)
            store_byte(rig, pe, address, bit)
            rig.expect(Place(pe, Space.MEMORY, address), bytes([bit]))
    await rig.finish()


@cocotb.test()
async def every_address_is_local_after_reset(dut):
    rig = await start_with_window(dut)
    await rig.clock.reset()
    for address in (0, 5, BASE):
        store_byte(rig, 1, address, 9)
        rig.expect(Place(1, Space.MEMORY, address), b"\x09")
    await rig.finish()


@cocotb.test()
async def loads_and_stores_move_a_cores_bytes(dut):
    rig = await start_with_window(dut, stall=0.2, jitter=20)
    for turn in range(16):
        pe, owner, length = turn % PES, random.randrange(PES), random.randint(1, 2 * PACKET)
        heap = Place(owner, Space.MEMORY, BASE + number(owner) * STRIDE + turn * (2 * PACKET + 3))
        rig.fill(heap, random.randbytes(length))
        core, kind = rig.allocate(pe, length), random.choice((AccessKind.LOAD, AccessKind.STORE))
        source, target = (heap, core) if kind == AccessKind.LOAD else (core, heap)
        rig.expect(target, rig.read(source, length))
        rig.nodes[pe].bridge.issue(
            kind=kind,
            core_address=core.address,
            address=heap.address,
            length=length,
            flow=random.getrandbits(FLOW_BITS),
        )
    await rig.finish()


@cocotb.test()
@cocotb.parametrize(same=[True, False])
async def a_store_waits_only_for_those_of_its_own_flow(dut, same):
    rig, flow = await Rig.start(dut, allowance=0), random.getrandbits(FLOW_BITS)
    stores = []
    for packets, own in ((6, flow), (1, flow if same else ~flow % (1 << FLOW_BITS))):
        length = packets * PACKET + 1
        core, heap = rig.allocate(0, length), rig.allocate(0, length)
        rig.expect(heap, rig.read(core, length))
        ends = {"core_address": core.address, "address": heap.address}
        store = rig.nodes[0].bridge.issue(kind=AccessKind.STORE, length=length, flow=own, **ends)
        stores.append(store)
    await rig.finish(limit=1000 + 60 * PACKET // BEAT)
    long, short = stores
    assert (long.completed_at < short.completed_at) == same


@cocotb.test()
@cocotb.parametrize(pe=[0, 1])
async def scalar_accesses_return_the_old_value(dut, pe):
    rig = await start_with_window(dut)
    word = Place(number(0), Space.MEMORY, BASE + 8)
    rig.fill(word, (40).to_bytes(4, "little") + b"\xff" * 4)
    add = {"reduce_op": ReduceOp.ADD, "reduce_dtype": DataType.INT32}
    for kind, fields, before, after in (
        (AccessKind.STORE, {"immediate": 2, **add}, 40, 42),
        (AccessKind.COMPARE_SWAP, {"compare": 41, "immediate": 1}, 42, 42),
        (AccessKind.COMPARE_SWAP, {"compare": 42, "immediate": 7}, 42, 7),
        (AccessKind.LOAD, {}, 7, 7),
    ):
        bridge = rig.nodes[pe].bridge
        access = bridge.issue(kind=kind, inline=1, address=word.address, length=4, **fields)
        rig.expect(word, after.to_bytes(4, "little"))
        await rig.finish()
        assert (access.completion.status, access.completion.value) == (Status.OK, before)


@cocotb.test()
async def malformed_accesses_change_nothing(dut):
    rig = await Rig.start(dut)
    address, swap = rig.allocate(0, 16, page_offset=0).address, AccessKind.COMPARE_SWAP
    ops = ReduceOp.ADD, ReduceOp.MAX, ReduceOp.MIN
    malformed = [
        *({"kind": kind, "length": length} for kind in AccessKind for length in (0, 9)),
        *({"kind": swap, "length": length} for length in (1, 2, 3, 5, 6, 7)),
        *({"kind": swap, "address": address + offset} for offset in (1, 2, 4)),
        *({"kind": swap, "reduce_op": op, "reduce_dtype": DataType.INT32} for op in ops),
        *({"reduce_op": op, "reduce_dtype": DataType.INT32, "length": 6} for op in ops),
        *({"reduce_op": op, "reduce_dtype": DataType.INT64} for op in ops[1:]),
    ]
    usual = {"kind": AccessKind.STORE, "inline": 1, "address": address, "length": 8, "immediate": 1}
    accesses = [rig.nodes[0].bridge.issue(**usual | fields) for fields in malformed]
    await rig.finish()
    for fields, access in zip(malformed, accesses, strict=True):
        assert access.completion.status == Status.UNSUPPORTED, fields


@cocotb.test()
async def every_reduce_reaches_memory(dut):
    rig = await Rig.start(dut)
    for dtype, element in NUMPY_TYPES.items():
        for op in [ReduceOp.ADD] if dtype == DataType.INT64 else list(ReduceOp)[1:]:
            old, new = (np.array(random.randint(1, 60), element).tobytes() for _ in range(2))
            word = rig.allocate(0, len(old))
            rig.fill(word, old)
            rig.expect(word, reduced(old, new, op, dtype))
            fields = {"reduce_op": op, "reduce_dtype": dtype, "length": len(old)}
            fields |= {"address": word.address, "immediate": int.from_bytes(new, "little")}
            rig.nodes[0].bridge.issue(kind=AccessKind.STORE, inline=1, **fields)
    await rig.finish()
