"""Puts and gets over MTE and by the generic calls, from kernels, hosts and streams."""

import numpy as np
import pytest

from ascend_models import acl, cce, shmem
from ascend_models.shmem import NonContiguousCopyParam
from tests.models.harness import fails, on_device, passes, symmetric, warns

COUNT = 150
ENGINES = {
    "mte on 910B": ("910B1", shmem.DATA_OP_MTE),
    "mte on 950": ("950", shmem.DATA_OP_MTE),
    "udma": ("950", shmem.DATA_OP_UDMA),
}


def values_of(pe, dtype=np.int16):
    return (np.arange(COUNT) + 1 + 1000 * pe).astype(dtype)


def buffers(dtype=np.int16):
    me = shmem.my_pe()
    return shmem.zeros(COUNT, dtype), symmetric(values_of(me, dtype)), 1 - me


@pytest.mark.parametrize("where", ["kernel", "host"])
@pytest.mark.parametrize("engine", ENGINES)
def test_each_contiguous_form_moves_its_count_to_a_peer_and_to_itself(cosim, engine, where):
    chip, preferred = ENGINES[engine]
    names = [
        f"{way}{mem}{nbi}" for way in ("put", "get") for mem in ("", "mem") for nbi in ("", "_nbi")
    ]

    def main():
        shmem.init_attr(data_op_engine_type=preferred)
        inbox, outbox, peer = buffers()
        wanted = np.zeros(COUNT, np.int16)
        calls = [(name, pe) for name in names for pe in (peer, 1 - peer)]

        def body():
            for number, (name, pe) in enumerate(calls):
                at = 9 * number
                getattr(shmem, name)(inbox + at, outbox + at, 6, pe)
                if name.endswith("_nbi"):
                    by_udma = preferred is shmem.DATA_OP_UDMA and pe == peer
                    shmem.udma_quiet(pe) if by_udma else shmem.quiet()
                moved = slice(at, at + (3 if "mem" in name else 6))
                wanted[moved] = values_of(pe)[moved]

        on_device(body) if where == "kernel" else body()
        shmem.barrier_all()
        np.testing.assert_array_equal(acl.read(inbox, COUNT), wanted)

    to_itself = ["no queue to the PE itself"] * (preferred is shmem.DATA_OP_UDMA)
    warns(cosim, main, *to_itself, chip=chip)


def test_quiet_does_not_complete_a_generic_put_that_went_by_udma(cosim):
    def main():
        shmem.init_attr(data_op_engine_type=shmem.DATA_OP_UDMA)
        inbox, outbox, peer = buffers()
        shmem.put_nbi(inbox, outbox, COUNT, peer)
        shmem.quiet()
        shmem.barrier_all()
        acl.read(inbox, COUNT)

    fails(cosim, main, "data-race", "no udma_quiet(")


def test_mte_copies_go_through_the_given_or_configured_buffer_in_pieces(cosim):
    def main():
        inbox, outbox, peer = buffers()
        fetched = acl.malloc(2 * COUNT).cast(np.int16)
        shmem.set_mte_config(1024, 64, 2)

        def body():
            for offset in (0, 544, 1088):
                cce.ubuf(offset)[0] = 0x5A
            shmem.mte_put_nbi(inbox, outbox, COUNT, peer)
            shmem.mte_get_nbi(
                fetched, outbox, COUNT, peer, buf=cce.ubuf(512), ub_size=31, sync_id=1
            )
            shmem.mte_quiet()
            shmem.barrier_all_vec()
            return [cce.ubuf(offset)[0] for offset in (0, 544, 1088)]

        assert on_device(body) == [0x5A] * 3
        for result in (inbox, fetched):
            np.testing.assert_array_equal(acl.read(result, COUNT), values_of(peer))

    passes(cosim, main, chip="910B1", seed=1)


def test_two_copies_through_one_buffer_need_a_wait_between_them(cosim):
    def main():
        inbox, outbox, peer = buffers()

        def body():
            shmem.mte_put_nbi(inbox, outbox, 50, peer)
            shmem.mte_put_nbi(inbox + 50, outbox + 50, 50, peer)
            shmem.quiet()

        on_device(body)

    fails(cosim, main, "data-race", "no shmem.quiet() between mte_put_nbi", chip="910B1")


