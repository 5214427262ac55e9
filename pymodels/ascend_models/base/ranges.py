"""A set of addresses, kept as the bounds of its runs."""

from .compiled import Compiled, Index

__all__ = ["Ranges", "count_up_to"]


def count_up_to(bounds: list[int], address: int) -> Index:
    """As ``bisect_right``. Compiled code calls it directly, and so it is quicker there."""
    low: Index = 0
    high: Index = len(bounds)
    while low < high:
        middle: Index = (low + high) >> 1
        if address < bounds[middle]:
            high = middle
        else:
            low = middle + 1
    return low


class Ranges(Compiled):
    """A set of addresses."""

    def __init__(self) -> None:
        self._bounds: list[int] = []  # Starts and ends, in turn.
        self._last_end: Index = 1
        """Where ``covers`` last found its run. A loop next asks for that, or for the one after."""

    def covers(self, address: int, end: int) -> bool:
        bounds = self._bounds
        index: Index = self._last_end
        if index < len(bounds) and bounds[index] <= address:
            index += 2
        if not (index < len(bounds) and bounds[index - 1] <= address < bounds[index]):
            index = count_up_to(bounds, address)
        self._last_end = index | 1
        return bool(index & 1) and end <= bounds[index]

    def meets(self, address: int, end: int) -> bool:
        """Whether it has any of these."""
        bounds = self._bounds
        index = count_up_to(bounds, address)
        return bool(index & 1) or (index < len(bounds) and bounds[index] < end)

    def around(self, address: int) -> tuple[int, int]:
        """The start and end of the run that has this address. They are equal if none does."""
        index = count_up_to(self._bounds, address)
        return (self._bounds[index - 1], self._bounds[index]) if index & 1 else (address, address)

    def within(self, address: int, end: int) -> list[tuple[int, int]]:
        first, last = count_up_to(self._bounds, address), count_up_to(self._bounds, end - 1)
        bounds = [address] * (first & 1) + self._bounds[first:last] + [end] * (last & 1)
        return list(zip(bounds[::2], bounds[1::2], strict=True))

    def add(self, address: int, end: int) -> None:
        first, last = count_up_to(self._bounds, address - 1), count_up_to(self._bounds, end)
        self._bounds[first:last] = [address] * (~first & 1) + [end] * (~last & 1)

    def remove(self, address: int, end: int) -> None:
        first, last = count_up_to(self._bounds, address - 1), count_up_to(self._bounds, end)
        self._bounds[first:last] = [address] * (first & 1) + [end] * (last & 1)

    def paste(self, address: int, end: int, source: "Ranges", start: int) -> None:
        """Make these addresses like as many of ``source``, from ``start`` on."""
        shift, theirs = address - start, source._bounds  # noqa: SLF001 - It is one of our kind.
        first, last = count_up_to(theirs, start), count_up_to(theirs, end - shift - 1)
        inner = [bound + shift for bound in theirs[first:last]]
        low, high = count_up_to(self._bounds, address - 1), count_up_to(self._bounds, end)
        self._bounds[low:high] = (
            [address] * ((low ^ first) & 1) + inner + [end] * ((high ^ last) & 1)
        )
