"""The Hardware interface, driven by hand through the load/store bridge."""

import json
import os
from pathlib import Path

import cocotb
import numpy as np
import pytest

from ascend_cosim.sim import HardwareSettings, drive
from ascend_hdl.formats.transfer import Status
from ascend_hdl.formats.transport import (
    ACCESS,
    ACCESS_DONE,
    ACCESS_REPLY,
    HEAP_WINDOW,
    AccessKind,
)
from ascend_models.hardware import Accepted, Record, Written

HEAP, STRIDE_LOG2, STAGING = 0x1400_0000_0000, 31, 0x1000
TWO_PES = HardwareSettings(pes=2)


def heap_of(pe):
    return HEAP + (pe << STRIDE_LOG2)


def run_dry(hardware):
    events = []
    while not hardware.idle:
        events += hardware.advance(hardware.now + 100_000)
    return events


def set_up(hardware):
    for pe in range(2):
        hardware.send(pe, HEAP_WINDOW, HEAP_WINDOW.codec.pack(base=HEAP, stride_log2=31, pes=2))
    run_dry(hardware)
    return hardware.map(0, STAGING, 8192), hardware.map(1, heap_of(1), 1 << 30)


def store(hardware, offset, length, id=0, source=0, ticket=0):
    command = ACCESS.codec.pack(
        id=id,
        kind=AccessKind.STORE,
        core_address=STAGING + source,
        address=heap_of(1) + offset,
        length=length,
    )
    hardware.send(0, ACCESS, command, ticket)


def replies(events):
    records = [e for e in events if isinstance(e, Record) and e.port is ACCESS_REPLY]
    return [ACCESS_REPLY.codec.unpack(record.payload) for record in records]


@cocotb.test()
async def an_idle_system_only_counts_cycles(dut):
    """It runs first, so that the later tests bring in a PE that has never had a clock."""

    def body(hardware):
        assert hardware.advance(10**6) == [] and hardware.idle and hardware.now == 10**6

    await drive(dut, HardwareSettings(pes=1), body)


@cocotb.test()
async def a_store_lands_and_its_events_come_in_order(dut):
    def body(hardware):
        staging, heap = set_up(hardware)
        staging[:] = np.arange(8192) % 251 + 1
        hardware.watch(1, heap_of(1) + 4096, 1)
        store(hardware, 61, 5000, source=3, ticket=77)
        events = run_dry(hardware)
        assert [type(event) for event in events] == [Accepted, Written, Record]
        assert events[0].ticket == 77 and events[1].address == heap_of(1) + 4096
        np.testing.assert_array_equal(heap[61:5061], staging[3:5003])
        assert not heap[:61].any() and not heap[5061:8192].any()

    await drive(dut, TWO_PES, body)


@cocotb.test()
async def unmapped_memory_fails_the_access(dut):
    def body(hardware):
        set_up(hardware)
        hardware.unmap(1, heap_of(1))
        store(hardware, 0, 64)
        assert [reply.status for reply in replies(run_dry(hardware))] == [Status.REMOTE_UNMAPPED]
        with pytest.raises(ValueError, match="already in use"):
            hardware.map(0, STAGING - 64, 128)

    await drive(dut, TWO_PES, body)


@cocotb.test()
async def timing_does_not_depend_on_who_looks(dut):
    def latency(pause, step, traced):
        def body(hardware):
            set_up(hardware)
            hardware.advance(hardware.now + pause)
            if traced:
                hardware.subscribe(ACCESS_DONE)
            start, events = hardware.now, []
            store(hardware, 0, 300)
            while not hardware.idle:
                events += hardware.advance(hardware.now + step)
            assert len(events) == 1 + traced
            return events[0].cycle - start

        return drive(dut, TWO_PES, body)

    assert await latency(0, 1, True) == await latency(10**15, 10**6, False)


@cocotb.test()
async def a_run_cut_short_leaves_nothing_to_the_next(dut):
    def cut_short(hardware):
        set_up(hardware)
        store(hardware, 0, 8192)
        hardware.advance(hardware.now + 70)
        assert not hardware.idle

    def next_run(hardware):
        staging, heap = set_up(hardware)
        staging[:] = 1
        store(hardware, 0, 1)
        assert len(replies(run_dry(hardware))) == 1 and heap[:8192].sum() == 1

    await drive(dut, TWO_PES, cut_short)
    await drive(dut, TWO_PES, next_run)


@cocotb.test()
async def seeds_reorder_packets_and_repeat_exactly(dut):
    def body(hardware):
        set_up(hardware)
        for id in range(24):
            store(hardware, 256 * id, 1 + 9 * id, id)
        events = run_dry(hardware)
        return [
            [event.cycle, reply.id] for event, reply in zip(events, replies(events), strict=True)
        ]

    runs = [await drive(dut, HardwareSettings(pes=2, seed=seed), body) for seed in (0, 1, 2, 1)]
    orders = [[id for _, id in run] for run in runs]
    assert orders[0] == list(range(24)) == sorted(orders[1]) != orders[1] != orders[2]
    assert runs[1] == runs[3]
    Path(os.environ["SCHEDULES"]).write_text(json.dumps(runs))


@cocotb.test()
async def under_a_seed_a_write_shows_only_with_its_response(dut):
    def from_visible_to_reply(hardware):
        set_up(hardware)
        hardware.watch(1, heap_of(1), 1)
        store(hardware, 0, 8)
        written, reply = run_dry(hardware)
        return reply.cycle - written.cycle

    slow_memory = {"pes": 2, "memory_latency": 1000}
    assert await drive(dut, HardwareSettings(**slow_memory), from_visible_to_reply) > 1000
    assert await drive(dut, HardwareSettings(**slow_memory, seed=1), from_visible_to_reply) < 500
