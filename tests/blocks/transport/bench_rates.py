"""Cycle bounds of the full configuration, with a 20-cycle hop and 10-cycle memory."""

import cocotb

from ascend_hdl.formats.transfer import DataType, Operation, ReduceOp, Space
from ascend_hdl.formats.transport import REQUEST_SENT, RESPONSE_SENT

from .rig import BEAT, PACKET, Place, Rig

HOP, MEMORY = 20, 10
KIB = 1024
LIMIT = 2000


async def start(dut):
    return await Rig.start(dut, allowance=6 * PACKET, latency=HOP, memory_latency=MEMORY)


def payload_share(records):
    """Of the cycles from the first header to the last flit."""
    packets = [record for record in records if record.last and record.bytes]
    first_header = next(record.cycle for record in records if record.first) - 1
    share = sum(each.bytes for each in packets) / BEAT / (packets[-1].cycle - first_header + 1)
    cocotb.log.info(f"figure: {share:.1%} payload")
    return share


def copy(rig, operation, length, offsets=(0, 0), **fields):
    local, remote = (rig.allocate(pe, length, page_offset=at) for pe, at in enumerate(offsets))
    return rig.copy(operation, local, remote, length, **fields)


@cocotb.test()
@cocotb.parametrize(offsets=[(0, 0), (1001, 2085)])
async def a_long_write_fills_the_link(dut, offsets):
    rig = await start(dut)
    issued = copy(rig, Operation.WRITE, 64 * KIB, offsets)
    await rig.finish(LIMIT)
    assert payload_share(rig.nodes[0].traces[REQUEST_SENT]) >= 0.965
    assert issued.completed_at - issued.accepted_at <= 32 * 33 + 150  # The target keeps up.


@cocotb.test()
async def a_long_read_fills_the_link(dut):
    rig = await start(dut)
    copy(rig, Operation.READ, 48 * KIB, (7, 4000))
    await rig.finish(LIMIT)
    assert payload_share(rig.nodes[1].traces[RESPONSE_SENT]) >= 0.965


@cocotb.test()
async def a_reduce_streams_at_full_width(dut):
    rig = await start(dut)
    add = {"reduce_op": ReduceOp.ADD, "reduce_dtype": DataType.INT16}
    issued = copy(rig, Operation.WRITE, 16 * KIB, (3, 77), **add)
    await rig.finish(LIMIT)
    cocotb.log.info(f"figure: {issued.completed_at - issued.accepted_at} cycles")
    assert issued.completed_at - issued.accepted_at <= 8 * 33 + 170


@cocotb.test()
async def buffer_writes_fill_the_link_beside_local_copies(dut):
    rig = await start(dut)
    size = 4 * KIB
    for _ in range(10):
        buffer = rig.allocate(0, size, Space.BUFFER, page_offset=0)
        rig.copy(Operation.WRITE, buffer, rig.allocate(1, size), size, client=0)
        buffer = rig.allocate(0, size, Space.BUFFER, page_offset=0)
        rig.copy(Operation.READ, buffer, rig.allocate(0, size), size, client=1)
    await rig.finish(limit=20 * 33 + 170)  # The two kinds overlap.
    assert payload_share(rig.nodes[0].traces[REQUEST_SENT]) >= 0.95


@cocotb.test()
async def short_writes_leave_back_to_back(dut):
    rig = await start(dut)
    count = 150
    for _ in range(count):
        copy(rig, Operation.WRITE, 64, (None, None), client=0)
    await rig.finish(LIMIT)
    cycles = [record.cycle for record in rig.nodes[0].traces[REQUEST_SENT]]
    interval = (cycles[-1] - cycles[0]) / (count - 1)
    cocotb.log.info(f"figure: one per {interval:.2f} cycles")
    assert len(cycles) == count and interval <= 2.5


@cocotb.test()
@cocotb.parametrize(("offset", [0, 1]))
async def the_first_payload_flit_leaves_promptly(dut, offset):
    rig = await start(dut)
    issued = copy(rig, Operation.WRITE, 64, (offset, 0))
    await rig.finish(LIMIT)
    delay = rig.nodes[0].traces[REQUEST_SENT][0].cycle - issued.accepted_at
    cocotb.log.info(f"figure: {delay} cycles")
    assert delay <= 12 + MEMORY


@cocotb.test()
async def a_poll_passes_a_long_write(dut):
    rig = await start(dut)
    bulk = copy(rig, Operation.WRITE, 24 * KIB, client=0)
    await rig.clock.cycles(60)
    poll = rig.copy(Operation.READ, Place(0, Space.IMMEDIATE, 0), rig.allocate(1, 4), 4, client=1)
    await rig.finish(LIMIT)
    cocotb.log.info(f"figure: {poll.completed_at - poll.accepted_at} cycles")
    assert poll.completed_at - poll.accepted_at <= 130
    assert poll.completed_at < bulk.completed_at
