"""The UDMA calls and the engine's behaviour, as a kernel sees them."""

import numpy as np
import pytest

from ascend_models import UsageError, acl, cce, shmem
from ascend_models.shmem import CqeStatus, Opcode, PlaceOrder, ReduceOpcode, WorkRequest
from tests.models.harness import fails, on_device, passes, run, symmetric, warns


def data_of(pe, size):
    return np.random.default_rng(pe).integers(1, 256, size, np.uint8)


def buffers(size):
    """An empty inbox, this PE's data, and the other PE's number."""
    me = shmem.my_pe()
    return shmem.zeros(size, np.uint8), symmetric(data_of(me, size)), 1 - me


@pytest.mark.parametrize("pipe", [cce.PIPE_S, cce.PIPE_MTE3], ids=["scalar", "staged"])
def test_puts_and_gets_at_any_alignment_touch_only_their_bytes(cosim, pipe):
    pieces = [(1, 7, 1), (3, 0, 63), (70, 33, 65), (200, 5, 0), (211, 190, 2500)]

    def main():
        inbox, outbox, peer = buffers(2800)
        fetched, wanted = acl.malloc(2800), np.zeros(2800, np.uint8)
        acl.write(fetched, wanted)

        def body():
            for to, start, size in pieces:
                shmem.udma_put_nbi(inbox + to, outbox + start, size, peer, wqe_pipe=pipe)
                shmem.udma_get_nbi(fetched + to, outbox + start, size, peer, wqe_pipe=pipe)
            assert shmem.udma_quiet(peer) is CqeStatus.OK
            shmem.barrier_all_vec()

        on_device(body)
        for to, start, size in pieces:
            wanted[to : to + size] = data_of(peer, 2800)[start : start + size]
        np.testing.assert_array_equal(acl.read(inbox, 2800), wanted)
        np.testing.assert_array_equal(acl.read(fetched, 2800), wanted)

    passes(cosim, main, seed=1)


@pytest.mark.parametrize(("sq_depth", "cq_depth"), [(4, 4), (8, 2), (4, 16)])
@pytest.mark.parametrize("staged", [False, True], ids=["scalar", "staged"])
def test_two_block_wqes_wrap_small_rings_without_a_quiet(cosim, sq_depth, cq_depth, staged):
    """One put first makes the head odd, so every lap splits a WQE over the ring's end."""
    posts = 13

    def main():
        shmem.init_attr(sq_depth=sq_depth, cq_depth=cq_depth)
        inbox, outbox, peer = buffers(8 * (posts + 1))
        signals = shmem.zeros(posts, np.uint64)

        def body():
            buf = cce.ubuf(256) if staged else None
            shmem.udma_put_nbi(inbox, outbox, 8, peer)
            for i in range(posts):
                at = 8 * (i + 1)
                shmem.udma_put_signal_nbi(
                    inbox + at, outbox + at, 8, signals + i, i << 40, peer, buf=buf
                )
            shmem.udma_quiet(peer)
            shmem.barrier_all_vec()

        on_device(body)
        size = 8 * (posts + 1)
        np.testing.assert_array_equal(acl.read(inbox, size), data_of(peer, size))
        assert acl.read(signals, posts).tolist() == [i << 40 for i in range(posts)]

    warns(cosim, main, "writes its end past the ring", seed=2)


@pytest.mark.long
def test_the_full_size_ring_and_its_16_bit_index_wrap(cosim):
    def main():
        counter = shmem.zeros(1, np.uint32)

        def body():
            shmem.udma_post_send(WorkRequest(Opcode.NOP), 1)
            for _ in range(33_000):
                shmem.udma_atomic_inc(counter, 1)
            return shmem.udma_atomic_fetch(counter, 1) if not shmem.udma_quiet(1) else None

        return on_device(body) if shmem.my_pe() == 0 else None

    assert passes(cosim, main, check=False)[0] == 33_000


def test_a_full_cq_holds_its_queue_until_a_quiet(cosim):
    def program(quiets):
        def main():
            shmem.init_attr(sq_depth=16, cq_depth=2)
            inbox, outbox, peer = buffers(64)
            signals = shmem.zeros(3, np.uint64)

            def body():
                for i in range(3):
                    shmem.udma_put_signal_nbi(inbox + i, outbox, 1, signals + i, 1, peer)
                if quiets:
                    shmem.udma_quiet(peer)
                shmem.wait_until_all(signals, 3, None, shmem.CMP_EQ, 1)

            on_device(body)

        return main

    passes(cosim, program(quiets=True))
    fails(cosim, program(quiets=False), "deadlock", "room in the CQ, which only udma_quiet(1)")


