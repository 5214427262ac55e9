"""Says who waits where, when a run cannot go on."""

from collections import defaultdict

from ..base.agents import AgentKind
from ..base.findings import Kind
from ..base.origin import call_path
from ..base.wording import names_text, pes_text
from .process import live_processes
from .world import Stuck, World

__all__ = ["report_deadlock", "unfinished"]

_MOST_LINES = 24
_RANKS = {AgentKind.CORE: 1, AgentKind.STREAM: 2, AgentKind.HOST: 3}
"""Those that wait for others come after them, so that the cause is near the top."""


def unfinished(world: World) -> list[Stuck]:
    """Everything that has work left: pipes and units, then cores, streams and hosts."""
    ranked = [(0, stuck) for hook in world.deadlock_hooks for stuck in hook()]
    for process in live_processes(world):
        waiting = process.waiting() if callable(process.waiting) else process.waiting
        if waiting == "":  # It is idle, or only waits for others in this list.
            continue
        what = "is still running" if waiting is None else f"waits {waiting}"
        origin = process.where_suspended()
        ranked.append((_RANKS[process.agent.kind], Stuck(process.agent, origin, what)))
    return [stuck for _, stuck in sorted(ranked, key=lambda entry: entry[0])]


def report_deadlock(world: World, headline: str, stuck: list[Stuck]) -> None:
    states: dict[tuple[str, str], list[Stuck]] = defaultdict(list)
    for each in stuck:
        states[each.origin.named("").removeprefix(" at "), each.what].append(each)
    lines = [f"{_who(group)}, in {where}: {what}" for (where, what), group in states.items()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES} more"]
    if gone := [pe.number for pe in world.pes if pe.returned]:
        lines.append(f"{pes_text(gone)} already returned from the program")
    lines += filter(None, (note() for note in world.deadlock_notes))
    first_at_line: dict[object, Stuck] = {}
    for each in stuck:
        first_at_line.setdefault((call_path(each.origin), each.origin.pc), each)
    world.report.add(
        Kind.DEADLOCK,
        "\n  ".join([headline, *lines]),
        *((each.agent, each.origin._replace(waivers=())) for each in first_at_line.values()),
    )


def _who(group: list[Stuck]) -> str:
    names: dict[int, list[str]] = defaultdict(list)
    for each in group:
        names[each.agent.pe].append(each.agent.name)
    pes: dict[str, list[int]] = defaultdict(list)
    for pe, each_names in names.items():
        pes[names_text(each_names)].append(pe)
    return "; ".join(f"{pes_text(numbers)} {text}" for text, numbers in pes.items())
