"""One CCU kernel's closing signal and the next one's opening signal have a bit each."""

from ascend_models import acl, ccu, program

POST_SYNC = 1 << 3
PRE_SYNC = 1 << 0


def first(channel):
    ccu.notify_record(channel, 0, POST_SYNC)
    ccu.notify_wait(channel, 0, POST_SYNC)


def second(channel):
    ccu.notify_record(channel, 0, PRE_SYNC)
    ccu.notify_wait(channel, 0, PRE_SYNC)


@program(chip="950", pes=2)
def main():
    channel = ccu.create_channel(1 - acl.get_device())
    kernels = ccu.register(first, channel), ccu.register(second, channel)
    stream = acl.create_stream()
    for kernel in kernels:
        kernel[stream]()
    acl.synchronize_stream(stream)
