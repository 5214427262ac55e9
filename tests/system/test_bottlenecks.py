"""The summary names what bounds a kernel, and the line at which it does."""

import inspect

import numpy as np
import pytest

from ascend_models import acl, cce, ccu, kernel, program, shmem
from ascend_models.engine import critical_path
from tests.models import memory_only

TILE = 16 << 10
SLOW = 20_000


def run(cosim, body, blocks=1, pes=2, chip="910B1", **options):
    @program(chip=chip, pes=pes)
    def main():
        data, flag = shmem.zeros(48 * 4 * TILE, np.uint8), shmem.zeros(16, np.int32)
        kernel(ratio=(0, 1))(body)[blocks](data, flag)
        acl.synchronize_stream()
        shmem.control_barrier_all()

    result = cosim.run(main, **options)
    assert result.passed, result.summary()
    return result


def own(data):
    return data + cce.get_block_idx() * 4 * TILE


def ping_pong(data, flag):
    for turn in range(1, 11):
        if shmem.my_pe() == 0:
            shmem.signal_op(flag, turn, shmem.SIGNAL_SET, 1)
        shmem.signal_wait_until(flag, shmem.CMP_GE, turn)
        if shmem.my_pe() == 1:
            shmem.signal_op(flag, turn, shmem.SIGNAL_SET, 0)


def copies_to_a_peer(data, flag):
    if shmem.my_pe() == 1:
        cce.copy_ubuf_to_gm_align(shmem.ptr(own(data), 0), cce.ubuf(), 0, 1, 2 * TILE)


def udma_to_a_peer(data, flag):
    if shmem.my_pe() == 1:
        shmem.udma_put_nbi(data, data, 16 * TILE, 0)
        shmem.udma_quiet(0)


def reads(data, flag):
    for tile in range(4):
        cce.copy_gm_to_ubuf_align(cce.ubuf(tile * TILE), own(data) + tile * TILE, 0, 1, TILE)


def writes(data, flag):
    for _ in range(4):
        cce.copy_ubuf_to_gm_align(own(data), cce.ubuf(), 0, 1, 4 * TILE)
        cce.pipe_barrier(cce.PIPE_MTE3)


def one_is_slow(data, flag):
    is_slow = (shmem.my_pe(), cce.get_block_idx()) == (1, 2)
    cce.spend(SLOW if is_slow else 100)
    shmem.barrier_all_vec()
    cce.spend(100 if shmem.my_pe() else 3000)  # So the path has to cross to the other PE.


def all_are_slow(data, flag):
    cce.spend(SLOW, cce.PIPE_V)


@pytest.mark.parametrize("timing", ["default", "device"])
@pytest.mark.parametrize(
    ("body", "blocks", "chip", "named", "text"),
    [
        (ping_pong, 1, "910B1", "latency", "signal_"),
        (copies_to_a_peer, 4, "910B1", "the link from PE 1 to PE 0", "copy_ubuf"),
        (udma_to_a_peer, 1, "950", "the link from PE 1 to PE 0", "udma_quiet"),
        (reads, 48, "910B1", "the memory of PE 0", "copy_gm"),
        (writes, 2, "910B1", "the copies of PE 0 aiv1.MTE3", "copy_ubuf"),
        (one_is_slow, 4, "910B1", "one slow core, PE 1 aiv2", "SLOW"),
        (all_are_slow, 2, "910B1", "the compute of PE 0 aiv1.V", "SLOW"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_the_bottleneck_and_its_line(cosim, body, blocks, chip, named, text, timing):
    result = run(cosim, body, blocks, chip=chip, timing=timing, timing_values={"launch": 50})
    assert f"Bottleneck: {named}." in result.summary()
    lines, first = inspect.getsourcelines(body)
    assert text in lines[result.critical_path[0].site.line - first]
    assert sum(result.bottleneck.cycles.values()) == pytest.approx(result.device_cycles, rel=0.01)


def test_links_that_are_full_one_after_another_are_no_latency(cosim):
    result = cosim.run("mte-allgather", pes=4, params={"size": "64K"})
    assert (result.bottleneck.kind, result.bottleneck.links_take_turns) == ("link", True)


def test_a_saturated_part_is_near_its_peak(cosim):
    memory = run(cosim, reads, 48)
    (busy,) = [each.busy_cycles for each in memory.busy if (each.pe, each.name) == (0, "memory")]
    assert 0.95 < busy / memory.device_cycles <= 1
    link = run(cosim, copies_to_a_peer, 4).summary().partition("Busiest link: PE 1 to PE 0, at ")[2]
    assert 95 <= int(link.partition("%")[0]) <= 100


def test_a_ccu_that_waits_for_a_late_peer_leads_to_the_cause(cosim):
    def meet(channel):
        ccu.notify_record(channel, 0, 1)
        ccu.notify_wait(channel, 0, 1)

    @kernel(ratio=(0, 1))
    def work(cycles):
        cce.spend(cycles)

    @program(chip="950", pes=2)
    def main():
        me = acl.get_device()
        meeting = ccu.register(meet, ccu.create_channel(1 - me))
        work[1](SLOW if me else 10)
        meeting()
        work[1](10 if me else 1000)
        acl.synchronize_stream()

    assert cosim.run(main).bottleneck.where == "PE 1 aiv0"


def test_a_device_that_waits_for_its_host(cosim):
    @program(chip="910B1")
    def main():
        for _ in range(3):
            kernel(ratio=(0, 1))(lambda: None)[1]()

    assert cosim.run(main, timing={"host_call": 1000}).bottleneck.kind == "host"


def test_the_checker_changes_nothing(cosim):
    checked, unchecked = (run(cosim, one_is_slow, 4, check=check) for check in (True, False))
    assert (checked.critical_path, checked.busy) == (unchecked.critical_path, unchecked.busy)


def test_summing_a_long_trail_up_loses_nothing(monkeypatch):
    def body(data):
        for _ in range(20):
            cce.spend(10)
            cce.spend(30, cce.PIPE_V)
            cce.pipe_barrier(cce.PIPE_ALL)

    def shares():
        path = memory_only.run_kernel(body).time_use.path
        return {(each.site.line, each.site.agent, each.cause): each.cycles for each in path}

    whole = shares()
    monkeypatch.setattr(critical_path, "_LONGEST_TRAIL", 3)
    assert shares() == whole and max(whole.values()) >= 600
