"""One CCU kernel's closing signal and the next one's opening signal are the same bit.

Kernels on one channel share its notifies. A fast PE sends the second signal before a slow peer has
taken the first; the two merge, and the peer waits for ever. The cure is a bit for each.
"""

from ascend_models import acl, ccu, program

POST_SYNC = 1 << 0
PRE_SYNC = 1 << 0


def first(channel):
    ccu.notify_record(channel, 0, POST_SYNC)
    ccu.notify_wait(channel, 0, POST_SYNC)  # finding: lost-signal


def second(channel):
    ccu.notify_record(channel, 0, PRE_SYNC)  # finding: lost-signal
    ccu.notify_wait(channel, 0, PRE_SYNC)


@program(chip="950", pes=2)
def main():
    channel = ccu.create_channel(1 - acl.get_device())
    kernels = ccu.register(first, channel), ccu.register(second, channel)
    stream = acl.create_stream()
    for kernel in kernels:
        kernel[stream]()
    acl.synchronize_stream(stream)
