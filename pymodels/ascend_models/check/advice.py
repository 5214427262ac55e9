"""The words for an access, and for the step that would cure a race."""

from ..base.agents import AgentKind, reader_of
from ..base.memory import UNIT, MemorySpace
from ..base.origin import Origin
from ..base.report import Place
from ..base.vocabulary import flag_advice, spell
from .clocks import AgentClock, Waited
from .shadow import Access, Cause, Role, Write

__all__ = [
    "both",
    "call",
    "cure",
    "does",
    "early_signal",
    "last_wait",
    "missing_step",
    "next_step",
    "rounded_up",
]

_BETWEEN = "put a barrier, or a signal and a wait, between them"


def _verb(access: Access) -> str:
    return "reads" if access.role is Role.READ else "writes"


def call(access: Access) -> str:
    return access.origin.named("the load" if access.role is Role.READ else "the store")


def does(access: Access) -> str:
    where = access.allocation.describe(access.address, access.size)
    return f"{access.actor.agent} {_verb(access)} {where} ({call(access)})"


def both(first: Access, second: Access) -> str:
    """Two accesses, each with all its bytes."""
    where = second.allocation.describe(second.address, second.size)
    ours, theirs = first.allocation, second.allocation
    if (ours.name, ours.address) == (theirs.name, theirs.address):
        is_same = (first.address, first.size) == (second.address, second.size)
        where = "them" if is_same else where.partition(" of ")[0]
    return f"{does(first)}, and {second.actor.agent} {_verb(second)} {where} ({call(second)})"


def next_step(store: Access, later: Access) -> str:
    return _next_sync(store.actor, store.tick, later) or call(later)


def rounded_up(origin: Origin) -> str | None:
    """The cure, if the call is a copy that counts whole units."""
    if origin.call == "DataCopy":
        exact = "DataCopyPad"
    elif origin.call in ("copy_ubuf_to_gm", "copy_gm_to_ubuf"):
        exact = spell(f"{origin.call}_align", origin)
    else:
        return None
    return (
        f"{origin.call} moves whole 32 B units. If its length was rounded up, give the exact "
        f"length in bytes to {exact}"
    )


def cure(earlier: Access, later: Access) -> str:
    """Order would only hide a race that comes from the layout, so that is looked at first."""
    low, high = sorted((earlier, later), key=lambda access: access.address)
    shared = low.address + low.size - high.address
    are_writes = isinstance(low, Write) and isinstance(high, Write)
    for each in (earlier, later):
        if isinstance(each, Write) and each.erased and each.erased.cause is Cause.PADDING:
            return (
                f"{call(each)} pads its last 32 B unit, and these bytes are that padding: keep "
                "other data out of the unit"
            )
    if low.address < high.address and shared < high.size:
        overlap = f"the two buffers overlap by {shared} B"
        if are_writes and shared < UNIT and (advice := rounded_up(low.origin)):
            return f"{overlap}. {advice}"
        if low.size == high.size and 2 * shared <= low.size:
            return f"{overlap}: move them apart, or shorten them. Ordering them only hides that"
        step = missing_step(earlier, later)
        return f"{overlap}: move them apart if that is not meant. If it is: {step}"
    step = missing_step(earlier, later)
    if isinstance(low, Write) and isinstance(high, Write) and low.origin[:2] == high.origin[:2]:
        luck = "they are equal only with this input, so " if low.happens_to_equal(high) else ""
        if _core_of(low)[0] is not _core_of(high)[0]:
            return f"{luck}if each should have a place of its own, fix the offset. If not: {step}"
        return luck + step
    return step


def missing_step(earlier: Access, later: Access) -> str:
    step = _unsettled(earlier, later) or _unsettled(later, earlier)
    if step is not None:
        return step
    read, write = (earlier, later) if earlier.role is Role.READ else (later, earlier)
    advice = _failed_wait(read, write) or _failed_wait(write, read) or _BETWEEN
    is_word = max(earlier.size, later.size) <= 8 and earlier.allocation.space is MemorySpace.GM
    if is_word and read.role is Role.READ and read.origin.pc is None:
        return f"{advice}; or, if the word is a flag, {flag_advice(read.origin, write.origin)}"
    return advice


def early_signal(earlier: Access, later: Access) -> list[Place]:
    """The wait and the signal that ``cure`` names as having failed to order these, if it does."""
    read, write = (earlier, later) if earlier.role is Role.READ else (later, earlier)
    for access, other in ((read, write), (write, read)):
        if (wait := last_wait(access)) is not None:
            is_named = (text := _failed_wait(access, other)) and text in cure(earlier, later)
            if (
                is_named
                and wait.signal
                and wait.signal[1][:2] not in (wait.origin[:2], other.origin[:2])
            ):
                return [(_core_of(access)[0].agent, wait.origin), wait.signal]
    return []


