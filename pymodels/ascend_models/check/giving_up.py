"""Compares what a reader does after its last try in vain with what it does on the signal.

In each function, ``stale`` is the trial in which the signal never comes, and ``fresh`` the other.
"""

from collections.abc import Container, Iterator

from ..base.trial import Ending, Trace

__all__ = ["ends_alike", "reads_either_way"]


def ends_alike(stale: Trace, fresh: Trace) -> bool:
    """Whether it does the same up to its end, so that nobody can tell that it gave up."""
    ours, theirs = _rejoining(stale, fresh, stops={*stale.reads, *stale.effects})
    return (
        stale.ending is fresh.ending is Ending.GONE
        and stale.lines[ours:] == fresh.lines[theirs:]
        and stale.values[ours:] == fresh.values[theirs:]
    )


def reads_either_way(stale: Trace, fresh: Trace) -> Iterator[tuple[int, int, int]]:
    """The global memory that it goes on to read in both, for as long as they take the same way."""
    ours, theirs = _rejoining(stale, fresh, stops=stale.reads)
    for step, line in enumerate(stale.lines[ours : ours + len(fresh.lines) - theirs]):
        place = stale.reads.get(ours + step)
        if line != fresh.lines[theirs + step] or place != fresh.reads.get(theirs + step):
            return
        if place is not None:
            yield place


def _rejoining(stale: Trace, fresh: Trace, stops: Container[int]) -> tuple[int, int]:
    """In each, the first step after the loop. Handling the time-out may take steps of its own,
    which are passed over unless they are among ``stops``."""
    ours = stale.retries[-1] + 1
    loop = set(stale.lines[:ours])
    steps = len(fresh.lines)
    theirs = next((step for step, line in enumerate(fresh.lines) if line not in loop), steps)
    while ours < len(stale.lines) and [stale.lines[ours]] != fresh.lines[theirs : theirs + 1]:
        if ours in stops and stale.lines[ours] not in loop:
            break
        ours += 1
    return ours, theirs
