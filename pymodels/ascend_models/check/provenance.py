"""Where written bytes came from, which tells whether two writes are equal for any input."""

from collections.abc import Hashable, Sequence

__all__ = ["CONSTANT", "Run", "Runs", "derived", "joined", "part_of"]

Run = tuple[int, Hashable, int]
"""A length, a root, and a position in that root. The root is ``None`` for a kernel's constants."""
Runs = tuple[Run, ...]

CONSTANT: Runs = ((1 << 62, None, 0),)


def part_of(runs: Runs, start: int, size: int) -> Runs:
    parts: list[Run] = []
    for length, root, position in runs:
        if start < length:
            taken = min(length - start, size)
            parts.append((taken, root, 0 if root is None else position + start))
            if not (size := size - taken):
                break
        start = max(start - length, 0)
    return tuple(parts)


def joined(runs: Sequence[Run]) -> Runs:
    """The shortest form, so that equal origins compare equal however they were cut up."""
    result: list[Run] = []
    for length, root, position in runs:
        if result and result[-1][1] == root:
            before, _, start = result[-1]
            if root is None or start + before == position:
                result[-1] = (before + length, root, start)
                continue
        result.append((length, root, position))
    return tuple(result)


def derived(step: Hashable, inputs: Sequence[Runs], size: int) -> Runs:
    """What ``step`` computes from these. Its root is a hash, so that it keeps no history alive."""
    if all(root is None for runs in inputs for _, root, _ in runs):
        return CONSTANT
    return ((size, hash((step, *inputs)), 0),)
