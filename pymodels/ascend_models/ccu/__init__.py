"""Write CCU kernels in Python, and launch them. docs/api/ccu.md is the manual.

A kernel is a function that ``register`` runs once, on the host. The calls in it do nothing then
but record instructions, which the CCU runs at each launch.
"""

from .assembler import BuildError
from .control import Func, do_while, else_, if_, while_
from .groups import (
    LOCAL_COPY,
    GoSize,
    LoopGroupConfig,
    cal_go_size,
    group_broadcast,
    group_copy,
    group_local_reduce,
    group_reduce,
)
from .loops import Loop, get_loop_param, get_offset_param, get_parallel_param, loop_group
from .operands import (
    Address,
    Array,
    Buffer,
    Event,
    LocalAddr,
    RemoteAddr,
    Variable,
    load_arg,
    load_args,
)
from .reduction import ReduceOp
from .runtime import Kernel, create_channel, get_mem_token, mesh_channels, register
from .sync import (
    Channel,
    event_record,
    event_wait,
    get_res_by_channel,
    notify_record,
    notify_wait,
    write_variable_with_notify,
)
from .transfers import (
    load,
    local_copy,
    local_reduce,
    read,
    read_reduce,
    reduce_buffers,
    store,
    write,
    write_reduce,
)

__all__ = [
    "LOCAL_COPY",
    "Address",
    "Array",
    "Buffer",
    "BuildError",
    "Channel",
    "Event",
    "Func",
    "GoSize",
    "Kernel",
    "LocalAddr",
    "Loop",
    "LoopGroupConfig",
    "ReduceOp",
    "RemoteAddr",
    "Variable",
    "cal_go_size",
    "create_channel",
    "do_while",
    "else_",
    "event_record",
    "event_wait",
    "get_loop_param",
    "get_mem_token",
    "get_offset_param",
    "get_parallel_param",
    "get_res_by_channel",
    "group_broadcast",
    "group_copy",
    "group_local_reduce",
    "group_reduce",
    "if_",
    "load",
    "load_arg",
    "load_args",
    "local_copy",
    "local_reduce",
    "loop_group",
    "mesh_channels",
    "notify_record",
    "notify_wait",
    "read",
    "read_reduce",
    "reduce_buffers",
    "register",
    "store",
    "while_",
    "write",
    "write_reduce",
    "write_variable_with_notify",
]
