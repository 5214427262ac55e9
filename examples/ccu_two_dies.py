"""Each PE adds its two neighbours' numbers. Each die fetches from one, and then adds a half."""

import numpy as np

from ascend_models import acl, ccu, program

ADDRESS, TOKEN, FETCHED = 1, 2, 4  # Bits of a channel's notify 0.


def fetch(channels, neighbour, own, inbox, token, size):
    for channel in channels:
        ccu.write_variable_with_notify(channel, own, 0, 0, ADDRESS)
        ccu.write_variable_with_notify(channel, token, 1, 0, TOKEN)
    for channel in channels:
        ccu.notify_wait(channel, 0, ADDRESS | TOKEN)
    (channel,) = [each for each in channels if each.peer == neighbour]
    there = ccu.RemoteAddr(ccu.get_res_by_channel(channel, 0), ccu.get_res_by_channel(channel, 1))
    ccu.read(channel, ccu.LocalAddr(inbox, token), there, size, arrived := ccu.Event())
    ccu.event_wait(arrived)
    for channel in channels:
        ccu.notify_record(channel, 0, FETCHED)
    for channel in channels:
        ccu.notify_wait(channel, 0, FETCHED)


def add_neighbours(die, channels, neighbour, meet):
    own, left, right, token, size, start, length = ccu.load_args(7)
    fetch(channels, neighbour, own, (left, right)[die], token, size)
    if meet:  # Each die goes on to use what the other has fetched.
        ccu.event_record(f"for die {1 - die}")
        ccu.event_wait(f"for die {die}")
    total, addend = ccu.LocalAddr(left + start, token), ccu.LocalAddr(right + start, token)
    ccu.local_reduce(total, addend, length, np.int32, "sum", added := ccu.Event())
    ccu.event_wait(added)


@program(chip="950", pes=4, pe_range=(2, 16))
def main(count: int = 100, meet: bool = True):
    me, pes, size = acl.get_device(), acl.get_device_count(), 4 * count
    neighbours = (me - 1) % pes, (me + 1) % pes
    own, left, right = (acl.malloc(size) for _ in range(3))
    acl.write(own, np.arange(count, dtype=np.int32) * (me + 1))

    kernels = [
        ccu.register(add_neighbours, die, ccu.mesh_channels(die), neighbours[die], meet, die=die)
        for die in (0, 1)
    ]
    half = count // 2 * 4
    for kernel, share in zip(kernels, [(0, half), (half, size - half)], strict=True):
        kernel[acl.create_stream()](own, left, right, ccu.get_mem_token(own), size, *share)
    acl.synchronize_device()

    expected = np.arange(count) * (sum(neighbours) + 2)
    np.testing.assert_array_equal(acl.read(left.cast(np.int32), count), expected)
