"""Barriers among PEs. None of them waits for UDMA, or cleans any line but its own flags."""

from ascend_hdl.formats.udma_rings import Opcode

from .. import acl, cce
from ..aicore.core import AiCore, current_core
from ..aicore.uncached import poll_until
from ..base.errors import Fault
from ..base.findings import Kind
from ..base.memory import LINE
from ..drivers.udma.wqe import WorkRequest
from ..engine.pointer import Pointer
from ..engine.process import current
from ..host.host import Host, current_host, stream_of
from ..host.stream import Stream
from ..pto.hard import sync_all as sync_all_cores
from .core_barrier import software_core_barrier
from .hosted import launch
from .library import DeviceCall, local
from .lifecycle import util_get_ffts_config, util_set_ffts_config
from .queues import existing_queue, queue_to, require_udma
from .signals import set_flag_word
from .teams import TEAM_INVALID, TEAM_WORLD, Team, team_of

_WORDS_PER_LINE = LINE // 4
_MOST_POLLERS = 8


def barrier(team: int) -> None:
    """Every core of the launch, on every member, meets here. ``TEAM_INVALID`` returns at once.

    On the host it runs as a kernel on the library's stream, and waits for that stream only.
    """
    if isinstance(current(), Host):
        barrier_on_stream(team, local().stream)
        acl.synchronize_stream(local().stream)
    elif team != TEAM_INVALID:
        _barrier(team_of(team), vectors_only=False)


def barrier_all() -> None:
    barrier(TEAM_WORLD)


def sync(team: int) -> None:
    """The same as ``barrier``."""
    barrier(team)


def sync_all() -> None:
    barrier(TEAM_WORLD)


def barrier_vec(team: int) -> None:
    """A device barrier that leaves the cube cores out."""
    if team != TEAM_INVALID:
        _barrier(team_of(team), vectors_only=True)


def barrier_all_vec() -> None:
    barrier_vec(TEAM_WORLD)


def barrier_on_stream(team: int, stream: Stream | None = None) -> None:
    """Queue a barrier, as one block of a cube core and two vector cores."""
    if team == TEAM_INVALID:
        return
    found, ffts = team_of(team), util_get_ffts_config()

    def body() -> None:
        util_set_ffts_config(ffts)
        _barrier(found, vectors_only=False)

    launch(stream_of(current_host(), stream), body, ratio=(1, 2))


def barrier_all_on_stream(stream: Stream | None = None) -> None:
    barrier_on_stream(TEAM_WORLD, stream)


def handle_wait(team: int, stream: Stream | None = None) -> None:
    """Queue a wait until every member's UDMA operations on the other members have completed.

    The vendor's is for RoCE. This one keeps its steps and carries them over UDMA.
    """
    require_udma()
    if team != TEAM_INVALID:
        found = team_of(team)
        launch(stream_of(current_host(), stream), lambda: handle_wait_in_kernel(found))


def _barrier(team: Team, vectors_only: bool) -> None:
    """Each member publishes a count in its own heap, and reads its peers' by remote loads."""
    core = current_core()
    me, vectors = core.pe.number, core.launch.blocks * core.launch.vectors
    if not vectors:
        raise Fault("a barrier needs vector cores, and this kernel's ratio gives it none")
    if (device := local().device) is not None:
        handle, _ = team.joined[me]
        device.call(DeviceCall.BARRIER_VEC if vectors_only else DeviceCall.BARRIER, handle)
        return
    count = _next_count(core, team)
    _core_barrier(core, vectors_only)
    if not core.is_cube:
        for pe in team.members[core.index :: min(_MOST_POLLERS, len(team.members), vectors)]:
            if pe == me:
                set_flag_word(team.flags(me), count)
            else:
                _await(core, team.flags(pe), count, f"PE {pe} to reach barrier {count}", team)
        team.counter(me)[0] = count
    _core_barrier(core, vectors_only)


def _next_count(core: AiCore, team: Team) -> int:
    me, origin = core.pe.number, core.here()
    for use in team.users[me].enter(core, origin):
        other = use.launch
        state = "is still running" if other.running else "can run at the same time"
        message = (
            f"{other.name}, launched at {other.origin.place}, {state} and uses the "
            f"barrier of {team.name} too. A team has one counter: order the two streams with an "
            "event, or give each a team of its own"
        )
        if other.running:
            raise Fault(message)
        places = (core.agent, origin), use.place
        core.world.report.add(Kind.MISUSE, f"{core.agent}: {message}", *places)
    count: int = team.counter(me)[0] + 1
    if not team.passed[me]:
        team.check_members_agree(me)
    team.passed[me] = max(team.passed[me], count)  # A cube core's cached count is stale.
    return count


def _await(core: AiCore, flag: Pointer, count: int, what: str, team: Team | None = None) -> None:
    """The writer may be one barrier ahead already."""
    wanted = what if team is None else f"{what} of {team.name}"
    poll_until(core, flag, lambda seen: seen in (count, count + 1), wanted)


def _core_barrier(core: AiCore, vectors_only: bool) -> None:
    if core.launch.cubes:
        sync_all_cores(core, vectors_only)
    else:
        software_core_barrier(core)


def handle_wait_in_kernel(team: Team) -> None:
    core = current_core()
    me, size = core.pe.number, len(team.members)
    if (device := local().device) is not None:
        for pe in team.members:
            device.call(DeviceCall.UDMA_QUIET, pe)
        _barrier(team, vectors_only=True)
        return
    for pe in team.members:
        if (queue := existing_queue(core, pe)) is not None:
            queue.quiet(core)
    count, counter = _next_count(core, team), team.counter(me)
    counter[0] = count
    cce.dcci(counter)
    rank = team.members.index(me)
    for step in range((size - 1).bit_length()):
        ahead = team.members[(rank + (1 << step)) % size]
        behind = team.members[(rank - (1 << step)) % size]
        word = (1 + step) * _WORDS_PER_LINE  # Line 0 is the barrier's.
        request = WorkRequest(Opcode.WRITE, team.flags(ahead) + word, [(counter, 4)])
        with cce.flag_access():
            queue_to(core, ahead).post(core, request)
        queue_to(core, ahead).quiet(core)
        _await(core, team.flags(me) + word, count, f"PE {behind} to reach its handle wait", team)
