"""A set of addresses, kept as the bounds of its runs."""

from bisect import bisect_left, bisect_right

__all__ = ["Ranges"]


class Ranges:
    """A set of addresses."""

    def __init__(self) -> None:
        self._bounds: list[int] = []  # Starts and ends, in turn.

    def covers(self, address: int, end: int) -> bool:
        index = bisect_right(self._bounds, address)
        return bool(index & 1) and end <= self._bounds[index]

    def meets(self, address: int, end: int) -> bool:
        """Whether it has any of these."""
        bounds = self._bounds
        index = bisect_right(bounds, address)
        return bool(index & 1) or (index < len(bounds) and bounds[index] < end)

    def around(self, address: int) -> tuple[int, int]:
        """The start and end of the run that has this address. They are equal if none does."""
        index = bisect_right(self._bounds, address)
        return (self._bounds[index - 1], self._bounds[index]) if index & 1 else (address, address)

    def within(self, address: int, end: int) -> list[tuple[int, int]]:
        first, last = bisect_right(self._bounds, address), bisect_left(self._bounds, end)
        bounds = [address] * (first & 1) + self._bounds[first:last] + [end] * (last & 1)
        return list(zip(bounds[::2], bounds[1::2], strict=True))

    def add(self, address: int, end: int) -> None:
        first, last = bisect_left(self._bounds, address), bisect_right(self._bounds, end)
        self._bounds[first:last] = [address] * (~first & 1) + [end] * (~last & 1)

    def remove(self, address: int, end: int) -> None:
        first, last = bisect_left(self._bounds, address), bisect_right(self._bounds, end)
        self._bounds[first:last] = [address] * (first & 1) + [end] * (last & 1)

    def paste(self, address: int, end: int, source: "Ranges", start: int) -> None:
        """Make these addresses like as many of ``source``, from ``start`` on."""
        shift, theirs = address - start, source._bounds  # noqa: SLF001 - It is one of our kind.
        first, last = bisect_right(theirs, start), bisect_left(theirs, end - shift)
        inner = [bound + shift for bound in theirs[first:last]]
        low, high = bisect_left(self._bounds, address), bisect_right(self._bounds, end)
        self._bounds[low:high] = (
            [address] * ((low ^ first) & 1) + inner + [end] * ((high ^ last) & 1)
        )
