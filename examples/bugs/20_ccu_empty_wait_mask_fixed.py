"""A CCU kernel waits for one bit for each channel, so its notify follows its data."""

import numpy as np

from ascend_models import acl, ccu, program

SIZE = 4096
ADDRESS, TOKEN, DELIVERED = 1, 2, 4


def exchange(channels):
    outbox, inbox, token = ccu.load_args(3)
    src, sent = ccu.LocalAddr(outbox, token), ccu.Event()
    for bit, channel in enumerate(channels):
        ccu.write_variable_with_notify(channel, inbox, 0, 0, ADDRESS)
        ccu.write_variable_with_notify(channel, token, 1, 0, TOKEN)
        ccu.notify_wait(channel, 0, ADDRESS | TOKEN)
        dst = ccu.RemoteAddr(ccu.get_res_by_channel(channel, 0), ccu.get_res_by_channel(channel, 1))
        ccu.write(channel, dst, src, SIZE, sent, 1 << bit)
    ccu.event_wait(sent, (1 << len(channels)) - 1)
    for channel in channels:
        ccu.notify_record(channel, 0, DELIVERED)
        ccu.notify_wait(channel, 0, DELIVERED)


@program(chip="950", pes=2, pe_range=(2, 2))
def main():
    me = acl.get_device()
    outbox, inbox = acl.malloc(SIZE), acl.malloc(SIZE)
    acl.memset(outbox, 10 + me, SIZE)

    stream = acl.create_stream()
    ccu.register(exchange, ccu.mesh_channels())[stream](outbox, inbox, ccu.get_mem_token(inbox))
    acl.synchronize_stream(stream)

    got = acl.read(inbox, SIZE)
    np.testing.assert_array_equal(got, 11 - me)
