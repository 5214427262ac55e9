"""Names what a run's time depends on, from its critical path and the use of its parts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Literal

from ascend_models.base.origin import call_path
from ascend_models.base.time_use import Cause, PathLine, Share, TimeUse, Use
from ascend_models.base.wait_times import LinkUse

__all__ = ["Bottleneck", "busiest_of_each_kind", "find_bottleneck", "link_uses", "path_lines"]

Kind = Literal["latency", "link", "transport", "memory", "pipe", "compute", "host"]

_MOST_LINES = 10
_KINDS: dict[Cause, Kind] = {
    Cause.COMPUTE: "compute",
    Cause.PIPE: "pipe",
    Cause.MEMORY: "memory",
    Cause.LATENCY: "latency",
    Cause.TRANSFER: "latency",
}

_CARRIERS: dict[str, Kind] = {"links": "link", "transport": "transport"}
_MOST_OF_THE_TIME = 0.6


@dataclass(frozen=True)
class Bottleneck:
    """The kind of thing on which the critical path spent most cycles."""

    kind: Kind
    where: str
    """Such as ``PE 1 aiv3`` or ``PE 0 to PE 1``. Latency and the hosts have no place."""
    cycles: dict[Kind, int]
    """The whole path, by kind, the longest first."""
    is_one_core: bool = False
    """Whether that core has over twice the work of the median core of its kind."""
    links_take_turns: bool = False
    """Whether that PE keeps some link busy, but no one link for most of that time."""


def link_uses(links: Iterable[LinkUse]) -> list[Use]:
    """Each link with both its planes. The name is that of its far end."""
    busy: Counter[tuple[int, str]] = Counter()
    for link in links:
        busy[link.pe, "the switch" if link.peer is None else f"PE {link.peer}"] += link.busy_cycles
    return [Use(*key, cycles) for key, cycles in busy.most_common() if cycles]


def find_bottleneck(
    use: TimeUse, links: Sequence[LinkUse], device_cycles: int
) -> Bottleneck | None:
    """``None`` if no stream had work."""
    if not use.path:
        return None
    places: dict[Kind, Counter[tuple[int, str]]] = {kind: Counter() for kind in _KINDS.values()}
    for site, _, cause, cycles in use.path:
        places[_KINDS[cause]][site.pe, "memory" if cause is Cause.MEMORY else site.agent] += cycles
    totals = Counter({kind: each.total() for kind, each in places.items()})
    totals["host"] = device_cycles - totals.total()

    # Of the time in the RTL, the busiest carrier accounts for as much as it was busy.
    carriers = [(_CARRIERS[each.name], each) for each in use.uses if each.name in _CARRIERS]
    carriers += [("pipe", each) for each in use.remote_uses]
    if carriers:
        kind, carrier = max(carriers, key=lambda each: each[1].busy_cycles)
        in_the_rtl = sum(share.cycles for share in use.path if share.cause is Cause.TRANSFER)
        carried = min(in_the_rtl, carrier.busy_cycles)
        places.setdefault(kind, Counter())[carrier.pe, carrier.name] += carried
        totals.update({kind: carried, "latency": -carried})

    cycles_by_kind = dict((+totals).most_common())
    kind = next(iter(cycles_by_kind))
    if kind in ("latency", "host"):
        return Bottleneck(kind, "", cycles_by_kind)
    (pe, name), _ = places[kind].most_common(1)[0]
    if kind in ("pipe", "compute"):
        return Bottleneck(kind, f"PE {pe} {name}", cycles_by_kind, _stands_out(pe, name, use.uses))
    if kind != "link":
        return Bottleneck(kind, f"PE {pe}", cycles_by_kind)
    busiest = link_uses(links)[:1]
    if busiest and busiest[0].busy_cycles > _MOST_OF_THE_TIME * cycles_by_kind[kind]:
        return Bottleneck(kind, f"PE {busiest[0].pe} to {busiest[0].name}", cycles_by_kind)
    return Bottleneck(kind, f"PE {pe}", cycles_by_kind, links_take_turns=True)


def _kind_of(name: str) -> str:
    """``aiv.MTE2`` for ``aiv3.MTE2``."""
    return re.sub(r"\d+\.", ".", name)


def _stands_out(pe: int, agent: str, uses: Sequence[Use]) -> bool:
    core, _, pipe = agent.partition(".")
    busy = {(each.pe, each.name): each.busy_cycles for each in uses}
    scalar_units = [key for key in busy if _kind_of(key[1]) == _kind_of(f"{core}.S")]
    loads = [busy.get((at, name[:-1] + (pipe or "S")), 0) for at, name in scalar_units]
    return bool(loads) and busy.get((pe, f"{core}.{pipe or 'S'}"), 0) > 2 * median_low(loads)


def busiest_of_each_kind(uses: Iterable[Use]) -> tuple[Use, ...]:
    """For each PE: its memory, its transport, its links, and the busiest pipe of each name."""
    found: dict[tuple[int, str], Use] = {}
    for each in sorted(uses, key=lambda each: (each.pe, -each.busy_cycles)):
        found.setdefault((each.pe, _kind_of(each.name)), each)
    return tuple(found.values())


def path_lines(path: Iterable[Share]) -> tuple[PathLine, ...]:
    """The lines with most cycles on the path, which comes with its longest shares first."""
    cycles: Counter[object] = Counter()
    longest: dict[object, Share] = {}
    for share in path:
        line = call_path(share.site), share.call
        cycles[line] += share.cycles
        longest.setdefault(line, share)
    return tuple(
        PathLine(longest[line].site, longest[line].call, total)
        for line, total in cycles.most_common(_MOST_LINES)
    )
