"""Data in a core's buffer that a library's staging, or a copy's padding, writes over.

Such a write is in good order, and does harm only if the author comes back for the data.
"""

from .shadow import Access, Cause, Erased, Shadow, Write

__all__ = ["note_staging", "note_victims"]


def note_victims(shadow: Shadow, write: Write, cause: Cause | None) -> None:
    """Call it before the shadow has the write."""
    victims = []
    for start, end, cell in shadow.cells(write.address, write.address + write.size):
        for old in cell.writes:
            # A call that builds a word field by field erases nothing of its own.
            is_own = cause is None and old.origin == write.origin
            if old.erased is None or (old.erased.cause is None and not is_own):
                victims.append((start, end, old))
            else:
                pieces = ((max(at, start), min(to, end), w) for at, to, w in old.erased.victims)
                victims += [piece for piece in pieces if piece[0] < piece[1]]
    for _, _, victim in victims:
        victim.erased = None  # Or each would keep the one before it alive.
    write.erased = Erased(victims, cause)


def note_staging(shadow: Shadow, read: Access) -> None:
    """A library reads these bytes. What the same call put there was only passing through."""
    for cell in shadow.cells_of(read.address, read.address + read.size):
        for write in cell.writes:
            if write.erased and write.erased.cause is None and write.origin == read.origin:
                write.erased.cause = Cause.STAGING
