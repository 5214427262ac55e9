"""The C functions that allocate a CCU kernel's objects, and those that are one statement each."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from .. import ccu
from ..base.errors import Fault
from ..ccu import Address, Buffer, Channel, Event, LocalAddr, RemoteAddr, Variable
from ..ccu.assembler import ALL_BITS, current, whole
from ..ccu.operands import MAX_WORD
from ..drivers.ccu.resources import Resource
from .calls import dtype_named
from .ccu_recording import Recording, recording, session

__all__ = ["DATA_TYPES", "REDUCE_OPS", "refuse_v2"]

DATA_TYPES = {
    **dict(enumerate(("int8", "int16", "int32", "float16", "float32", "int64", "uint64"))),
    **dict(enumerate(("uint8", "uint16", "uint32", "float64", "bfloat16"), 7)),
}
"""numpy's name for each ``HcclDataType`` that has one."""
REDUCE_OPS = {0: "sum", 1: "prod", 2: "max", 3: "min"}

_SMALL_FLOATS = {14: "HIF8", 15: "FP8E4M3", 16: "FP8E5M2"}
_KINDS: dict[str, Any] = {each.__name__: each for each in (Variable, Address, Event, Buffer)}


def allocate(kind: str, count: int) -> int:
    """``count`` neighbours, whose handles follow the one that is returned."""
    kernel, cls = recording(), _KINDS[kind]
    handles = [next(session().numbers) for _ in range(whole("the count", count, 0, ALL_BITS))]
    kernel.needs[cls.resource] += count
    kernel.arrays.update(dict.fromkeys(handles, handles[0]))

    def make() -> None:
        if cls in (Event, Buffer):
            for handle in handles:
                kernel.allocate(cls, handle)
        else:
            made = [Address()] if cls is Address else ccu.Array(Variable, count)
            kernel.objects.update(zip(handles, made, strict=True))

    kernel.declare(make)
    return handles[0] if handles else 0


def allocate_place(is_remote: bool) -> list[int]:
    """The handles of a ``LocalAddr`` or a ``RemoteAddr``, of its address, and of its token."""
    kernel, handles = recording(), [next(session().numbers) for _ in range(3)]
    kernel.needs.update((Resource.GSA, Resource.XN))

    def make() -> None:
        place = RemoteAddr() if is_remote else LocalAddr()
        kernel.objects.update(zip(handles, (place, place.addr, place.token), strict=True))

    kernel.declare(make)
    return handles


def channel_variable(channel: int, index: int) -> int:
    kernel, handle, found = recording(), next(session().numbers), _channel(channel)
    kernel.channels.append(channel)
    kernel.declare(lambda: kernel.objects.update({handle: ccu.get_res_by_channel(found, index)}))
    return handle


def load_arg(variable: int, arg_id: int) -> None:
    """The vendor moves it to the kernel's start from inside a branch, but not out of a body."""
    kernel = recording()
    kernel.last_closed = None
    in_body = any(block.kind in ("Loop", "Func") for block in kernel.blocks)
    (kernel.add if in_body else kernel.declare)(
        lambda: ccu.load_arg(kernel.find(variable, Variable), arg_id)
    )


def record_named(tag: str, mask: int) -> None:
    recording().add(partial(ccu.event_record, tag, mask))


def wait_named(tag: str, mask: int) -> None:
    recording().add(partial(ccu.event_wait, tag, mask))


def load(address: int, is_variable: bool, first: int, count: int) -> None:
    _through_window(ccu.load, address, is_variable, range(first, first + count))


def store(address: int, is_variable: bool, first: int, count: int) -> None:
    _through_window(ccu.store, address, is_variable, range(first, first + count))


def _through_window(
    move: Callable[..., None], address: int, is_variable: bool, handles: range
) -> None:
    kernel = recording()
    variable = partial(kernel.find, kind=Variable)
    kernel.add(
        lambda: move(variable(address) if is_variable else address, list(map(variable, handles)))
    )


def reduce_buffers(
    handles: tuple[int, ...], source: int, result: int, op: int, length: int, event: int, mask: int
) -> None:
    kernel = recording()

    def run() -> None:
        buffers = [kernel.find(handle, Buffer) for handle in handles]
        size, done = kernel.find(length, Variable), kernel.find(event, Event)
        how = _data_type(source), _data_type(result), _reduce_op(op)
        ccu.reduce_buffers(buffers, len(buffers), *how, size, done, mask)
        in_one_array = len({kernel.arrays[handle] for handle in handles}) == 1
        current().hazards.buffers(current().here(), [each.id for each in buffers], in_one_array)

    kernel.add(run)