def test_inline_data_several_sges_and_wqes_without_a_cqe(cosim):
    def main():
        shmem.init_attr(sq_depth=8)
        inbox, outbox, peer = buffers(512)
        signal, scattered = shmem.zeros(1, np.uint64), shmem.zeros(64, np.uint8)
        text = bytes(range(1, 201))
        requests = [
            WorkRequest(Opcode.WRITE, inbox, inline=text, cqe=False),
            WorkRequest(Opcode.NOP, cqe=False),
            WorkRequest(Opcode.WRITE, inbox + 200, [(outbox + 9, 3), (outbox, 0), (outbox + 1, 5)]),
            WorkRequest(Opcode.READ, outbox, [(scattered + 32, 4), (scattered, 4)], cqe=False),
            WorkRequest(Opcode.WRITE_WITH_NOTIFY, inbox, signal=(signal, 77), cqe=False),
            *(
                WorkRequest(Opcode.WRITE, inbox + 300 + i, inline=b"z", cqe=False)
                for i in range(20)
            ),
        ]

        def body():
            for request in requests:
                shmem.udma_post_send(request, peer)
            shmem.udma_quiet(peer)
            shmem.barrier_all_vec()

        on_device(body)
        theirs = data_of(peer, 512).tobytes()
        wanted = text + theirs[9:12] + theirs[1:6] + bytes(92) + b"z" * 20 + bytes(192)
        assert acl.read(inbox, 512).tobytes() == wanted
        assert acl.read(scattered, 36).tobytes() == theirs[4:8] + bytes(28) + theirs[:4]
        assert acl.read(signal, 1) == 77

    passes(cosim, main, seed=3)


@pytest.mark.parametrize(
    ("opcode", "function", "dtype"),
    [
        (ReduceOpcode.ADD, np.add, np.float16),
        (ReduceOpcode.MAX, np.maximum, np.int8),
        (ReduceOpcode.MIN, np.minimum, np.uint32),
    ],
)
def test_a_write_with_reduce(cosim, opcode, function, dtype):
    first, second = np.arange(40).astype(dtype), np.arange(40)[::-1].astype(dtype)

    def main():
        target, source, peer = symmetric(first), symmetric(second), 1 - shmem.my_pe()
        request = WorkRequest(Opcode.WRITE, target, [(source, second.nbytes)], reduce=opcode)
        on_device(lambda: shmem.udma_post_send(request, peer))
        shmem.udma_quiet(peer)
        shmem.barrier_all()
        np.testing.assert_array_equal(acl.read(target, 40), function(first, second))

    passes(cosim, main)


def overwrites(order):
    """Pairs of puts to one byte each. Returns how often the first of a pair landed last."""

    def main():
        inbox, values = shmem.zeros(24, np.uint8), symmetric(np.arange(3, dtype=np.uint8))

        def body():
            for i in range(24):
                for value in (1, 2):
                    sges = [(values + value, 1)]
                    request = WorkRequest(Opcode.WRITE, inbox + i, sges, place_odr=order[value - 1])
                    shmem.udma_post_send(request, 1)
            shmem.udma_quiet(1)

        if shmem.my_pe() == 0:
            on_device(body)
        shmem.barrier_all()
        return int(np.count_nonzero(acl.read(inbox, 24) == 1))

    return main


def test_unordered_wqes_pass_each_other_under_seeds_and_race_under_all(cosim):
    main = overwrites([PlaceOrder.NONE] * 2)
    text = "no udma_quiet(1) between udma_post_send"
    passed = [fails(cosim, main, "data-race", text, seed=seed).returns[1] for seed in range(4)]
    assert passed[0] == 0 and any(passed[1:])


def test_repeating_a_put_as_a_benchmark_does_is_no_race(cosim):
    def main():
        inbox, outbox, peer = buffers(200)
        on_device(lambda: [shmem.udma_put_nbi(inbox, outbox, 200, peer) for _ in range(3)])
        shmem.udma_quiet(peer)
        shmem.barrier_all()
        np.testing.assert_array_equal(acl.read(inbox, 200), data_of(peer, 200))

    passes(cosim, main, seed=1)


