"""Several CCU copies set the same event bit, and one wait is meant to cover them all.

An event bit does not count, so the wait ends when the first copy does. The cure is a bit for each
copy, and a wait for all of those bits.
"""

import numpy as np

from ascend_models import acl, ccu, program

BLOCK, BLOCKS = 256, 3


def copy_blocks():
    source, target, token = ccu.load_args(3)
    src, dst, done = ccu.LocalAddr(source, token), ccu.LocalAddr(target, token), ccu.Event()
    for _ in range(BLOCKS):
        ccu.local_copy(dst, src, BLOCK, done, 1)  # finding: lost-signal
        src.addr += BLOCK
        dst.addr += BLOCK
    ccu.event_wait(done, 1)  # finding: lost-signal


@program(chip="950", pes=1)
def main():
    data = np.arange(BLOCK * BLOCKS).astype(np.uint8)
    source, target = acl.malloc(len(data)), acl.malloc(len(data))
    acl.write(source, data)

    stream = acl.create_stream()
    ccu.register(copy_blocks)[stream](source, target, ccu.get_mem_token(source))
    acl.synchronize_stream(stream)

    np.testing.assert_array_equal(acl.read(target, len(data)), data)
