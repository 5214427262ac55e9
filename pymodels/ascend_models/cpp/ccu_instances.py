"""hcomm's CCU instances. Each holds a share of the CCU's resources, for its kernels to use."""

import sys
from collections import Counter
from dataclasses import dataclass, field

from ..base.arguments import integer
from ..base.errors import Fault
from ..ccu.runtime import Runtime
from ..drivers.ccu.resources import Resource
from ..host.host import current_host
from .ccu_recording import session
from .ccu_setup import require_die_0
from .runtime import require_device

__all__ = ["MISSIONS", "CcuInstance", "Counts", "create_from_free", "find", "fits", "release"]

Counts = Counter[Resource | str]

MISSIONS = "missions"
_TYPES: tuple[Resource | str, ...] = (
    *(Resource.ENGINE, Resource.BUFFER, Resource.XN, Resource.GSA, Resource.CKE),
    *(MISSIONS, Resource.INSTRUCTION),
)
"""By ``HcommCcuResType``."""


@dataclass
class _Descriptor:
    die: int
    counts: Counts = field(default_factory=Counter)


@dataclass
class CcuInstance:
    """The kernels of one round of registration lie side by side. The next reuses their missions."""

    counts: Counts
    missions: list[int] = field(default_factory=list)
    kernels: list[int] = field(default_factory=list)
    round: list[int] | None = None
    """The handles of the kernels since ``HcommCcuKernelRegisterStart``."""
    used: Counts = field(default_factory=Counter)
    """By this round."""
    is_abandoned: bool = False
    """Whether a kernel of this round has failed."""
    is_assigned: bool = False
    """To a communicator."""


def find(handle: int) -> CcuInstance:
    return session().find(handle, CcuInstance, "a CcuInsHandle")


def fits(needs: Counts, counts: Counts, whose: str) -> bool:
    """The vendor answers a shortage with ``CCU_E_UNAVAIL``, which a program may handle."""
    host = current_host()
    for resource in needs - counts:
        name = resource if isinstance(resource, str) else resource.value
        print(
            f"note: {host.agent}: {host.here().named('a call')} fails with CCU_E_UNAVAIL: it needs "
            f"{needs[resource]} {name}, and {whose} has {counts[resource]}",
            file=sys.stderr,
        )
    return needs <= counts


def _descriptor(handle: int) -> _Descriptor:
    return session().find(handle, _Descriptor, "a HcommCcuResDescHandle")


def _type(code: int) -> Resource | str:
    return _TYPES[integer("the HcommCcuResType", code, 0, len(_TYPES) - 1)]


def _total() -> Counts:
    require_device()
    config = current_host().pe.state(Runtime).device.image.config
    counts = (config.loop_engines, config.buffers, config.xns, config.gsas, config.ckes)
    return Counter(dict(zip(_TYPES, (*counts, config.missions, config.instructions), strict=True)))


def _free() -> Counts:
    instances = (each for each in session().things.values() if isinstance(each, CcuInstance))
    return _total() - sum((each.counts for each in instances), Counts())


def create_descriptor(die: int) -> int:
    return session().keep(_Descriptor(integer("the die", die, 0, 1)))


def destroy_descriptor(handle: int) -> None:
    _descriptor(handle)
    del session().things[handle]


def die_of(handle: int) -> int:
    return _descriptor(handle).die


def set_count(handle: int, code: int, count: int) -> None:
    _descriptor(handle).counts[_type(code)] = count


def get_count(handle: int, code: int) -> int:
    return _descriptor(handle).counts[_type(code)]


def describe_free(handle: int) -> bool:
    descriptor = _descriptor(handle)
    if descriptor.die == 0:
        descriptor.counts = _free()
    return descriptor.die == 0


def describe(instance: int, handle: int) -> None:
    descriptor, counts = _descriptor(handle), find(instance).counts
    descriptor.counts = counts.copy() if descriptor.die == 0 else Counter()


def create(handles: tuple[int, ...]) -> int:
    descriptors = list(map(_descriptor, handles))
    for descriptor in descriptors:
        require_die_0(descriptor.die)
    if len(descriptors) != 1:
        raise Fault(f"an instance takes one descriptor for each die, not {len(descriptors)}")
    return _create(descriptors[0].counts.copy())


def create_default() -> int:
    return _create(_total())


def create_from_free() -> int:
    return _create(_free())


def _create(counts: Counts) -> int:
    current_host().call()
    del counts[Resource.INSTRUCTION]  # A kernel takes those from the die, and not its instance.
    return session().keep(CcuInstance(counts)) if fits(counts, _free(), "the CCU, now,") else 0


def destroy(handle: int) -> None:
    if find(handle).is_assigned:
        raise Fault("this instance belongs to a communicator, and HcclCommDestroy destroys it")
    release(handle)


def release(handle: int) -> None:
    host, instance = current_host(), find(handle)
    host.call()
    host.pe.state(Runtime).missions.difference_update(instance.missions)
    for each in (handle, *instance.kernels):
        del session().things[each]
