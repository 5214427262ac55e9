"""The board's links: their rates, and how cores, queues and missions share them."""

import numpy as np
import pytest

from ascend_models import acl, cce, kernel, program, shmem
from ascend_models.settings.chips import find_chip

PART = 32 << 10


@kernel(ratio=(0, 1))
def move(buffer, cores_a_peer, get):
    core = cce.get_block_idx()
    far = shmem.ptr(buffer, 1 + core // cores_a_peer) + core * PART
    ends = (cce.ubuf(0), far) if get else (far, cce.ubuf(0))
    copy = cce.copy_gm_to_ubuf_align if get else cce.copy_ubuf_to_gm_align
    copy(*ends, 0, 1, PART)


@program(chip="910B1", pes=8)
def fan_out(peers: int = 1, cores_a_peer: int = 4, get: bool = False):
    buffer = shmem.zeros(peers * cores_a_peer * PART, np.uint8)
    if shmem.my_pe() == 0:
        move[peers * cores_a_peer](buffer, cores_a_peer, get)
        acl.synchronize_stream()
    shmem.control_barrier_all()


def rate(cosim, chip="910B1", peers=1, cores_a_peer=4, get=False, **options):
    """In GB/s, on the links that carried the bytes."""
    params = {"peers": peers, "cores_a_peer": cores_a_peer, "get": get}
    result = cosim.run(fan_out, chip=chip, params=params, **options)
    assert result.passed
    cycles = max(link.cycles for link in result.links)
    return peers * cores_a_peer * PART * find_chip(chip).core_mhz / cycles / 1000


@pytest.mark.parametrize("timing", ["default", "device"])
@pytest.mark.parametrize("get", [False, True])
@pytest.mark.parametrize(("chip", "peak"), [("910B1", 28), ("950", 52)])
def test_seven_peers_get_seven_times_a_links_rate(cosim, chip, peak, get, timing):
    for peers in (1, 7):
        measured = rate(cosim, chip, peers, get=get, timing=timing)
        assert 0.85 * peak * peers < measured < peak * peers


@pytest.mark.parametrize(
    ("chip", "topology", "peak"), [("910B1", "switch", 196), ("910_9391", "board", 170)]
)
def test_through_a_switch_one_peer_gets_what_seven_do(cosim, chip, topology, peak):
    for peers in (1, 7):
        assert 0.85 * peak < rate(cosim, chip, peers, 28 // peers, topology=topology) < peak


@kernel(ratio=(0, 1))
def spread(inbox, rotate):
    me, core = shmem.my_pe(), cce.get_block_idx()
    if (peer := (core + me * rotate) % shmem.n_pes()) != me:
        cce.copy_ubuf_to_gm_align(shmem.ptr(inbox, peer) + me * PART, cce.ubuf(0), 0, 1, PART)


@program(chip="910B1", pes=8)
def gather(rotate: int = 0):
    spread[8](shmem.zeros(8 * PART, np.uint8), rotate)
    acl.synchronize_stream()
    shmem.control_barrier_all()


def test_the_order_in_which_cores_pick_peers_hardly_matters(cosim):
    plain, rotated = (cosim.run(gather, params={"rotate": n}).device_cycles for n in (0, 1))
    assert abs(plain - rotated) < 0.2 * min(plain, rotated)


def by_copies(inbox, core):
    cce.copy_ubuf_to_gm_align(shmem.ptr(inbox, 1) + core * PART, cce.ubuf(0), 0, 1, PART)


def by_many_bursts(inbox, core):
    far = shmem.ptr(inbox, 1) + core * PART
    cce.copy_ubuf_to_gm_align(far, cce.ubuf(0), 0, 128, 128, src_stride=128, dst_stride=256)


def by_udma(inbox, core):
    if core == 1:
        for index in range(16):
            shmem.udma_put_nbi(inbox + index * PART, inbox, PART, 1)
        shmem.udma_quiet(1)


BULK = {"none": lambda *_: None, "copies": by_copies, "bursts": by_many_bursts, "udma": by_udma}


@kernel(ratio=(0, 1))
def small_beside_bulk(inbox, times, bulk, engine):
    if core := cce.get_block_idx():
        BULK[bulk](inbox, core)
        return
    cce.spend(2000)
    start = cce.get_system_cycle()
    if engine == "udma":
        shmem.udma_put_nbi(inbox, inbox, 256, 2)
        shmem.udma_quiet(2)
    else:
        cce.st_dev(1, shmem.ptr(inbox, 2))
        cce.dsb(cce.DSB_DDR)
    cce.st_dev(cce.get_system_cycle() - start, times)


@program(chip="950", pes=3)
def beside(bulk: str = "none", engine: str = "core"):
    inbox, times = shmem.zeros(16 * PART, np.uint8), shmem.zeros(16, np.int32)
    if shmem.my_pe() == 0:
        small_beside_bulk[16](inbox, times, bulk, engine)
        acl.synchronize_stream()
    shmem.control_barrier_all()
    return int(acl.read(times, 1)[0])


@pytest.mark.parametrize("engine", ["core", "udma"])
@pytest.mark.parametrize("bulk", ["copies", "bursts", "udma"])
def test_a_small_message_to_an_idle_peer_waits_for_no_bulk(cosim, bulk, engine):
    alone, crowded = (
        cosim.run(beside, params={"bulk": each, "engine": engine}) for each in ("none", bulk)
    )
    assert crowded.passed and crowded.device_cycles > 5000
    assert 0 < crowded.returns[0] < 1.5 * alone.returns[0]


@pytest.mark.parametrize("topology", ["board", "switch"])
@pytest.mark.parametrize(
    "pes", [2, 3, *(pytest.param(n, marks=pytest.mark.long) for n in (9, 16, 21, 64))]
)
def test_every_pe_reaches_every_other(cosim, pes, topology):
    for seed in (0, 1):
        options = {"pes": pes, "topology": topology, "seed": seed, "params": {"size": 5000}}
        result = cosim.run("mte-allgather" if pes <= 32 else "allgather", **options)
        assert result.passed, result.summary()
        on_board = topology == "board"
        assert {(link.pe, link.peer) for link in result.links} == {
            (pe, peer if on_board and pe // 8 == peer // 8 else None)
            for pe in range(pes)
            for peer in range(pes)
            if peer != pe
        }
