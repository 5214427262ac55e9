"""hcomm's CCU instances. Each holds a share of each die's resources, for its kernels to use."""

import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from ..base.arguments import integer
from ..base.errors import Fault
from ..ccu.named_events import NamedEvents
from ..ccu.runtime import Runtime
from ..drivers.ccu.resources import Resource
from ..host.host import current_host
from .ccu_recording import session
from .runtime import require_device

__all__ = [
    "MISSIONS",
    "CcuInstance",
    "Counts",
    "checked_die",
    "create_from_free",
    "find",
    "fits",
    "release",
]

Counts = Counter[tuple[int, Resource | str]]
"""By die and type."""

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
    die_follows_channels: bool = False
    """The vendor ignores a kernel's ``dieId`` in an instance that a communicator made itself."""
    missions: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    """By die."""
    kernels: list[int] = field(default_factory=list)
    round: list[int] | None = None
    """The handles of the kernels since ``HcommCcuKernelRegisterStart``."""
    used: Counts = field(default_factory=Counter)
    """By this round."""
    named_events: NamedEvents = field(default_factory=NamedEvents)
    """As with the vendor's, a name holds for one round."""
    is_abandoned: bool = False
    """Whether a kernel of this round has failed."""
    is_assigned: bool = False
    """To a communicator."""


def find(handle: int) -> CcuInstance:
    return session().find(handle, CcuInstance, "a CcuInsHandle")


def fits(needs: Counts, counts: Counts, whose: str) -> bool:
    """The vendor answers a shortage with ``CCU_E_UNAVAIL``, which a program may handle."""
    host = current_host()
    for die, resource in needs - counts:
        name = resource if isinstance(resource, str) else resource.value
        print(
            f"note: {host.agent}: {host.here().named('a call')} fails with CCU_E_UNAVAIL: it needs "
            f"{needs[die, resource]} {name} of die {die}, and {whose} has {counts[die, resource]}",
            file=sys.stderr,
        )
    return needs <= counts


def checked_die(die: int) -> int:
    return integer("the die", die, 0, current_host().world.chip.config.dies - 1)


def _descriptor(handle: int) -> _Descriptor:
    return session().find(handle, _Descriptor, "a HcommCcuResDescHandle")


def _type(code: int) -> Resource | str:
    return _TYPES[integer("the HcommCcuResType", code, 0, len(_TYPES) - 1)]


def _total() -> Counts:
    require_device()
    config = current_host().pe.state(Runtime).die(0).device.image.config
    counts = (config.loop_engines, config.buffers, config.xns, config.gsas, config.ckes)
    by_type = dict(zip(_TYPES, (*counts, config.missions, config.instructions), strict=True))
    dies = range(current_host().world.chip.config.dies)
    return Counter({(die, type_): count for die in dies for type_, count in by_type.items()})


def _on(die: int, counts: Counts) -> Counts:
    return Counter({key: count for key, count in counts.items() if key[0] == die})


def _free() -> Counts:
    instances = (each for each in session().things.values() if isinstance(each, CcuInstance))
    return _total() - sum((each.counts for each in instances), Counts())


def create_descriptor(die: int) -> int:
    return session().keep(_Descriptor(checked_die(die)))


def destroy_descriptor(handle: int) -> None:
    _descriptor(handle)
    del session().things[handle]


def die_of(handle: int) -> int:
    return _descriptor(handle).die


def set_count(handle: int, code: int, count: int) -> None:
    _descriptor(handle).counts[die_of(handle), _type(code)] = count


def get_count(handle: int, code: int) -> int:
    return _descriptor(handle).counts[die_of(handle), _type(code)]


def describe_free(handle: int) -> None:
    _descriptor(handle).counts = _on(die_of(handle), _free())


def describe(instance: int, handle: int) -> None:
    _descriptor(handle).counts = _on(die_of(handle), find(instance).counts)


def create(handles: tuple[int, ...]) -> int:
    dies = list(map(die_of, handles))
    if not dies or len(set(dies)) < len(dies):
        raise Fault(
            f"an instance takes one descriptor for each die that it uses, not those of dies {dies}"
        )
    return _create(sum((_descriptor(handle).counts for handle in handles), Counts()))


def create_default() -> int:
    return _create(_total())


def create_from_free() -> int:
    return _create(_free(), die_follows_channels=True)


def _create(counts: Counts, die_follows_channels: bool = False) -> int:
    current_host().call()
    # A kernel takes its instructions from the die, and not from its instance.
    counts = Counter({key: n for key, n in counts.items() if key[1] is not Resource.INSTRUCTION})
    if not fits(counts, _free(), "that die, now,"):
        return 0
    return session().keep(CcuInstance(counts, die_follows_channels))


def destroy(handle: int) -> None:
    if find(handle).is_assigned:
        raise Fault("this instance belongs to a communicator, and HcclCommDestroy destroys it")
    release(handle)


def release(handle: int) -> None:
    host, instance = current_host(), find(handle)
    host.call()
    for die, missions in instance.missions.items():
        host.pe.state(Runtime).die(die).missions.difference_update(missions)
    for each in (handle, *instance.kernels):
        del session().things[each]
