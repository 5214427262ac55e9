"""Mixture of experts: UDMA dispatches and combines tokens while the CCU broadcasts the weights."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ascend_models import Pointer, Range, acl, cce, ccu, kernel, program, shmem

from ._ccu_data import to_device
from ._ccu_mesh import MESH_PES
from ._checks import Guarded, expect
from .broadcast import broadcast

SIGNAL_STRIDE = 8
"""In uint64s: a cache line each, since a PE sets its own signal by a scalar store."""
WEIGHTS_AT, ROWS_AT, RESULTS_AT = 16 << 10, 32 << 10, 96 << 10
"""In UB, above the area that SHMEM's copies go through."""
CYCLES_PER_TOKEN = 8
ROOT = 0


class Exchange(NamedTuple):
    """Symmetric buffers with a slice of rows for each peer. Core ``i`` deals with PE ``i``."""

    outbox: Pointer
    inbox: Pointer
    signals: Pointer
    hidden: int
    capacity: int

    def rows(self, box: Pointer, pe: int) -> Pointer:
        return box + pe * self.capacity * self.hidden

    def send(self, count: int, peer: int) -> None:
        """The signal is the count plus 1, so that an empty slice is announced too."""
        me, words = shmem.my_pe(), count * self.hidden
        dst, src = self.rows(self.inbox, me), self.rows(self.outbox, peer)
        signal = self.signals + me * SIGNAL_STRIDE
        if peer == me:
            shmem.put_signal(dst, src, words, signal, count + 1, shmem.SIGNAL_SET, me)
        else:
            shmem.udma_put_signal_nbi(dst, src, words, signal, count + 1, peer)
            shmem.udma_quiet(peer)

    def receive(self, peer: int) -> int:
        return shmem.signal_wait_until(self.signals + peer * SIGNAL_STRIDE, shmem.CMP_GT, 0) - 1


def tokens_for(expert: int, routes: Pointer, count: int) -> list[int]:
    return [token for token in range(count) if routes[token] == expert]


@kernel(ratio=(0, 1))
def dispatch(there: Exchange, tokens: Pointer, routes: Pointer, count: int) -> None:
    expert, hidden = cce.get_block_idx(), there.hidden
    chosen, packed = tokens_for(expert, routes, count), there.rows(there.outbox, expert)
    for row, token in enumerate(chosen):
        shmem.put(packed + row * hidden, tokens + token * hidden, hidden, shmem.my_pe())
    there.send(len(chosen), expert)


@kernel(ratio=(0, 1))
def apply_expert(there: Exchange, back: Exchange, weights: Pointer) -> None:
    sender, hidden = cce.get_block_idx(), there.hidden
    if count := there.receive(sender):
        matrix, rows, results = (cce.ubuf(at, np.int32) for at in (WEIGHTS_AT, ROWS_AT, RESULTS_AT))
        size, shapes = 4 * count * hidden, [(count, hidden), (count, hidden), (hidden, hidden)]
        cce.copy_gm_to_ubuf_align(matrix, weights, 0, 1, 4 * hidden * hidden)
        cce.copy_gm_to_ubuf_align(rows, there.rows(there.inbox, sender), 0, 1, size)
        cce.pipe_barrier(cce.PIPE_ALL)
        cce.compute(np.matmul, results, rows, matrix, count=shapes, cycles=CYCLES_PER_TOKEN * count)
        cce.pipe_barrier(cce.PIPE_ALL)
        cce.copy_ubuf_to_gm_align(back.rows(back.outbox, sender), results, 0, 1, size)
        cce.pipe_barrier(cce.PIPE_ALL)
    back.send(count, sender)


@kernel(ratio=(0, 1))
def combine(back: Exchange, out: Pointer, routes: Pointer, count: int) -> None:
    expert, hidden = cce.get_block_idx(), back.hidden
    chosen, packed = tokens_for(expert, routes, count), back.rows(back.inbox, expert)
    assert back.receive(expert) == len(chosen)
    for row, token in enumerate(chosen):
        shmem.get(out + token * hidden, packed + row * hidden, hidden, shmem.my_pe())


def route(pe: int, pes: int, most: int) -> NDArray[np.int32]:
    """Low experts are popular and the last gets nothing. PE 1, unless it is last, has no tokens."""
    count = 0 if pe == 1 < pes - 1 else max(most - pe, 1)
    popularity = 1 / np.arange(1, pes)
    choices = np.random.default_rng(pe).choice(pes - 1, count, p=popularity / popularity.sum())
    return choices.astype(np.int32)


@program(chip="950", pes=8, pe_range=MESH_PES, needs=("udma", "ccu"))
def main(
    tokens: Annotated[int, Range(1, 256), "the most that one PE has"] = 12,
    hidden: Annotated[int, Range(1, 64), "int32 elements in a token"] = 16,
) -> None:
    me, pes = shmem.my_pe(), shmem.n_pes()
    routes = route(me, pes, tokens)
    count = len(routes)
    inputs = np.random.default_rng([me, 1]).integers(-99, 100, (count, hidden), np.int32)
    experts = np.random.default_rng([ROOT, 2]).integers(-9, 10, (pes, hidden, hidden), np.int32)

    boxes = [Guarded(shmem.malloc, pes * tokens * hidden, np.int32) for _ in range(4)]
    there, back = (
        Exchange(
            outbox.data, inbox.data, shmem.zeros(pes * SIGNAL_STRIDE, np.uint64), hidden, tokens
        )
        for outbox, inbox in (boxes[:2], boxes[2:])
    )
    weights = Guarded(acl.malloc, experts.size, np.int32)
    out = Guarded(acl.malloc, inputs.size, np.int32)
    master = to_device(experts if me == ROOT else np.zeros_like(experts))
    on_device, routes_on_device = (to_device(each).cast(np.int32) for each in (inputs, routes))
    send_weights = ccu.register(broadcast, ccu.mesh_channels(), is_root=me == ROOT)
    token, go_size = ccu.get_mem_token(weights.data), ccu.cal_go_size(experts.nbytes)

    main_stream, side_stream, loaded = acl.create_stream(), acl.create_stream(), acl.create_event()
    send_weights[side_stream](master, weights.data, token, 0, *go_size)
    acl.record_event(loaded, side_stream)
    dispatch[pes, main_stream](there, on_device, routes_on_device, count)
    acl.stream_wait_event(main_stream, loaded)
    apply_expert[pes, main_stream](there, back, weights.data + me * hidden * hidden)
    combine[pes, main_stream](back, out.data, routes_on_device, count)
    acl.synchronize_stream(main_stream)

    expect(out.data, np.einsum("th,thk->tk", inputs, experts[routes]), "the combined tokens")
    for buffer in (*boxes, weights, out):
        buffer.check_guards()