def _core_of(access: Access) -> tuple[AgentClock, int]:
    """Whoever's program the access is a step of, and the tick of that step."""
    actor = access.actor
    is_work = actor.agent.kind not in (AgentKind.CORE, AgentKind.STREAM)
    return (actor.issuer, access.issued) if is_work and actor.issuer else (actor, access.tick)


def last_wait(access: Access) -> Waited | None:
    for actor, tick in ((access.actor, access.tick), _core_of(access)):
        for wait in reversed(actor.waits or ()):
            if wait.tick <= tick:
                return wait
    return None


def _failed_wait(access: Access, other: Access) -> str | None:
    """Names the wait before ``access``, which does not put it after ``other``."""
    wait = last_wait(access)
    if wait is None or _core_of(access)[0] is _core_of(other)[0]:
        return None
    if _both_pass_on_set_up(wait, last_wait(other)):
        return None
    name = wait.origin.named("the poll")
    if wait.signal is None:
        how = "the code can go on from it with no signal seen"
    elif wait.signal[1][:2] == wait.origin[:2]:
        how = f"it can end before {call(other)}"
    else:
        sender, origin = wait.signal
        signal = f"{origin.named('the store')} by {sender}"
        how = f"it can end on {signal}, before {call(other)} is over"
        if isinstance(other, Write) and other.blocks and origin == other.origin:
            return (
                f"{name} sees one word of that transfer, which proves only its own aligned 512 B "
                "block: send a signal after the transfer, or poll a word in each block"
            )
    return (
        f"{name} does not order them: {how}. Wait for a signal that is sent only after that; or, "
        f"if {call(access)} should come first, have the other side wait for an acknowledgement"
    )


def _both_pass_on_set_up(wait: Waited, others: Waited | None) -> bool:
    """Two cores that get past one wait on the host's own value are not waiting for each other."""
    if others is None or wait.signal is None or wait.signal[0].kind is not AgentKind.HOST:
        return False
    return (others.origin[:2], others.signal) == (wait.origin[:2], wait.signal)


def _next_sync(actor: AgentClock, tick: int, other: Access) -> str | None:
    """The first release of ``actor`` after ``tick``, if ``other`` comes after such a release."""
    if not other.clock.knows(actor.chain, tick + 1):
        return None
    at, origin = next((each for each in actor.syncs or () if each[0] > tick), (0, None))
    if origin is None or not other.clock.knows(actor.chain, at):
        # A write with no annotation is not among the releases. Only the wait for it shows it.
        wait = last_wait(other)
        if wait and wait.signal and reader_of(wait.signal[0]) is actor.agent:
            origin = wait.signal[1]
    return origin and origin.named("the flag")


def _unsettled(first: Access, second: Access) -> str | None:
    """The wait that is missing, if the program starts ``first`` before ``second``."""
    agent, other = first.actor.agent, second.actor.agent
    if first.chain == first.actor.side and other.issuer is agent and not agent.overlapping:
        if second.issued:
            step = f"set_flag and wait_flag(PIPE_S, {other.settled_by})"
            return f"no {step} between {call(first)} and {call(second)}"
        return None
    issued, what = first.issued, call(first)
    actor = first.actor.issuer
    while actor is not None:
        issuer = actor.agent
        step = "pipe_barrier(PIPE_ALL)" if agent.overlapping else agent.settled_by
        if agent.overlapping and first.origin.in_library:
            step = f"{spell('shmem.quiet', first.origin)}()"
        until = None
        if other is issuer:
            if second.chain == actor.side or second.tick > issued:
                until = call(second)
                if agent.overlapping:
                    step = f"set_flag and wait_flag({agent.settled_by}, PIPE_S)"
        elif other.issuer is issuer:
            if second.issued > issued:
                until = call(second)
                if first.origin.in_library and agent.overlapping:
                    pass  # The call spans two pipes, so ordering one of them is no cure.
                elif agent.overlapping and other is agent:
                    step = f"pipe_barrier({agent.settled_by})"
                elif agent.overlapping and other.overlapping:
                    step = f"set_flag and wait_flag({agent.settled_by}, {other.settled_by})"
        elif second.clock.knows(actor.chain, issued + 1):
            until = _next_sync(actor, issued, second) or call(second)
        if until is not None and step:
            return f"no {step} between {what} and {until}"
        agent, issued, what = issuer, actor.issued, f"the launch that runs {call(first)}"
        actor = actor.issuer
    return None
