"""Order among the pipes of a core, and among cores."""

from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.ffts import FLAGS, Message, Mode

from ..aicore.core import AiCore, current_core
from ..aicore.flags import set_base, set_cross_core, wait_cross_core
from ..aicore.pipes import Pipe, PipeEvent
from ..base.arguments import integer
from ..base.errors import Fault
from ..host.overlap import meets_whole_launch

PIPE_S = Pipe.S
PIPE_V = Pipe.V
PIPE_M = Pipe.M
PIPE_MTE1 = Pipe.MTE1
PIPE_MTE2 = Pipe.MTE2
PIPE_MTE3 = Pipe.MTE3
PIPE_FIX = Pipe.FIX
PIPE_ALL = Pipe.ALL

_EVENTS = 8
_MESSAGE = Codec(Message)


def require_pipe(pipe: Pipe, *refused: Pipe) -> Pipe:
    if not isinstance(pipe, Pipe):
        raise Fault(f"expected a pipe such as PIPE_MTE2, not {pipe!r}")
    if pipe in refused:
        raise Fault(f"{current_core().here().call} cannot take PIPE_{pipe.name}")
    return pipe


def _event(source: Pipe, target: Pipe, number: int) -> PipeEvent:
    core = current_core()
    key = (
        require_pipe(source, Pipe.ALL),
        require_pipe(target, Pipe.ALL),
        integer("the event id", number, 0, _EVENTS - 1),
    )
    if key not in core.pipe_events:
        if source is target:
            raise Fault("an event joins two different pipes; within one, use pipe_barrier")
        core.pipe_events[key] = PipeEvent(core.pipes, *key)
    return core.pipe_events[key]


def set_flag(src_pipe: Pipe, dst_pipe: Pipe, event_id: int) -> None:
    """Set the event once the earlier work of ``src_pipe`` is done."""
    _event(src_pipe, dst_pipe, event_id).set()


def wait_flag(src_pipe: Pipe, dst_pipe: Pipe, event_id: int) -> None:
    """Hold ``dst_pipe`` until the event is set, and clear it."""
    _event(src_pipe, dst_pipe, event_id).wait()


def pipe_barrier(pipe: Pipe) -> None:
    """Later work of the pipe starts after its earlier work is done. No cache is flushed."""
    core = current_core()
    if require_pipe(pipe, Pipe.S) is Pipe.ALL:
        core.drain_pipes()
    else:
        queue = core.pipe(pipe)
        queue.submit(queue.barrier)


def set_ffts_base_addr(address: int) -> None:
    """Pass ``acl.get_hardware_sync_addr()`` before any cross-core flag. 950 does not need it."""
    core = current_core()
    address = address if isinstance(address, int) else int(address)
    set_base(core, integer("the address", address, 0, (1 << 48) - 1))


def ffts_msg(mode: int, flag_id: int) -> int:
    """Mode 0 joins all cores of one kind; 1 a block's vector cores; 2 its cube and vector cores."""
    mode, flag = integer("the mode", mode, 0, 2), integer("the flag id", flag_id, 0, FLAGS - 1)
    return _MESSAGE.pack(count=1, mode=mode, flag=flag)


def ffts_cross_core_sync(pipe: Pipe, msg: int) -> None:
    """Send the message once the earlier work of ``pipe`` is done. The scalar unit goes on."""
    core, pipe = current_core(), require_pipe(pipe, Pipe.S, Pipe.ALL)
    msg = integer("the message", msg, 0, 0xFFFF)
    fields = _MESSAGE.unpack(msg)
    if fields.mode == Mode.ALL:
        meets_whole_launch(core)
    set_cross_core(core, pipe, fields.mode, fields.flag, msg)


def wait_flag_dev(*pipe_and_id: int) -> None:
    """``(flag_id)`` stops the core until the flag's counter is above 0, and takes 1 from it.

    On 950, ``(pipe, flag_id)`` holds only that pipe.
    """
    core = current_core()
    if len(pipe_and_id) not in (1, 2) or isinstance(pipe_and_id[-1], Pipe):
        raise Fault("wait_flag_dev takes (flag_id), or on 950 (pipe, flag_id)")
    *pipes, flag_id = pipe_and_id
    pipe = require_pipe(pipes[0], Pipe.ALL) if pipes else Pipe.S  # type: ignore[arg-type]
    if pipe is not Pipe.S:
        core.require_950("a wait that holds a single pipe")
    wait_cross_core(core, pipe, False, integer("the flag id", flag_id, 0, FLAGS - 1))


def set_intra_block(pipe: Pipe, flag_id: int) -> None:
    """950: signal the block's other side. A cube core reaches vector core 1 with ids from 16."""
    core, pipe = current_core(), require_pipe(pipe, Pipe.ALL)
    flag = _intra_block_flag(core, flag_id)
    set_cross_core(core, pipe, Mode.INTRA_BLOCK, flag, None)


def wait_intra_block(pipe: Pipe, flag_id: int) -> None:
    """950: hold ``pipe`` for a set. A cube core hears vector core 1 with ids from 16."""
    core, pipe = current_core(), require_pipe(pipe, Pipe.ALL)
    wait_cross_core(core, pipe, True, _intra_block_flag(core, flag_id))


def _intra_block_flag(core: AiCore, flag_id: int) -> int:
    core.require_950("an intra-block flag")
    if not core.world.chip.config.ffts.intra_block:
        raise Fault("an intra-block flag needs ffts.intra_block=1, and this RTL has 0")
    return integer("the flag id", flag_id, 0, (2 if core.is_cube else 1) * FLAGS - 1)