def refuse_v2(what: str) -> NoReturn:
    raise Fault(
        f"{what} needs the Ascend 960's CCU (V2), which is not modelled. The 950's (V1) can only "
        "add two registers, and compare a variable with a number by == or !="
    )


def statement(name: str, operands: tuple[int, ...]) -> None:
    """``name`` is the C function's, and ``operands`` are its arguments."""
    kernel, (function, *kinds) = recording(), _STATEMENTS[name]
    pairs = list(zip(kinds, operands, strict=True))
    kernel.channels += [number & MAX_WORD for kind, number in pairs if kind is _channel]
    kernel.add(lambda: function(*(_operand(kernel, *pair) for pair in pairs)))


def _operand(kernel: Recording, kind: Any, number: int) -> Any:
    number &= MAX_WORD
    return kernel.find(number, kind) if isinstance(kind, type) and kind is not int else kind(number)


def _channel(number: int) -> Channel:
    return session().find(number, Channel, "a ChannelHandle")


def _data_type(code: int) -> Any:
    if code in _SMALL_FLOATS:  # numpy has no type for HIF8, so the builder takes these by name.
        return _SMALL_FLOATS[code]
    return dtype_named(DATA_TYPES[code]) if code in DATA_TYPES else f"HcclDataType {code}"


def _reduce_op(code: int) -> str:
    return REDUCE_OPS.get(code, f"HcclReduceOp {code}")


def _add(result: Variable | Address, left: Variable | Address, right: Variable | Address) -> None:
    result.set(left + right)


_DONE = (Event, int)
_COPY = (Variable, *_DONE)
_REDUCE = (Variable, _data_type, _reduce_op, *_DONE)
_STATEMENTS: dict[str, tuple[Callable[..., Any], ...]] = {
    "CcuVariableAssignImm": (Variable.set, Variable, int),
    "CcuVariableAssignVar": (Variable.set, Variable, Variable),
    "CcuVariableAddVarToVar": (_add, Variable, Variable, Variable),
    "CcuAddressAssignImm": (Address.set, Address, int),
    "CcuAddressAssignAddr": (Address.set, Address, Address),
    "CcuAddressAssignVar": (Address.set, Address, Variable),
    "CcuAddressAddVarToAddr": (_add, Address, Address, Variable),
    "CcuAddressAddAddrToAddr": (_add, Address, Address, Address),
    "CcuAddressAddAssignVar": (Address.__iadd__, Address, Variable),
    "CcuEventRecord": (ccu.event_record, *_DONE),
    "CcuEventWait": (ccu.event_wait, *_DONE),
    "CcuNotifyRecord": (ccu.notify_record, _channel, int, int),
    "CcuNotifyWait": (ccu.notify_wait, _channel, int, int),
    "CcuWriteVariableWithNotify": (ccu.write_variable_with_notify, _channel, Variable, *[int] * 3),
    "CcuLocalCopyMemToMem": (ccu.local_copy, LocalAddr, LocalAddr, *_COPY),
    "CcuLocalCopyMemToBuffer": (ccu.local_copy, Buffer, LocalAddr, *_COPY),
    "CcuLocalCopyBufferToMem": (ccu.local_copy, LocalAddr, Buffer, *_COPY),
    "CcuLocalMemReduce": (ccu.local_reduce, LocalAddr, LocalAddr, *_REDUCE),
    "CcuReadMemToMem": (ccu.read, _channel, LocalAddr, RemoteAddr, *_COPY),
    "CcuReadMemToBuffer": (ccu.read, _channel, Buffer, RemoteAddr, *_COPY),
    "CcuReadMemToMemReduce": (ccu.read_reduce, _channel, LocalAddr, RemoteAddr, *_REDUCE),
    "CcuWriteMemToMem": (ccu.write, _channel, RemoteAddr, LocalAddr, *_COPY),
    "CcuWriteBufferToMem": (ccu.write, _channel, RemoteAddr, Buffer, *_COPY),
    "CcuWriteMemToMemReduce": (ccu.write_reduce, _channel, RemoteAddr, LocalAddr, *_REDUCE),
}
"""The builder's function, and then what each operand is: a kind of object, or a conversion."""
