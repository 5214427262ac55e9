"""Teams: evenly spaced PEs with a barrier of their own. A split involves no communication."""

import itertools
from collections import Counter

import numpy as np

from ..base.arguments import integer
from ..base.errors import Fault
from ..base.memory import LINE
from ..base.wording import pes_text
from ..engine.pointer import Pointer
from ..engine.process import current
from ..host.host import current_host
from ..host.overlap import Users
from . import defects
from .library import (
    MAX_TEAMS,
    SYNC_COUNTERS,
    SYNC_POOL_BYTES,
    SYNC_POOLS,
    Library,
    Local,
    library,
    local,
    my_pe,
    n_pes,
)

TEAM_WORLD = 0
TEAM_INVALID = -1
_BITS_OF_THE_MASK = 64


class Team:
    """What the members share. Each knows it by a handle of its own."""

    def __init__(self, members: range, slot: int) -> None:
        self.members = members
        self.slot = slot
        self.name = f"the team of {pes_text(members)}" if slot else "the world team"
        self.joined: dict[int, tuple[int, int]] = {}
        """Each member's handle, and how many barriers its earlier teams of that handle passed."""
        self.passed: Counter[int] = Counter()
        """How many barriers each member has entered."""
        self.users = {pe: Users() for pe in members}
        self.left: set[int] = set()
        self._flags: dict[int, Pointer] = {}
        self._counters: dict[int, Pointer] = {}

    def flags(self, pe: int) -> Pointer:
        """That member's lines of barrier flags."""
        if pe not in self._flags:
            offset = SYNC_POOLS + self.slot * SYNC_POOL_BYTES
            self._flags[pe] = self._claim(pe, offset, SYNC_POOL_BYTES, "flags", checked=True)
        return self._flags[pe]

    def counter(self, pe: int) -> Pointer:
        """How many barriers that member has passed."""
        if pe not in self._counters:
            offset = SYNC_COUNTERS + self.slot * LINE
            self._counters[pe] = self._claim(pe, offset, LINE, "counter", checked=False)
        return self._counters[pe]

    def check_members_agree(self, me: int) -> None:
        """Upstream, the handle picks the flags and the counter, and a destroy resets neither."""
        handle, count = self.joined[me]
        for pe, (their_handle, their_count) in self.joined.items():
            if their_handle != handle:
                what = (
                    f"is on {self.name}, which is team {handle} here and team {their_handle} on "
                    f"PE {pe}. The number picks the barrier's flags, so the two never meet"
                )
                return defects.warn(defects.TEAM_NUMBERS_DIFFER, what)
            if their_count != count:
                what = (
                    f"is on {self.name}, whose number was a destroyed team's. Its count of "
                    f"barriers goes on from {count} here and from {their_count} on PE {pe}, so the "
                    "two are out of step"
                )
                return defects.warn(defects.TEAM_COUNTS_DIFFER, what)
        return None

    def _claim(self, pe: int, offset: int, size: int, what: str, checked: bool) -> Pointer:
        name = f"the barrier {what} of {self.name}"
        return Pointer(library().heaps[pe].claim(offset, size, name, checked)).cast(np.int32)


def _live_teams(shared: Library) -> list[Team]:
    everyone = Team(range(len(shared.world.pes)), slot=0)
    everyone.joined = dict.fromkeys(everyone.members, (TEAM_WORLD, 0))
    return [everyone]


def teams_by_handle(state: Local) -> dict[int, Team]:
    return {TEAM_WORLD: library().state(_live_teams)[0]}


def _counts_left(state: Local) -> Counter[int]:
    """By handle, the barriers of the teams that this PE has destroyed."""
    return Counter()


def _find(team: int) -> Team | None:
    return local().state(teams_by_handle).get(integer("the team", team, TEAM_INVALID))


def team_of(team: int) -> Team:
    found = _find(team)
    if found is None:
        if team == TEAM_INVALID:
            invalid = current().spell("TEAM_INVALID")
            raise Fault(f"the team is {invalid}: this PE is not one of its members")
        raise Fault(f"this PE has no team {team}: it was destroyed, or never made")
    return found