def test_a_strong_wqe_waits_for_relaxed_ones_but_not_for_unordered_ones(cosim):
    for seed in range(3):
        main = overwrites([PlaceOrder.RELAXED, PlaceOrder.STRONG])
        assert passes(cosim, main, seed=seed)[1] == 0
    fails(cosim, overwrites([PlaceOrder.NONE, PlaceOrder.STRONG]), "data-race", "udma_quiet(1)")


def test_a_fence_lets_a_write_forward_what_a_read_fetched(cosim):
    def program(fence):
        def main():
            inbox, outbox, peer = buffers(600)
            relay = acl.malloc(600)

            def body():
                shmem.udma_get_nbi(relay, outbox, 600, peer)
                request = WorkRequest(Opcode.WRITE, inbox, [(relay, 600)], fence=fence)
                shmem.udma_post_send(request, peer)
                shmem.udma_quiet(peer)
                shmem.barrier_all_vec()

            on_device(body)
            return bool((acl.read(inbox, 600) == data_of(shmem.my_pe(), 600)).all())

        return main

    assert passes(cosim, program(fence=True), seed=1) == [True, True]
    assert not any(fails(cosim, program(fence=False), "data-race", "udma_get_nbi").returns)


@pytest.mark.parametrize("seed", range(4))
def test_data_lands_before_its_own_signal(cosim, seed):
    size = 9000

    def main():
        inbox, outbox, peer = buffers(size)
        signal, snapshot = shmem.zeros(1, np.uint64), acl.malloc(size)

        def body():
            shmem.udma_put_signal_nbi(inbox, outbox, size, signal, 5, peer)
            shmem.wait_until(signal, shmem.CMP_EQ, 5)
            shmem.get(snapshot, inbox, size, shmem.my_pe())
            shmem.udma_quiet(peer)

        on_device(body)
        np.testing.assert_array_equal(acl.read(snapshot, size), data_of(peer, size))

    passes(cosim, main, seed=seed)


@pytest.mark.parametrize("step", ["nothing", "quiet", "fence"])
def test_a_signal_does_not_vouch_for_an_earlier_put(cosim, step):
    def main():
        inbox, outbox, peer = buffers(128)
        signal = shmem.zeros(1, np.uint64)

        def body():
            shmem.udma_put_nbi(inbox, outbox, 64, peer)
            getattr(shmem, step, lambda: None)()
            shmem.udma_put_signal_nbi(inbox + 64, outbox, 64, signal, 1, peer)
            shmem.wait_until(signal, shmem.CMP_EQ, 1)
            cce.ld_dev(inbox)
            shmem.udma_quiet(peer)

        on_device(body)

    fails(cosim, main, "data-race", ") between udma_put_nbi at test_udma.py")


def test_a_missing_quiet_is_named_with_the_put_and_the_barrier(cosim):
    def main():
        inbox, outbox, peer = buffers(64)

        def body():
            shmem.udma_put_nbi(inbox, outbox, 64, peer)
            shmem.barrier_all_vec()

        on_device(body)
        acl.read(inbox, 64)

    result = fails(cosim, main, "data-race", "no udma_quiet(")
    put = main.__code__.co_firstlineno + 4
    step = (
        f"between udma_put_nbi at test_udma.py:{put} and barrier_all_vec at test_udma.py:{put + 1}"
    )
    assert step in result.errors[0].message
    assert [finding.kind for finding in result.findings] == ["data-race"]


BAD_REQUESTS = {
    "token": (
        lambda far, near: WorkRequest(Opcode.WRITE, far, [(near, 8)], token_value=1),
        CqeStatus.REMOTE_ACCESS,
        "access-fault",
    ),
    "opcode": (
        lambda far, near: WorkRequest(Opcode.SEND, far, [(near, 8)]),
        CqeStatus.UNSUPPORTED_OPCODE,
        "misuse",
    ),
    "atomic width": (
        lambda far, near: WorkRequest(Opcode.FAA, far, [(near, 2)], operands=b"\1\0"),
        CqeStatus.LOCAL_LENGTH,
        "misuse",
    ),
    "misaligned atomic": (
        lambda far, near: WorkRequest(Opcode.CAS, far + 1, [(near, 4)], operands=bytes(8)),
        CqeStatus.REMOTE_UNSUPPORTED,
        "misuse",
    ),
    "over 256 MiB": (
        lambda far, near: WorkRequest(Opcode.WRITE, far, [(near, (256 << 20) + 1)], cqe=False),
        CqeStatus.LOCAL_LENGTH,
        "misuse",
    ),
}


