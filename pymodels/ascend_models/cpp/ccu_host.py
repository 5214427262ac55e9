"""A C++ host's calls that register and launch CCU kernels."""

from collections import Counter

from .. import ccu
from ..base.errors import Fault
from ..ccu.named_events import NamedEvents
from ..ccu.runtime import Runtime
from ..engine.pointer import Pointer
from ..host.host import current_host
from ..host.stream import Stream
from . import ccu_instances
from .ccu_instances import MISSIONS, CcuInstance
from .ccu_recording import Recording, recording, session
from .runtime import require_device

__all__: list[str] = []


def start_round(handle: int) -> None:
    require_device()
    instance = ccu_instances.find(handle)
    if instance.round is not None:
        raise Fault(
            "the last HcommCcuKernelRegisterStart still needs its HcommCcuKernelRegisterEnd"
        )
    instance.round, instance.used, instance.is_abandoned = [], Counter(), False
    instance.named_events = NamedEvents()


def _in_round(handle: int) -> tuple[CcuInstance, list[int]]:
    instance = ccu_instances.find(handle)
    if instance.round is None:
        call = current_host().here().call
        raise Fault(f"{call} needs a HcommCcuKernelRegisterStart before it")
    return instance, instance.round


def begin_kernel(handle: int) -> None:
    if _in_round(handle)[0].is_abandoned:
        raise Fault("a kernel of this round has failed, so end the round and start another")
    if session().recording is not None:
        raise Fault("a kernel's function cannot register another kernel")
    session().recording = Recording()


def abandon_round(handle: int) -> None:
    """As the vendor's does, a kernel that fails takes the others of its round with it."""
    instance, kernels = _in_round(handle)
    session().recording, instance.is_abandoned = None, True
    while kernels:
        del session().things[kernels.pop()]


def end_kernel(handle: int, die: int, name: str) -> int:
    (instance, kernels), recorded = _in_round(handle), recording()
    function = recorded.finish()
    function.__name__ = name or "kernel"
    session().recording = None
    if instance.die_follows_channels:
        channels = (session().things.get(each) for each in recorded.channels)
        die = next((each.die for each in channels if isinstance(each, ccu.Channel)), 0)
    die = ccu_instances.checked_die(die)
    instance.used.update((die, each) for each in recorded.needs.elements())
    instance.used[die, MISSIONS] += 1
    if not ccu_instances.fits(instance.used, instance.counts, "its instance"):
        abandon_round(handle)
        return 0
    current_host().pe.state(Runtime).named_events = instance.named_events
    reused = instance.missions[die][instance.used[die, MISSIONS] - 1 :]
    kernel = ccu.register(function, mission=reused[0] if reused else None, die=die)
    if not reused:
        instance.missions[die].append(kernel.mission)
    kernels.append(session().keep(kernel))
    return kernels[-1]


def end_round(handle: int) -> None:
    instance, kernels = _in_round(handle)
    instance.kernels += kernels
    instance.round = None


def _kernel(handle: int) -> ccu.Kernel:
    return session().find(handle, ccu.Kernel, "a CcuKernelHandle")


def argument_count(handle: int) -> int:
    return _kernel(handle).arg_count


def token(start: Pointer, size: int) -> int:
    require_device()
    if size == 0:
        raise Fault("a token is for at least one byte")
    current_host().check_bounds(start, size)
    return ccu.get_mem_token(start)


def launch(stream: Stream, handle: int, arguments: tuple[int, ...]) -> None:
    require_device()
    kernel, things = _kernel(handle), session().things.values()
    if any(isinstance(each, CcuInstance) and handle in (each.round or ()) for each in things):
        raise Fault(f"{kernel.name} cannot be launched before HcommCcuKernelRegisterEnd")
    kernel[stream](*arguments)
