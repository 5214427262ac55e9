"""Whether a core's write-back or ``st_dev`` has landed, for an access that is ordered after it.

The vendor's manual leaves these unordered until a ``dsb``, so a flag can pass them.
"""

from enum import Enum, auto

from .shadow import Access, Role, Write

__all__ = ["Landing", "landing"]


class Landing(Enum):
    """How sure it is that a write has reached memory."""

    SURE = auto()
    DISPUTED = auto()
    """Only if write-backs keep their order, as SHMEM assumes and the manual does not say."""
    UNSURE = auto()


_SURE, _ATOMIC = Landing.SURE, Role.ATOMIC  # An enum is slow to give its members.


def landing(write: Write, later: Access) -> Landing:
    batch, actor = write.batch, later.actor
    if batch is None or write.visible is None or write.visible in batch.seen:
        return _SURE
    if actor is write.actor:
        # The core's own loads see its writes, but the manual lets its st_dev pass its write-back.
        is_bypass = isinstance(later, Write) and not later.cached and later.value is not None
        can_pass = is_bypass and write.cached and batch.fence is None
        return Landing.UNSURE if can_pass and not later.origin.in_library else _SURE
    if write.role is _ATOMIC or actor.issuer is write.actor:
        return _SURE
    if batch.fence is not None and actor.clock.knows(write.chain, batch.fence):
        return _SURE
    state = Landing.UNSURE
    for tick, flag in batch.seen.items():
        if tick > write.visible and actor.clock.knows(flag.chain, flag.tick):
            if flag.origin.in_library:
                return _SURE
            if flag.cached and write.cached:
                state = Landing.DISPUTED
    return state
