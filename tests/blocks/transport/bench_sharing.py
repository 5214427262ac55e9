"""How transfers share the links: flows, paths and allowances."""

import itertools
import random

import cocotb

from ascend_cosim.bench import cover
from ascend_hdl.formats.packet import PacketKind
from ascend_hdl.formats.transfer import DataType, Operation, ReduceOp, Space
from ascend_hdl.formats.transport import ALLOWANCE_BITS, REQUEST_SENT

from .network import CLIENTS
from .rig import BEAT, CONFIG, COPIES, DIES, PACKET, Rig, number

FAR = 150
"""A latency in which nothing comes back before a test has counted what was sent."""


def copy(rig, length, operation=Operation.WRITE, pe=0, peer=1, **fields):
    ends = rig.allocate(pe, length), rig.allocate(peer, length)
    return rig.copy(operation, *ends, length, **{"client": 0} | fields)


def packets_sent(rig):
    return sum(record.last for record in rig.nodes[0].traces[REQUEST_SENT])


async def drain(rig, packets):
    await rig.finish(limit=500 + packets * (FAR + 6 * PACKET // BEAT))


@cocotb.test()
@cocotb.parametrize((("client", "flow"), [(1, 0), (0, 1)]))
async def flows_take_turns_packet_by_packet(dut, client, flow):
    rig = await Rig.start(dut)
    long = copy(rig, 24 * PACKET, flow=0)
    short = copy(rig, 6 * PACKET, client=client, flow=flow)
    await drain(rig, 30)
    # It soon has every other packet, so it ends with about the 16th of the 30.
    assert short.completed_at - long.accepted_at < 0.7 * (long.completed_at - long.accepted_at)
    cover("flows take turns")


@cocotb.test()
async def reads_have_every_other_turn_however_many_paths_write(dut):
    rig = await Rig.start(dut, allowance=(1 << ALLOWANCE_BITS) - 1)
    for peer in (0, 1):
        copy(rig, 12 * PACKET, peer=peer, flow=peer)
    copy(rig, 12 * PACKET, Operation.READ, client=1)
    await drain(rig, 36)
    kinds = [record.kind for record in rig.nodes[0].traces[REQUEST_SENT] if record.last]
    # The link shows one of the two paths that write. It has every fourth turn, not every third.
    assert kinds[:15].count(PacketKind.READ) >= 9, kinds


@cocotb.test()
async def a_flow_sends_its_transfers_in_order(dut):
    rig = await Rig.start(dut, allowance=PACKET)
    for client in range(CLIENTS):
        flow = random.randrange(CONFIG.flows)
        sizes = (5 * PACKET, 2 * PACKET, PACKET + BEAT, 2 * BEAT)
        issued = [copy(rig, size, client=client, flow=flow) for size in sizes]
        signal = copy(rig, 8, client=client, flow=flow)
        await drain(rig, 12)
        times = [each.completed_at for each in (signal, *issued)]
        assert times == sorted(times)
    cover("a short transfer passes its flow")


@cocotb.test()
async def one_flow_can_change_paths(dut):
    rig = await Rig.start(dut, direct=True, allowance=0)
    for pe in (0, 1):
        ways = list(itertools.product(COPIES, (0, 1))) * 2
        random.shuffle(ways)
        for operation, peer in ways:
            copy(rig, random.randint(BEAT + 1, 2 * PACKET), operation, pe, peer, flow=0)
    await drain(rig, 32)


@cocotb.test()
@cocotb.parametrize(direct=[False, True])
async def a_path_keeps_to_its_allowance_and_holds_up_no_other(dut, direct):
    rig = await Rig.start(dut, latency=FAR + 20 * PACKET // BEAT, capacity=100 * PACKET)
    allowance = 3 if direct else 2
    await rig.set_links(direct, 3 * PACKET, 2 * PACKET, PACKET)
    for count, operation in enumerate(COPIES, 1):
        copy(rig, 5 * PACKET, operation, flow=count)
        await rig.clock.cycles(50 + 7 * PACKET // BEAT)
        assert packets_sent(rig) == count * allowance
    copy(rig, 4)
    local = copy(rig, 2 * PACKET, peer=0, client=1)
    await rig.clock.until(lambda: local.completion, FAR + 10 * PACKET // BEAT, "the local copy")
    assert packets_sent(rig) == 2 * allowance + 1
    await drain(rig, 32)
    cover("a full allowance")


@cocotb.test()
async def a_new_transfer_starts_at_once_if_its_path_has_room_and_else_waits(dut):
    rig, delays = await Rig.start(dut, latency=FAR), set()
    sent = rig.nodes[0].traces[REQUEST_SENT]
    for direct, order in itertools.product((False, True), (COPIES, COPIES[::-1])):
        await rig.set_links(direct, 0, 0, 0)
        for count, operation in enumerate(order, 1):
            sent.clear()
            ends = (rig.allocate(pe, 2 * BEAT, page_offset=0) for pe in (0, 1))
            first = rig.copy(operation, *ends, 2 * BEAT, client=0, flow=count)
            await rig.clock.cycles(35)
            delays.add((operation, sent[0].cycle - first.accepted_at))
            copy(rig, 2 * BEAT, operation, client=1, flow=count)
            await rig.clock.cycles(35)
            assert packets_sent(rig) == 1
        await drain(rig, 8)
    assert len(delays) == len(COPIES), delays


@cocotb.test()
@cocotb.parametrize((("direct", "peer"), [(False, 1), (True, 1), (False, 0)]), operation=COPIES)
async def a_new_transfer_does_not_pass_one_that_waits(dut, direct, peer, operation):
    """It comes in the few cycles in which the path has room again, but has called nobody yet."""
    rig = await Rig.start(dut, direct=direct, allowance=0, memory_latency=2)

    def send(flow):
        ends = (rig.allocate(pe, 2 * BEAT, page_offset=0) for pe in (0, peer))
        return rig.copy(operation, *ends, 2 * BEAT, client=0, flow=flow)

    alone = send(0)
    await drain(rig, 1)
    trip = alone.completed_at - alone.accepted_at
    for delay in range(trip - 2, trip + 10, 2):
        _, waiting = send(0), send(1)
        await rig.clock.cycles(delay)
        newcomer = send(2)
        await drain(rig, 3)
        assert waiting.completed_at < newcomer.completed_at


@cocotb.test()
async def no_clock_runs_while_transfers_wait_for_their_allowance(dut):
    rig = await Rig.start(dut, allowance=PACKET, latency=FAR)
    for flow in range(3):
        copy(rig, 2 * PACKET, Operation.READ, flow=flow)
    await rig.clock.cycles(30)
    assert packets_sent(rig) == 1 and not dut.any_busy.value
    await drain(rig, 12)


@cocotb.test()
@cocotb.parametrize(operation=COPIES)
async def no_clock_runs_while_memory_or_an_earlier_write_is_awaited(dut, operation):
    latency, edges = 4 * FAR, []
    rig = await Rig.start(dut, memory_latency=latency)
    rig.clock.each_cycle(lambda: edges.append(bool(dut.any_busy.value)))
    for pe in (0, 1):
        edges.clear()
        ends = [rig.allocate(each, 16, page_offset=0) for each in (pe, 1 - pe)]
        rig.fill(ends[operation != Operation.WRITE], bytes(16))  # So each sum is the same.
        for _ in range(2):
            rig.copy(operation, *ends, 16, reduce_op=ReduceOp.ADD, reduce_dtype=DataType.INT32)
        await rig.finish(limit=8 * latency)
        assert sum(edges) < latency / 2


@cocotb.test()
async def a_client_never_waits_for_its_earlier_transfers_to_end(dut):
    rig = await Rig.start(dut, allowance=0)
    issued = [copy(rig, 2 * BEAT, peer=0) for _ in range(40)]
    await drain(rig, 40)
    assert issued[-1].accepted_at - issued[0].accepted_at < 4 * len(issued)


@cocotb.test()
async def a_direct_link_that_is_down_leaves_its_packets_to_the_switch(dut):
    rig = await Rig.start(dut)
    link = number(0) ^ number(1)
    for direct in (True, False):
        await rig.set_links(direct, *[random.getrandbits(20) for _ in range(3)])
        requests = rig.nodes[0].links["request"]
        before = {n: each.flits for n, each in requests.items()}
        copy(rig, 4)
        await rig.finish()
        assert [n for n, each in requests.items() if each.flits > before[n]] == [link * direct]
    cover("direct link")


@cocotb.test()
@cocotb.parametrize(operations=list(itertools.product(COPIES, repeat=2)) if DIES else [])
async def packets_that_wait_at_one_pe_land_in_turns(dut, operations):
    """The target is a die's window, since that can be slow while the sources are quick."""
    rig = await Rig.start(dut, slow="window", allowance=(1 << ALLOWANCE_BITS) - 1)
    packets, buffer, landed = 10, rig.nodes[0].spaces[Space.BUFFER], []
    length, starts = packets * PACKET, {}
    for sender, operation in enumerate(operations):
        source = rig.allocate(sender, length, page_offset=0)
        target = rig.allocate(0, length, Space.BUFFER, page_offset=0, die=0)
        ends = (source, target) if operation == Operation.WRITE else (target, source)
        rig.copy(operation, *ends, length, client=sender)
        starts |= dict.fromkeys(range(target.address, target.address + length, PACKET), sender)
    write = buffer.write
    buffer.write = lambda address, data: (landed.append(address), write(address, data))
    await drain(rig, 8 * packets)
    senders = [starts[address] for address in landed if address in starts]
    # One sender may start a packet or two ahead, and the other then ends as many behind.
    assert sum(a == b for a, b in itertools.pairwise(senders)) <= 4, senders


@cocotb.test()
@cocotb.parametrize(operation=COPIES if DIES == 2 else [])
async def either_dies_buffers_are_read_at_the_same_pace(dut, operation):
    rig, length = await Rig.start(dut, allowance=(1 << ALLOWANCE_BITS) - 1), 6 * PACKET
    for pe in (0, 1):
        times = set()
        for die in range(DIES):
            source = rig.allocate(pe, length, Space.BUFFER, page_offset=0, die=die)
            target = rig.allocate(1 - pe, length, page_offset=0)
            ends = (source, target) if operation == Operation.WRITE else (target, source)
            issued = rig.copy(operation, *ends, length, client=0)
            await drain(rig, 6)
            times.add(issued.completed_at - issued.accepted_at)
        assert len(times) == 1, times
