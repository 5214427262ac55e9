"""Three streams a PE pass a buffer round the ring, ordered by events, signals and barriers."""

from typing import Annotated

import numpy as np

from ascend_models import Pointer, Range, Settings, UsageError, acl, cce, kernel, program, shmem

from ._checks import Guarded, expect


@kernel(ratio=(1, 2))
def memset(array: Pointer, length: int, value: int, count: int) -> None:
    """All three cores of the block store the same words, as in SHMEM's own memset."""
    for i in range(min(count, length)):
        array[i] = value
    cce.dcci(array, cce.ENTIRE_DATA_CACHE)


@kernel(ratio=(0, 1))
def start_put(inbox: Pointer, outbox: Pointer, count: int, peer: int) -> None:
    shmem.udma_put_nbi(inbox, outbox, count, peer)


def word_of(pe: int) -> int:
    return 0x0A0B_0C00 + pe + 1


def check_size(settings: Settings) -> None:
    if (size := settings.params["size"]) % 4:
        raise UsageError(f"size must be a multiple of 4, not {size}")


@program(chip="950", pes=8, pe_range=(2, 32), needs="udma", validate=check_size)
def main(size: Annotated[int, Range(4, 64 << 10), "bytes per PE"] = 64) -> None:
    me, pes, count = shmem.my_pe(), shmem.n_pes(), size // 4
    left, right = (me - 1) % pes, (me + 1) % pes
    outbox, inbox, echo = (Guarded(lambda n: shmem.align(64, n), count, np.int32) for _ in range(3))
    senders, echo_ready = (shmem.align(64, 64).cast(np.int32) for _ in range(2))
    send, tally, fetch = (acl.create_stream() for _ in range(3))
    cleared, tallied, sent = (acl.create_event() for _ in range(3))

    for signal in (senders, echo_ready):
        memset[1, send](signal, 16, 0, 1)
    memset[1, send](outbox.data, count, word_of(me), count)
    shmem.barrier_all_on_stream(send)
    acl.record_event(cleared, send)

    # Queued before what it waits for: this stream holds one core while the others go on.
    acl.stream_wait_event(fetch, cleared)
    shmem.signal_wait_until_on_stream(echo_ready, shmem.CMP_EQ, 1, fetch)
    shmem.getmem_on_stream(echo.data, inbox.data, size, right, fetch)

    acl.stream_wait_event(tally, cleared)
    for peer in range(pes):
        shmem.signal_op_on_stream(senders, me + 1, shmem.SIGNAL_ADD, peer, tally)
    total = pes * (pes + 1) // 2
    shmem.signal_wait_until_on_stream(senders, shmem.CMP_GE, total, tally)
    acl.record_event(tallied, tally)

    start_put[1, send](inbox.data, outbox.data, count, right)
    shmem.handle_wait(shmem.TEAM_WORLD, send)
    shmem.signal_op_on_stream(echo_ready, 1, shmem.SIGNAL_SET, left, send)
    acl.record_event(sent, send)

    acl.stream_wait_event(fetch, tallied)
    acl.stream_wait_event(fetch, sent)  # handle_wait uses the same counter as this barrier.
    shmem.barrier_all_on_stream(fetch)
    acl.synchronize_device()

    for buffer, source, name in (
        (outbox, me, "outbox"),
        (inbox, left, "inbox"),
        (echo, me, "echo"),
    ):
        expect(buffer.data, np.full(count, word_of(source), np.int32), f"the {name}")
        buffer.check_guards()
    expect(senders, np.array([total], np.int32), "the sum of the signals")
