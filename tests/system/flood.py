"""Fills a reader of the transport, if memory is slow enough for the allowance to let it."""

import numpy as np

from ascend_models import acl, ccu, program

WORD, ADDS, FLOOD = 96, 15, 80 << 10


def flood():
    """Reductions to one place hold up the writer, and a long one backs up behind them."""
    source, target, token = ccu.load_args(3)
    here, there, done = ccu.LocalAddr(source, token), ccu.LocalAddr(target, token), ccu.Event()
    for bit in range(ADDS + 1):
        length = WORD if bit < ADDS else FLOOD
        ccu.local_reduce(there, here, length, np.int32, "sum", done, 1 << bit)
    ccu.event_wait(done, (2 << ADDS) - 1)


@program(chip="950", pes=2, needs="ccu")
def main():
    source, target = acl.malloc(FLOOD), acl.malloc(FLOOD)
    for buffer in (source, target):
        acl.write(buffer, np.ones(FLOOD // 4, np.int32))
    ccu.register(flood)(source, target, ccu.get_mem_token(target))
    acl.synchronize_stream()
