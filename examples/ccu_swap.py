"""Two PEs swap a block through their CCUs."""

import numpy as np

from ascend_models import acl, ccu, program

ADDRESS, TOKEN, DELIVERED = 1, 2, 4  # Bits of the channel's notify 0.


def swap(channel):
    outbox, inbox, token, size = ccu.load_args(4)
    ccu.write_variable_with_notify(channel, inbox, 0, 0, ADDRESS)
    ccu.write_variable_with_notify(channel, token, 1, 0, TOKEN)
    ccu.notify_wait(channel, 0, ADDRESS | TOKEN)

    there = ccu.RemoteAddr(ccu.get_res_by_channel(channel, 0), ccu.get_res_by_channel(channel, 1))
    sent = ccu.Event()
    with ccu.if_(size != 0):
        ccu.write(channel, there, ccu.LocalAddr(outbox, token), size, sent)
        ccu.event_wait(sent)
    ccu.notify_record(channel, 0, DELIVERED)
    ccu.notify_wait(channel, 0, DELIVERED)


@program(chip="950", pes=2, pe_range=(2, 2))
def main(size: int = 1000):
    me = acl.get_device()
    outbox, inbox = acl.malloc(size), acl.malloc(size)
    acl.memset(outbox, 10 + me, size)

    kernel = ccu.register(swap, ccu.create_channel(1 - me))
    stream = acl.create_stream()
    kernel[stream](outbox, inbox, ccu.get_mem_token(inbox), size)
    acl.synchronize_stream(stream)

    np.testing.assert_array_equal(acl.read(inbox, size), 11 - me)
