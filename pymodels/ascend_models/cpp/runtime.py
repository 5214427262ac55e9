"""What the C++ host runtime has and ``acl`` lacks: devices, contexts, and the launch by symbol."""

from dataclasses import dataclass
from typing import Any, NoReturn, cast

from ascend_hdl.config.topology import MAX_PES

from .. import acl
from ..base.arguments import integer
from ..base.errors import Fault
from ..base.findings import Kind
from ..base.memory import Allocation
from ..engine.pointer import Pointer
from ..engine.process import current
from ..engine.world import DEVICE_MEMORY, DEVICE_MEMORY_BYTES, Pe
from ..frontends.cpp.context import Context, run_core
from ..frontends.cpp.executable import CompiledKernel
from ..frontends.cpp.instance import Instance
from ..host.events import Event
from ..host.host import Host, current_host, stream_of
from ..host.launch import Kernel
from ..host.stream import Stream
from .handles import Handles
from .job import current_thread

__all__ = ["launch_compiled", "require_device"]

_DEVICES_OF_A_SERVER = 8
_EVENT_SYNC = 1
_FIRST_CONTEXT = 0x4000  # The handle of a device's one context is this, plus its number.


@dataclass
class _Selection:
    pe: Pe
    device: int = -1
    users: int = 0
    """``aclrtSetDevice`` and ``aclrtResetDevice`` count, as the vendor's do."""


def _selection() -> _Selection:
    return current().pe.state(_Selection)


def _selection_of(device: int) -> _Selection:
    """If main runs on each PE, a device's number is its place in a server, which others share."""
    thread, pes = current_thread(), current().world.pes
    device = integer("the device", device, 0, MAX_PES - 1)
    if thread.job.has_all_pes:
        if device >= len(pes):
            raise Fault(
                f"there is no device {device}: main runs once, so device N is PE N, and the run "
                f"has {len(pes)}. Raise --pes, or give --launch per-pe to run main on each PE"
            )
        return pes[device].state(_Selection)
    if (selection := _selection()).users and device != selection.device:
        raise Fault(
            f"this PE uses device {selection.device}, and cannot use device {device} too, since "
            "main runs on each PE. For one main that drives all the devices, give --launch once"
        )
    return selection


def require_device() -> None:
    if isinstance(current(), Host) and not (current_thread().has_device and _selection().users):
        call = current().here().call or "a launch"
        raise Fault(
            f"{call} needs a device: call aclrtSetDevice first, on each thread, and reset it only "
            "at the end"
        )


def initialise() -> None:
    current_host().call()


def finalise() -> None:
    thread = current_thread()
    thread.host.call()
    for pe in (thread.host.pe, *thread.pes) if thread.has_device else ():
        pe.state(_Selection).users = 0


def set_device(device: int) -> None:
    current_host().call()
    selection = _selection_of(device)
    selection.device, selection.users = device, selection.users + 1
    current_thread().select(selection.pe)


def reset_device(device: int, force: bool = False) -> None:
    current_host().call()
    selection = _selection_of(device)
    selection.users = 0 if force else max(selection.users - 1, 0)


def get_device() -> int:
    require_device()
    return _selection().device


def get_device_count() -> int:
    pes = acl.get_device_count()
    return pes if current_thread().job.has_all_pes else max(_DEVICES_OF_A_SERVER, pes)


def get_cube_count() -> int:
    return acl.get_chip().cubes


def get_vector_count() -> int:
    return acl.get_chip().vectors


def get_memory_info() -> tuple[int, int]:
    """The bytes that are free, and all of them."""
    require_device()
    used = sum(each.size for each in current().pe.memory.allocations if _is_malloced(each))
    return DEVICE_MEMORY_BYTES - used, DEVICE_MEMORY_BYTES


def _is_malloced(allocation: Allocation) -> bool:
    return allocation.freed is None and allocation.region.address == DEVICE_MEMORY


def get_soc_name() -> bytes:
    return f"Ascend{acl.get_chip().name}".encode()


def create_context(device: int) -> int:
    set_device(device)
    return get_context()


def get_context() -> int:
    return _FIRST_CONTEXT + get_device()


def set_context(context: int) -> None:
    device = context - _FIRST_CONTEXT
    if not (0 <= device < MAX_PES and (selection := _selection_of(device)).users):
        raise Fault("expected a live context from aclrtCreateContext or aclrtGetCurrentContext")
    current_thread().select(selection.pe)


def destroy_context(context: int) -> None:
    set_context(context)
    reset_device(get_device())


def create_event(flags: int, is_resettable: bool, needs_a_record: bool) -> Event:
    require_device()
    event = acl.create_event(resettable=is_resettable and bool(flags & _EVENT_SYNC))
    event.needs_a_record = needs_a_record
    if not flags & _EVENT_SYNC:
        event.refusal_to_wait = "a stream can wait only for an event that has ACL_EVENT_SYNC"
    return event


def event_timestamp(event: Event) -> int:
    host = current_host()
    host.call()
    return event.cycle_for(host) // host.world.chip.core_mhz


def abandon_stream(stream: Stream | None) -> None:
    """The vendor's returns once each task has ended or been dropped. Here they all end."""
    host = current_host()
    stream = stream_of(host, stream)
    waited_for = host.launches_ended[stream]
    acl.destroy_stream(stream)
    if host.launches_ended[stream] > waited_for:
        message = (
            f"{host.agent} destroys {stream.agent.name} by force, with work that it has not waited "
            "for. A device may drop that work: call aclrtSynchronizeStream first"
        )
        host.world.report.add(Kind.LEFTOVER, message, (host.agent, host.here()))


def destroy_event(event: Event) -> None:
    host = current_host()
    host.call()
    host.world.state(Handles).forget(event)


def copy_on_device(dst: Pointer, src: Pointer, size: int) -> None:
    require_device()
    acl.write(dst, acl.read(src, size))


def refuse(reason: str) -> NoReturn:
    raise Fault(reason)


def refuse_count(room: int, count: int) -> NoReturn:
    call = current().here().call
    raise Fault(f"{call} is asked for {count} bytes, but told that the destination has {room}")


def refuse_null() -> NoReturn:
    raise Fault(f"{current().here().call} goes through a null pointer", Kind.ACCESS_FAULT)


def launch(unit: str, mangled: str, blocks: int, stream: Stream | None, arguments: bytes) -> None:
    require_device()
    instance = cast(Context, current().source).instance
    kernels = instance.executable.kernels
    kernel = next((each for each in kernels if (each.unit, each.mangled) == (unit, mangled)), None)
    if kernel is None:
        raise Fault(f"the kernel {mangled} has no device code: an #if hides it from the cores")
    launch_compiled(instance, kernel, (blocks, stream), arguments)


def launch_compiled(
    instance: Instance, kernel: CompiledKernel, where: Any, arguments: bytes
) -> None:
    """``where`` is what goes between the brackets of a Python launch."""
    assert kernel.ratio is not None
    launchable = Kernel(lambda: run_core(instance, kernel, arguments), kernel.ratio, ffts=True)
    launchable.name = kernel.name
    launchable[where]()
