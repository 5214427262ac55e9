"""cocotb tests for test_own_tests.py, on 2 PEs of a 910B."""

import cocotb
import numpy as np
import pytest
from cocotb.handle import Force, Freeze, Release
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge

from ascend_cosim import UsageError, simulate
from ascend_cosim.monitors import LinkMonitor, StreamMonitor
from ascend_hdl.formats.packet import PacketKind
from ascend_hdl.formats.transport import AccessKind
from ascend_models import acl, kernel, program, shmem

WORD = 0x1122_3300


@kernel(ratio=(0, 1))
def send(inbox):
    shmem.p(inbox, WORD + shmem.my_pe(), 1 - shmem.my_pe())


@program(chip="910B", pes=2)
def swap():
    inbox, stream = shmem.zeros(16, np.int32), acl.create_stream()
    send[1, stream](inbox)
    acl.synchronize_stream(stream)
    shmem.barrier_all()
    return int(acl.read(inbox, 1)[0])


@cocotb.test()
async def the_clock_runs_before_during_and_after_a_run(dut):
    await ClockCycles(dut.clk, 3)
    run, seen = cocotb.start_soon(simulate(dut, swap)), []
    while not run.done():
        await RisingEdge(dut.clk)
        seen.append((int(dut.cycle.value), get_sim_time("ns")))
    edges = range(1, 2 * run.result().cycles + 1)  # A 910B's RTL takes two in each cycle.
    assert [(cycle, round(ns, 1)) for cycle, ns in seen[:-1]] == [
        (-(-edge // 2), edge / 2 + 3) for edge in edges
    ]
    assert seen[-1] == (0, run.result().cycles + 4)


@cocotb.test()
async def monitors_yield_decoded_records(dut):
    accesses = StreamMonitor(dut.pe1.bridge, "access")
    inside = StreamMonitor(dut.pe1.bridge.routed, "o")
    sent, switched = (
        LinkMonitor(dut.pe1.transport, "request_tx.0"),
        LinkMonitor(dut.request, "tx.0"),
    )
    result = await simulate(dut, swap, topology="switch", out="watched")
    assert result.passed and result.returns == (WORD + 1, WORD)
    assert accesses.records[1].kind is AccessKind.STORE
    assert len(inside.records) == len(accesses.records)
    word = (WORD + 1).to_bytes(4, "little")
    first, second = (
        [p for p in each.records if p.payload[:4] == word] for each in (sent, switched)
    )
    assert [(p.kind, p.source, p.destination) for p in first + second] == [
        (PacketKind.WRITE, 1, 0)
    ] * 2
    assert accesses.records[0].cycle < first[0].cycle < second[0].cycle
    async for packet in sent:
        assert packet is sent.records[0]
        break


@cocotb.test()
async def a_forced_alias_reaches_the_logic_that_reads_it(dut):
    """``o.ready`` of this queue is only another name for a multiplexer's output."""
    plain, bridge = await simulate(dut, swap), dut.pe0.bridge
    run = cocotb.start_soon(simulate(dut, swap))
    await RisingEdge(dut.clk)
    bridge.routed.o__ready.value = Force(0)
    bridge.transfers__request__valid.value = Force(0)
    await RisingEdge(bridge.routed.o__valid)
    await ClockCycles(dut.clk, 4000)
    assert bridge.routed.level.value == 1 and not run.done()
    bridge.routed.o__ready.value = Release()
    bridge.transfers__request__valid.value = Release()
    assert (await run).passed and run.result().cycles > plain.cycles + 1000


@cocotb.test()
async def each_kind_of_signal_can_be_forced_and_its_readers_follow(dut):
    await simulate(dut, swap)
    bridge, queue = dut.pe0.bridge, dut.pe0.bridge.routed
    for kind, signal, reader in (
        ("the unit's input", bridge.access__valid, bridge.placed.i__valid),
        ("a block's input", queue.i__valid, queue.i__valid),
        ("a block's output", queue.o__valid, bridge.busy),
        ("a constant", bridge.window__ready, bridge.window__ready),
        ("a register", queue.level, queue.o__valid),
    ):
        own, before = int(signal.value), int(reader.value)
        signal.value = Force(own ^ 1)
        await RisingEdge(dut.clk)
        assert (signal.value, reader.value) == (own ^ 1, before ^ 1), kind
        signal.value = Release()
        await RisingEdge(dut.clk)
        assert signal.value == own ^ (kind == "a register"), kind  # It waits for its next edge.

    queue.o__valid.value = Freeze()
    queue.level.value = 0
    await ClockCycles(dut.clk, 2)
    assert (queue.level.value, queue.o__valid.value) == (0, 1)
    queue.o__valid.value = Release()


@cocotb.test()
async def a_forced_fault_is_a_hardware_fault(dut):
    run = cocotb.start_soon(simulate(dut, swap))
    await ClockCycles(dut.clk, 10)
    dut.pe1.bridge.reply__valid.value = Force(1)
    dut.pe1.bridge.busy.value = Force(1)
    result = await run
    dut.pe1.bridge.reply__valid.value = Release()
    dut.pe1.bridge.busy.value = Release()
    assert [(each.kind, each.sites[0].pe) for each in result.errors] == [("hardware-fault", 1)]


@cocotb.test()
async def a_test_may_end_in_the_middle_of_a_run(dut):
    accesses = StreamMonitor(dut.pe0.bridge, "access")
    cocotb.start_soon(simulate(dut, swap))
    await accesses.receive()
    with pytest.raises(UsageError, match="one run at a time"):
        await simulate(dut, swap)


@cocotb.test()
async def the_next_run_starts_from_reset(dut):
    first, second = [await simulate(dut, swap, timeout=600) for _ in range(2)]
    assert first.passed and first == second and first.seed == 3


@cocotb.test()
async def other_hardware_is_refused(dut):
    for flag, keywords in {
        "--pes": {"pes": 3},
        "--chip": {"chip": "950"},
        "--rtl": {"rtl": {"transport.tags": 32}},
        "--waves": {"waves": True},
    }.items():
        with pytest.raises(UsageError, match=flag):
            await simulate(dut, swap, **keywords)
    with pytest.raises(UsageError, match=r"choose from .*access"):
        StreamMonitor(dut.pe0.bridge, "acess")
    with pytest.raises(AttributeError, match="it has ffts, bridge, transport"):
        _ = dut.pe0.udma


@cocotb.test(expect_fail=True)
async def a_wait_for_what_can_no_longer_happen_fails(dut):
    await simulate(dut, swap)
    await RisingEdge(dut.pe0.bridge.busy)
