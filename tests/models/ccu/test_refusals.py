"""The builder refuses what the CCU cannot do, and names the line that asked for it."""

from functools import partial

import ml_dtypes
import numpy as np
import pytest

from ascend_models import UsageError, ccu
from ascend_models.ccu import Array, Buffer, Event, LocalAddr, RemoteAddr, Variable
from tests.models.ccu.offline import build


def in_loop(statement):
    with ccu.Loop() as loop:
        statement()
    return loop


def waiting():
    return in_loop(lambda: ccu.event_wait(Array(Event, 4)[0]))


def in_if(statement):
    with ccu.if_(Variable() == 0):
        statement()


@ccu.Func
def recursive(v):
    return recursive(v)


def fold(count, dtype, out_dtype, op="sum", buffers=8):
    ccu.reduce_buffers(Array(Buffer, buffers), count, dtype, out_dtype, op, 64, Event())


def broadcast_to(channel, count):
    size, targets = ccu.GoSize.from_args(), [RemoteAddr() for _ in range(count)]
    ccu.group_broadcast([channel] * count, LocalAddr(), targets, LocalAddr(), size)


REFUSED = {
    "16 bits, so it must be 0 to 0xffff, not 0x10000": lambda c: ccu.event_wait(Event(), 1 << 16),
    "not -0x1": lambda c: ccu.notify_record(c, 0, -1),
    "notify index must be 0 to 3, not 4": lambda c: ccu.notify_wait(c, 4),
    "variable index must be 0 to 3, not -1": lambda c: ccu.get_res_by_channel(c, -1),
    "not 0x10000000000000000": lambda c: Variable(1 << 64),
    "must be an integer, not float": lambda c: Variable(1.5),
    "can only add": lambda c: Variable() * 2,
    "compare with == or !=": lambda c: Variable() < 2,
    "compared to must be an integer, not Variable": lambda c: Variable() == Variable(),
    "has no value while the kernel is built": lambda c: bool(Variable() == 1),
    "use Python's own statement": lambda c: ccu.if_(True).__enter__(),
    "directly after an if_": lambda c: ccu.else_().__enter__(),
    "Address cannot be read back": lambda c: Variable(ccu.Address() + 1),
    "length must be 1 to 4096, not 4097": lambda c: ccu.read(c, Buffer(), RemoteAddr(), 4097, None),
    "must be 1 to 4096, not 8192": lambda c: ccu.local_copy(Buffer(), LocalAddr(), 8192, Event()),
    "0x10000000, not 0x0": lambda c: ccu.local_copy(LocalAddr(), LocalAddr(), 0, Event()),
    "remote must be a ccu.RemoteAddr": lambda c: ccu.write(c, LocalAddr(), Buffer(), 1, Event()),
    "channel must be a ccu.Channel": lambda c: ccu.write(None, RemoteAddr(), Buffer(), 1, Event()),
    "count must be 2 to 8, not 9": lambda c: fold(9, np.int32, None),
    "sum of int8 buffers widens": lambda c: fold(2, np.int8, None),
    "must be one of float16, not float32": lambda c: fold(2, np.float16, np.float32),
    "int32, not float64": lambda c: fold(2, np.float64, None),
    "sum, max, min, not 'prod'": lambda c: fold(2, np.int32, None, "prod"),
    "needs 4 buffers": lambda c: fold(2, np.int8, np.float32, buffers=2),
    "iterations must be 1 to 8191, not 8192": lambda c: ccu.Loop(8192),
    "addr_offset must be 0 to 0xffffffff": lambda c: ccu.Loop(1, 1 << 32),
    "clone_num must be 0 to 127, not 128": lambda c: ccu.get_parallel_param(128, 0, 1),
    "buffer_offset must be 0 to 2047": lambda c: ccu.get_offset_param(0, 2048, 0),
    "events by 4, but only 3": lambda c: ccu.loop_group([waiting()], clone_num=4, event_offset=1),
    "out of loop engines": lambda c: ccu.loop_group([waiting(), waiting()], clone_num=100),
    "max_loop_num has to say": lambda c: ccu.loop_group([waiting()], parallel=Variable()),
    "has no body": lambda c: ccu.loop_group([ccu.Loop()]),
    "cannot be empty": lambda c: in_loop(lambda: None),
    "cannot hold an event_record": lambda c: in_loop(lambda: ccu.event_record(Event())),
    "cannot hold an if_": lambda c: in_loop(lambda: in_if(None)),
    "cannot hold another Loop": lambda c: in_loop(waiting),
    "cannot hold a call": lambda c: in_loop(lambda: recursive(1)),
    "cannot hold a notify_record": lambda c: in_loop(lambda: ccu.notify_record(c, 0)),
    "cannot hold a write_variable_with_notify": lambda c: in_loop(
        lambda: ccu.write_variable_with_notify(c, 7, 0, 0)
    ),
    "a Func cannot hold a call": lambda c: recursive(1),
    "a Func cannot hold a Loop": lambda c: ccu.Func(waiting)(),
    "a Func cannot hold a loop_group": lambda c: ccu.Func(partial(ccu.loop_group, [waiting()]))(),
    "a Func cannot return a value": lambda c: ccu.Func(lambda v: v + v)(1),
    "wrong arguments": lambda c: recursive(1, 2),
    "out of buffers: wanted 1537": lambda c: Array(Buffer, 1537),
    "out of events": lambda c: Array(Event, 1024),
    "index must be -2 to 1, not 2": lambda c: Array(Event, 2)[2],
    "neighbours in a ccu.Array": lambda c: ccu.load(0, Array(Variable, 3)[::2]),
    "0 is never loaded": lambda c: ccu.load_arg(Variable(), 1),
    "argument 0 is already loaded": lambda c: ccu.load_arg(ccu.load_args(1)[0], 0),
    "the kernel's top level": lambda c: in_if(lambda: ccu.load_args(1)),
    "must be 1 to 16, not 17": lambda c: broadcast_to(c, 16),
    "size must be 0 to 0x100000000": lambda c: ccu.cal_go_size((4 << 30) + 1),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused(message):
    with pytest.raises(ccu.BuildError) as refusal:
        build(lambda channels: REFUSED[message](channels[0]), peers=1)
    assert message in str(refusal.value)
    assert str(refusal.value).startswith("test_refusals.py:")


def test_the_line_is_that_of_the_call():
    def kernel():
        event = Event()
        ccu.event_wait(event, 1 << 16)

    with pytest.raises(ccu.BuildError, match=f"py:{kernel.__code__.co_firstlineno + 2}: "):
        build(kernel)


def test_a_variable_of_another_kernel_is_refused():
    kept = []
    build(lambda: kept.append(Variable()))
    with pytest.raises(ccu.BuildError, match="belongs to another kernel"):
        build(lambda: kept[0].set(1))


def test_a_statement_outside_a_kernel_is_refused():
    with pytest.raises(ccu.BuildError, match=r"ccu\.register"):
        Variable()


@pytest.mark.parametrize(
    "dtype", ["hif8", ml_dtypes.float8_e4m3fn, np.dtype(ml_dtypes.float8_e5m2)]
)
def test_a_sum_that_only_the_model_lacks_is_no_fault_of_the_kernel(dtype):
    with pytest.raises(UsageError, match=r"test_refusals.py:\d+: a sum of .* is not modelled"):
        build(lambda _: fold(2, dtype, np.float16), peers=1)