def test_ub_is_a_source_and_a_destination(cosim):
    def main():
        inbox, outbox, peer = buffers()

        def body():
            tile = cce.ubuf(64, np.int16)
            shmem.get_nbi(tile, outbox, NonContiguousCopyParam(3, 5, 10, 16), peer)
            cce.pipe_barrier(cce.PIPE_ALL)
            shmem.put_nbi(inbox, tile + 16, 5, peer)
            shmem.mte_put_nbi(inbox + 5, tile, NonContiguousCopyParam(2, 2, 32, 3), peer)
            shmem.quiet()
            shmem.barrier_all_vec()

        on_device(body)
        own = values_of(1 - peer)
        assert acl.read(inbox, 11).tolist() == [*own[10:15], *own[:2], 0, *own[20:22], 0]

    passes(cosim, main, chip="910B1")


@pytest.mark.parametrize("ub_size", [32, 96, 16384])
def test_strided_forms(cosim, ub_size):
    def main():
        inbox, outbox, peer = buffers(np.int64)
        fetched, rows = shmem.zeros(COUNT, np.int64), shmem.zeros(COUNT, np.int64)
        shmem.set_mte_config(0, ub_size, 0)
        shmem.iput(inbox, outbox, 3, 2, 7, peer)
        on_device(lambda: shmem.iget(fetched, outbox + 1, 1, 5, 7, peer))
        on_device(lambda: shmem.put(rows, outbox, NonContiguousCopyParam(3, 5, 6, 9), peer))
        shmem.barrier_all()

        theirs, wanted = values_of(peer, np.int64), np.zeros((3, COUNT), np.int64)
        wanted[0, :21:3], wanted[1, :7] = theirs[:14:2], theirs[1:36:5]
        wanted[2, :27].reshape(3, 9)[:, :5] = theirs[:18].reshape(3, 6)[:, :5]
        np.testing.assert_array_equal([acl.read(p, COUNT) for p in (inbox, fetched, rows)], wanted)

    passes(cosim, main, chip="910B1")


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.uint32, np.float64])
def test_p_g_and_ptr(cosim, dtype):
    def main():
        inbox, outbox, peer = buffers(dtype)
        shmem.p(inbox + 1, 7 + peer, peer)
        shmem.barrier_all()
        seen = shmem.g(outbox + 3, peer), on_device(lambda: shmem.ptr(outbox, peer)[4])
        assert seen == tuple(values_of(peer, dtype)[3:5])
        assert acl.read(inbox, 3).tolist() == [0, 7 + shmem.my_pe(), 0]

    passes(cosim, main, chip="910B1")


def test_a_wait_may_end_on_p(cosim):
    def main():
        inbox, outbox, peer = buffers()
        flag = shmem.zeros(1, np.int64)

        def body():
            shmem.put(inbox, outbox, COUNT, peer)
            shmem.p(flag, 1, peer)
            shmem.wait(flag, 0)
            return inbox[COUNT - 1]

        assert on_device(body) == values_of(peer)[-1]

    passes(cosim, main, chip="910B1", seed=1)


@pytest.mark.parametrize("operation", [shmem.SIGNAL_SET, shmem.SIGNAL_ADD], ids=["set", "add"])
@pytest.mark.parametrize(
    "name", ["put_signal", "put_signal_nbi", "putmem_signal", "putmem_signal_nbi"]
)
def test_put_with_signal(cosim, name, operation):
    def main():
        inbox, outbox, peer = buffers()
        signal = symmetric(np.array([10], np.int32))
        getattr(shmem, name)(inbox, outbox, 40, signal, 3, operation, peer)
        seen = shmem.signal_wait_until(signal, shmem.CMP_NE, 10)
        return seen, np.count_nonzero(acl.read(inbox, COUNT) == values_of(peer))

    wanted = (13 if operation is shmem.SIGNAL_ADD else 3, 20 if "mem" in name else 40)
    assert passes(cosim, main, chip="910B1") == [wanted] * 2


def test_calls_on_streams_do_not_hold_the_host(cosim):
    def main():
        inbox, outbox, peer = buffers()
        echo, signal = shmem.zeros(COUNT, np.int16), shmem.zeros(1, np.int32)
        stream = acl.create_stream()
        shmem.signal_wait_until_on_stream(signal, shmem.CMP_EQ, 2, stream)
        shmem.getmem_on_stream(echo, inbox, 2 * COUNT, 1 - peer, stream)
        shmem.putmem_on_stream(inbox, outbox, 2 * COUNT, peer)
        shmem.quiet_on_stream()
        shmem.signal_op_on_stream(signal, 2, shmem.SIGNAL_ADD, peer)
        acl.synchronize_stream(stream)
        acl.synchronize_stream(shmem.get_default_stream())
        np.testing.assert_array_equal(acl.read(echo, COUNT), values_of(peer))

    passes(cosim, main, chip="910B1", seed=2)