def team_split_strided(parent: int, start: int, stride: int, size: int) -> int:
    """A team of the parent's ranks ``start + i * stride``; ``TEAM_INVALID`` for a non-member."""
    current_host().call()
    pes = team_of(parent).members
    start = integer("the start", start, 0, len(pes) - 1)
    stride, size = integer("the stride", stride, low=1), integer("the size", size, 1, len(pes))
    members = pes[start::stride][:size]
    if len(members) < size:
        last = start + (size - 1) * stride
        raise Fault(f"the last member would be rank {last} of a parent of {len(pes)} PEs")
    _check_parent(pes, members)
    return _join(members) if my_pe() in members else TEAM_INVALID


def team_split_2d(parent: int, x_range: int) -> tuple[int, int]:
    """Lay the parent out in rows of ``x_range``, and return this PE's row and its column."""
    current_host().call()
    pes = team_of(parent).members
    width = min(integer("x_range", x_range, low=1), len(pes))
    row, column = divmod(pes.index(my_pe()), width)
    across, down = pes[row * width : (row + 1) * width], pes[column::width]
    _check_parent(pes, across, down)
    return _join(across), _join(down)


def _check_parent(parent: range, *teams: range) -> None:
    """Upstream looks for this PE among the new members by its rank in the parent."""
    me = my_pe()
    rank = parent.index(me)
    if rank != me and any(rank in members or me in members for members in teams):
        what = (
            f"splits a team in which this PE has rank {rank}, and the library takes that for its "
            "world PE number: it gets the wrong place in the new team"
        )
        defects.warn(defects.SPLIT_OF_A_SPLIT, what)


def _join(members: range) -> int:
    """Members' splits of the same PEs are matched in order, so their handles need not agree."""
    me = my_pe()
    live, handles = library().state(_live_teams), local().state(teams_by_handle)
    team = next((each for each in live if each.members == members and me not in each.joined), None)
    if team is None:
        taken = {each.slot for each in live if any(pe in members for pe in each.members)}
        slot = next((slot for slot in range(MAX_TEAMS) if slot not in taken), None)
        if slot is None:
            raise Fault(f"at most {MAX_TEAMS} teams can exist at a time; destroy some")
        live.append(team := Team(members, slot))
    handle = next(number for number in itertools.count() if number not in handles)
    if handle >= _BITS_OF_THE_MASK:
        what = f"makes this PE's team {handle}, and the library keeps track of only 64 at a time"
        defects.warn(defects.TOO_MANY_TEAMS, what)
    handles[handle], team.joined[me] = team, (handle, local().state(_counts_left)[handle])
    local().on_change()
    return handle


def team_destroy(team: int) -> None:
    """Give the handle back. One that names no team is ignored."""
    current_host().call()
    if (found := _find(team)) is None:
        return
    if team == TEAM_WORLD:
        raise Fault("the world team cannot be destroyed")
    local().state(_counts_left)[team] += found.passed[my_pe()]
    del local().state(teams_by_handle)[team]
    local().on_change()
    found.left.add(my_pe())
    if len(found.left) == len(found.members):
        library().state(_live_teams).remove(found)


def team_my_pe(team: int) -> int:
    """This PE's rank in the team, or -1 for an invalid team."""
    return team_translate_pe(TEAM_WORLD, my_pe(), team)


def team_n_pes(team: int) -> int:
    """The team's size, or -1 for an invalid team."""
    found = _find(team)
    return -1 if found is None else len(found.members)


def team_translate_pe(src_team: int, rank: int, dst_team: int) -> int:
    """The rank in ``dst_team`` of that member of ``src_team``, or -1 if there is none."""
    source, target = _find(src_team), _find(dst_team)
    rank = integer("the rank", rank, -n_pes())
    if source is None or target is None or not 0 <= rank < len(source.members):
        return -1
    pe = source.members[rank]
    return target.members.index(pe) if pe in target.members else -1


def team_pe_mapping(team: int, rank: int) -> int:
    """The world PE of that member, or -1 if there is none."""
    return team_translate_pe(team, rank, TEAM_WORLD)
