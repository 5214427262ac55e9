"""Short names for sets of PEs and cores."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable

__all__ = ["names_text", "numbers_text", "pes_text"]


def numbers_text(numbers: Iterable[int]) -> str:
    """Such as ``0-3,7``."""
    parts = []
    for _, run in itertools.groupby(enumerate(sorted(set(numbers))), lambda at: at[1] - at[0]):
        first, *rest = (number for _, number in run)
        parts.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ",".join(parts)


def pes_text(numbers: Iterable[int]) -> str:
    distinct = set(numbers)
    return f"{'PE' if len(distinct) == 1 else 'PEs'} {numbers_text(distinct)}"


def names_text(names: Iterable[str]) -> str:
    """Such as ``aic0, aiv0-47``."""
    numbered: dict[tuple[str, str], list[int]] = defaultdict(list)
    plain = []
    for name in names:
        if match := re.fullmatch(r"(\D*)(\d+)(.*)", name):
            numbered[match[1], match[3]].append(int(match[2]))
        else:
            plain.append(name)
    ranges = [f"{head}{numbers_text(each)}{tail}" for (head, tail), each in numbered.items()]
    return ", ".join(sorted({*plain, *ranges}))
