"""What the C++ host runtime has and ``acl`` lacks: devices, contexts, and the launch by symbol."""

from dataclasses import dataclass
from typing import Any, NoReturn, cast

from ascend_hdl.config.topology import MAX_PES

from .. import acl
from ..base.arguments import integer
from ..base.errors import Fault
from ..base.findings import Kind
from ..engine.pointer import Pointer
from ..engine.process import current
from ..engine.world import Pe
from ..frontends.cpp.context import Context, run_core
from ..frontends.cpp.executable import CompiledKernel
from ..frontends.cpp.instance import Instance
from ..host.host import current_host
from ..host.launch import Kernel
from ..host.stream import Event, Stream
from .handles import Handles

__all__ = ["launch_compiled", "require_device"]

_DEVICES_OF_A_SERVER = 8
_CONTEXT = 0x4000  # The handle of a PE's one context.


@dataclass
class _Selection:
    pe: Pe
    device: int = -1
    users: int = 0
    """``aclrtSetDevice`` and ``aclrtResetDevice`` count, as the vendor's do."""


def _selection() -> _Selection:
    return current().pe.state(_Selection)


def require_device() -> None:
    if not _selection().users:
        call = current().here().call or "a launch"
        raise Fault(
            f"{call} needs a device: call aclrtSetDevice first, and reset it only at the end"
        )


def initialise() -> None:
    current_host().call()


def finalise() -> None:
    current_host().call()
    _selection().users = 0


def set_device(device: int) -> None:
    """A device's number is its place in its own server, so several PEs may give the same one."""
    current_host().call()
    selection, device = _selection(), integer("the device", device, 0, MAX_PES - 1)
    if selection.users and device != selection.device:
        raise Fault(
            f"this PE uses device {selection.device} already. ascend-cosim does not model a "
            "process with several devices: run one process for each, with --pes"
        )
    selection.device, selection.users = device, selection.users + 1


def reset_device(device: int) -> None:
    current_host().call()
    selection = _selection()
    if selection.device >= 0 and device != selection.device:
        raise Fault(f"this PE set device {selection.device}, and cannot reset device {device}")
    selection.users = max(selection.users - 1, 0)


def get_device() -> int:
    require_device()
    return _selection().device


def get_device_count() -> int:
    return max(_DEVICES_OF_A_SERVER, acl.get_device_count())


def get_cube_count() -> int:
    return acl.get_chip().cubes


def get_soc_name() -> bytes:
    return f"Ascend{acl.get_chip().name}".encode()


def create_context(device: int) -> int:
    set_device(device)
    return _CONTEXT


def get_context() -> int:
    require_device()
    return _CONTEXT


def set_context(context: int) -> None:
    if context != get_context():
        raise Fault("expected a context from aclrtCreateContext or aclrtGetCurrentContext")


def destroy_context(context: int) -> None:
    set_context(context)
    reset_device(_selection().device)


def destroy_event(event: Event) -> None:
    host = current_host()
    host.call()
    host.pe.state(Handles).forget(event)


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
