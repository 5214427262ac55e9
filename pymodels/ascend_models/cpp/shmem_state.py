"""SHMEM's state, as the records that C++ reads in device memory.

The program's own headers say where each field lies, by ``cosim/shmem/layout.h``. So the records
follow a checkout of the library, whatever its version.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from ..base.errors import Fault
from ..base.memory import Allocation
from ..engine.pointer import Pointer
from ..engine.process import current
from ..engine.world import World
from ..frontends.cpp.addresses import Tags
from ..shmem.library import KIB, SYNC_POOLS, DataOpEngine, Library, Local, Staging, library, local
from ..shmem.teams import Team, teams_by_handle

__all__ = ["Layout", "Records", "description", "tags_of"]

Value = int | Sequence[int]

_UNUSED_STAGING = {"sdma": Staging(191 * KIB, 64, 0), "rdma": Staging(190 * KIB, 128, 0)}
"""The vendor's defaults. Programs that use neither engine still read them, for room in UB."""


def tags_of(world: World) -> Tags:
    """The run's, in which the copies of a symmetric allocation share a tag."""
    return world.state(_tags)


def _tags(world: World) -> Tags:
    return Tags(lambda allocation: world.state(Library).twins.get(allocation, [allocation]))


class _Field(NamedTuple):
    offset: int
    size: int
    element_size: int


@dataclass
class Layout:
    """One of the library's structs."""

    size: int
    fields: dict[str, _Field] = field(default_factory=dict)
    blank: bytes = b""
    """The start of a record in which only the constants are set."""

    def pack(self, **values: Value) -> bytes:
        record = bytearray(self.blank.ljust(self.size, b"\0"))
        for name, value in values.items():
            offset, room, width = self.fields[name]
            items = [value] if isinstance(value, int) else value
            if len(items) * width > room:
                raise Fault(f"SHMEM's {name} holds {room // width} entries, and needs {len(items)}")
            data = b"".join((each % 256**width).to_bytes(width, "little") for each in items)
            record[offset : offset + len(data)] = data
        return bytes(record)


@dataclass
class Description:
    """What the program's headers have said of the library."""

    shared: Library
    layouts: dict[str, Layout] = field(default_factory=dict)
    constants: dict[str, int] = field(default_factory=dict)


def description() -> Description:
    return library().state(Description)


class Records:
    """One PE's state record, and the tables that it points to."""

    def __init__(self, state: Local) -> None:
        self.layouts = description().layouts
        self.more: dict[str, Value] = {}
        """Fields of the state that only some programs have."""
        self.home: Allocation | None = None
        """Of the state record, once a kernel may read it."""
        self._state = state
        self._heaps = 0
        self._teams: dict[int, tuple[Team, Allocation]] = {}
        self._tags = tags_of(state.pe.world)

    def address_of(self, allocation: Allocation) -> int:
        return self._tags.address_of(Pointer(allocation))

    def place(self, name: str, data: bytes, checked: bool = False) -> Allocation:
        allocate = self._state.pe.device_memory.allocate
        allocation = allocate(len(data), f"SHMEM's {name}", zeroed=True, checked=checked)
        allocation.region.write(allocation.address, data)
        return allocation

    def settle_at(self, home: Allocation) -> None:
        """Keep the state record there from now on."""
        self.home = home
        self._state.watchers.append(self.publish)
        self.publish()

    def publish(self) -> None:
        if self.home is not None:
            self._state.pe.memory.write(self.home.region, self.home.address, self.pack())

    def pack(self) -> bytes:
        state, shared, heaps = self._state, library(), heap_bases()
        me, engines = state.pe.number, shared.options.data_op_engine_type or DataOpEngine.MTE
        if not self._heaps:
            table = b"".join(each.to_bytes(8, "little") for each in heaps)
            self._heaps = self.address_of(self.place("table of heaps", table))
        stagings = {"mte": state.mte, "udma": state.udma, **_UNUSED_STAGING}
        return self.layouts["State"].pack(
            mype=me,
            npes=len(heaps),
            heap_base=heaps[me],
            heap_size=shared.heap_size,
            p2p_device_heap_base=self._heaps,
            topo_list=[engines | DataOpEngine.MTE] * len(heaps),
            team_pools=self._team_table(),
            is_aclshmem_initialized=True,
            is_aclshmem_created=True,
            **{
                f"{engine}_config.{name}": value
                for engine, staging in stagings.items()
                for name, value in zip(("aclshmem_ub", "ub_size", "sync_id"), staging, strict=True)
            },
            **self.more,
        )

    def _team_table(self) -> list[int]:
        teams = self._state.state(teams_by_handle)
        for handle, (team, record) in list(self._teams.items()):
            if teams.get(handle) is not team:
                del self._teams[handle]
                self._state.pe.device_memory.free(record, current().agent, current().here())
        table = [0] * (max(teams) + 1)
        for handle, team in teams.items():
            if handle not in self._teams:
                name = f"record of {team.name}"
                self._teams[handle] = team, self.place(name, self._pack_team(handle, team.members))
            table[handle] = self.address_of(self._teams[handle][1])
        return table

    def _pack_team(self, handle: int, members: range) -> bytes:
        layout, pes = self.layouts["Team"], range(len(self._state.pe.world.pes))
        _, room, width = layout.fields["pe_mapping"]
        ranks = [members.index(pe) if pe in members else -1 for pe in pes]
        return layout.pack(
            mype=ranks[self._state.pe.number],
            start=members.start,
            stride=members.step,
            size=len(members),
            team_idx=handle,
            pe_mapping=[*members, *[0] * (room // width // 2 - len(members)), *ranks],
        )


def _records() -> Records:
    return local().state(Records)


def is_described() -> bool:
    return "State" in description().layouts


def describe_field(record: str, size: int, name: str, offset: int, room: int, width: int) -> None:
    layout = description().layouts.setdefault(record, Layout(size))
    layout.fields[name] = _Field(offset, room, width)


def describe_constant(name: str, value: int) -> None:
    description().constants[name] = value


def describe_blank(record: str, blank: bytes) -> None:
    description().layouts[record].blank = blank


def device_record() -> Pointer:
    records = _records()
    if records.home is None:
        records.settle_at(records.place("state", records.pack()))
    return Pointer(cast(Allocation, records.home))


def host_record() -> bytes:
    return _records().pack()


def heap_bases() -> list[int]:
    """They have no tag, so that a pointer keeps its own when it is moved to another heap."""
    return [each.address for each in library().state(_signal_areas)]


def _signal_areas(shared: Library) -> list[Allocation]:
    """The first allocation of the vendor's init. Only RoCE uses it, and some programs borrow it."""
    name = "SHMEM's signal area at the start of the heap"
    areas = [heap.claim(0, SYNC_POOLS, name, checked=True) for heap in shared.heaps]
    shared.twins.update(dict.fromkeys(areas, areas))
    return areas


def start_profile(size: int) -> Pointer:
    records = _records()
    profile = records.place("profile", bytes(size), checked=True)
    records.more["profs"] = records.address_of(profile)
    records.publish()
    return Pointer(profile)