@pytest.mark.parametrize("name", BAD_REQUESTS)
def test_an_error_cqe_is_reported_and_flushes_only_its_own_queue(cosim, name):
    make, status, kind = BAD_REQUESTS[name]

    def main():
        far, near = (shmem.zeros(257 << 20, np.uint8) for _ in range(2))
        inbox, outbox, _ = buffers(8)

        def body():
            shmem.udma_post_send(make(far, near), 1)
            statuses = [shmem.udma_quiet(1)]
            for peer in (1, 2):
                shmem.udma_put_nbi(inbox, outbox, 8, peer)
                statuses.append(shmem.udma_quiet(peer))
            return statuses

        statuses = on_device(body) if shmem.my_pe() == 0 else None
        shmem.barrier_all()
        return statuses or bool(acl.read(inbox, 8).any() or acl.read(far, 8).any())

    text = f"to PE 1, failed with CQE status {status >> 8}/{status & 0xFF}"
    result = fails(cosim, main, kind, text, pes=3)
    assert list(result.returns) == [[status, CqeStatus.FLUSHED, CqeStatus.OK], False, True]
    assert result.errors[0].sites[0].line == main.__code__.co_firstlineno + 5


def test_an_error_cqe_is_reported_with_no_quiet_and_no_checker(cosim):
    def main():
        inbox, outbox, peer = buffers(8)
        request = WorkRequest(Opcode.WRITE, inbox, [(outbox, 8)], token_value=1)
        on_device(lambda: shmem.udma_post_send(request, peer))

    fails(cosim, main, "access-fault", "the token is wrong", check=False)


def hand_over(flush, order):
    """Core 0 and then, much later, core 1 put to the same peer."""

    def main():
        inbox, outbox, peer = buffers(128)

        def body():
            core = cce.get_block_idx()
            if core == 1 and order:
                shmem.barrier_all_vec()
            cce.spend(2000 * core)
            shmem.udma_put_nbi(inbox + 64 * core, outbox + 64 * core, 64, peer)
            shmem.udma_quiet(peer)
            if flush:
                shmem.quiet()
            if core == 0 and order:
                shmem.barrier_all_vec()
            shmem.barrier_all_vec()

        on_device(body, blocks=2)
        np.testing.assert_array_equal(acl.read(inbox, 128), data_of(peer, 128))

    return main


def test_a_queue_passes_to_another_core_only_with_a_flush_and_a_sync(cosim):
    passes(cosim, hand_over(flush=True, order=True))
    fails(cosim, hand_over(flush=False, order=True), "misuse", "two cores use the UDMA queue")
    fails(cosim, hand_over(flush=True, order=False), "misuse", "give each peer to one core")


def test_a_cube_core_posts_by_scalar_stores_only(cosim):
    def program(**options):
        def main():
            inbox, outbox, peer = buffers(64)
            on_device(lambda: shmem.udma_put_nbi(inbox, outbox, 64, peer, **options), ratio=(1, 0))
            shmem.udma_quiet(peer)
            shmem.barrier_all()
            np.testing.assert_array_equal(acl.read(inbox, 64), data_of(peer, 64))

        return main

    passes(cosim, program(wqe_pipe=cce.PIPE_S))
    fails(cosim, program(), "misuse", "or pass wqe_pipe=PIPE_S")


@pytest.mark.parametrize(
    "call",
    [
        lambda p: shmem.udma_put_nbi(p, p, 1, 1 - shmem.my_pe()),
        lambda p: shmem.udma_quiet(1),
        lambda p: shmem.udma_atomic_fetch_add(p, 1, 1),
        lambda p: shmem.atomic_or(p, 1, 1),
        lambda p: shmem.handle_wait(shmem.TEAM_WORLD),
    ],
    ids=["put", "quiet", "atomic", "bitwise", "handle wait"],
)
def test_udma_on_a_chip_without_it_is_a_usage_error(cosim, call):
    with pytest.raises(UsageError, match=r"needs UDMA, which 910B1 lacks; .*950PR_9599"):
        run(cosim, lambda: call(shmem.zeros(1, np.int32)), chip="910B1")
