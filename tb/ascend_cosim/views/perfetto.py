"""Writes a timeline in the trace event format that Perfetto opens. One cycle is shown as 1 us."""

import heapq
import json
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

from ascend_models.base.agents import Agent
from ascend_models.base.findings import Finding
from ascend_models.base.origin import Origin
from ascend_models.timeline import Arrow, Moment, Slice, Timeline

from ..support.files import source_line, write_whole
from .counters import counters

__all__ = ["label", "write_trace"]

_Event = dict[str, Any]
_TRACK_ORDER = ("host", "stream", "aic", "aiv", "udma", "mission", "loop")
_START = attrgetter("start")


def label(origin: Origin) -> str:
    """The name of a call and its line, such as ``udma_quiet kernel.py:12``."""
    return f"{origin.call} {origin.place}".strip()


def write_trace(file: Path, timeline: Timeline, findings: Sequence[Finding]) -> None:
    anchors = _Anchors(timeline.slices)
    arrows = [anchors.ends_of(arrow) for arrow in timeline.arrows]
    slices = [each for each in timeline.slices if each.end > each.start] + anchors.added
    threads, events = _lay_out(slices)
    for each in slices:
        events.append(_slice_event(each) | threads[id(each)])
    for number, ends in enumerate(arrows):
        for phase, (at, time) in zip("sf", ends, strict=True):
            flow = {"ph": phase, "id": number, "name": "signal", "cat": "signal", "bp": "e"}
            events.append(flow | {"ts": time} | threads[id(at)])
    for pe, part, cycle, percent in counters(timeline.loads):
        counter = {"ph": "C", "name": part, "pid": _pid(pe), "ts": cycle}
        events.append(counter | {"args": {"% of peak": percent}})
    for finding in findings:
        mark = {"ph": "i", "s": "g", "name": str(finding.kind), "pid": _pid(0), "tid": 0}
        events.append(mark | {"ts": finding.cycle or 0, "args": {"message": finding.message}})
    write_whole(file, json.dumps({"traceEvents": events}))


def _pid(pe: int) -> int:
    """Perfetto shows it after the PE's name, so it must not look like another PE's number."""
    return 1000 + pe


def _end(each: Slice) -> float:
    return max(each.end, each.start + 1)


def _slice_event(each: Slice) -> _Event:
    origin = each.origin
    source = source_line(origin.file, origin.line)
    details = {"file": origin.file, "line": origin.line, "source": source, "pc": origin.pc}
    return {
        "ph": "X",
        "name": label(origin) if origin.file or origin.pc is not None else origin.call,
        "cat": "wait" if each.waiting else "work",
        "ts": each.start,
        "dur": _end(each) - each.start,
        "args": {name: value for name, value in details.items() if value not in (None, "")},
    }


class _Anchors:
    """Finds the slice that an arrow's end lies in. An action that took no time gets one."""

    def __init__(self, slices: list[Slice]) -> None:
        self.added: list[Slice] = []
        self._by_agent: dict[Agent, list[Slice]] = defaultdict(list)
        self._instants: dict[Moment, Slice] = {}
        for each in sorted(slices, key=_START):
            if each.end > each.start:
                self._by_agent[each.agent].append(each)

    def ends_of(self, arrow: Arrow) -> tuple[tuple[Slice, float], tuple[Slice, float]]:
        """Each end's slice and time. Perfetto drops an arrow that would point backwards."""
        signal, wait = arrow
        source = self._slice_at(signal, bisect_right)
        target = self._slice_at(wait, bisect_left)  # A wait ends just as the next slice starts.
        start = _inside(source, signal.cycle)
        if _inside(target, wait.cycle) < start:
            target = self._instant(Moment(wait.agent, int(start), target.origin))
        return (source, start), (target, max(start, _inside(target, wait.cycle)))

    def _slice_at(self, moment: Moment, bisect: Callable[..., int]) -> Slice:
        own = self._by_agent[moment.agent]
        count = bisect(own, moment.cycle, key=_START)
        for each in reversed(own[max(count - 2, 0) : count]):
            if each.end >= moment.cycle and moment.origin in (None, each.origin):
                return each
        return self._instant(moment)

    def _instant(self, moment: Moment) -> Slice:
        if moment not in self._instants:
            agent, cycle, origin = moment
            track = next((each.track for each in self._by_agent[agent]), agent.name)
            self.added.append(Slice(agent, track, origin or Origin(call="sync"), cycle, cycle))
            self._instants[moment] = self.added[-1]
        return self._instants[moment]


def _inside(each: Slice, cycle: int) -> float:
    """An end that lay on its slice's edge could bind to the next one."""
    return min(max(cycle, each.start + 0.25), _end(each) - 0.25)


def _lay_out(slices: list[Slice]) -> tuple[dict[int, _Event], list[_Event]]:
    """Each slice's thread, by its ``id``, and the events that name the threads."""
    tracks: dict[tuple[int, str], list[Slice]] = defaultdict(list)
    for each in slices:
        tracks[each.agent.pe, each.track].append(each)
    threads: dict[int, _Event] = {}
    names = [
        {"ph": "M", "name": "process_name", "pid": _pid(pe), "args": {"name": f"PE {pe}"}}
        for pe in sorted({pe for pe, _ in tracks})
    ]
    for pe, track in sorted(tracks, key=_rank):
        lanes: dict[int, _Event] = {}
        for each, lane in _lanes(tracks[pe, track]):
            if lane not in lanes:
                lanes[lane] = {"pid": _pid(pe), "tid": 100 + len(names)}
                title = f"{track} ({lane + 1})" if lane else track
                names.append(
                    {"ph": "M", "name": "thread_name", "args": {"name": title}} | lanes[lane]
                )
            threads[id(each)] = lanes[lane]
    return threads, names


def _rank(key: tuple[int, str]) -> tuple[object, ...]:
    pe, track = key
    kind = next((i for i, name in enumerate(_TRACK_ORDER) if name in track), len(_TRACK_ORDER))
    return pe, kind, [int(number) for number in re.findall(r"\d+", track)], track


def _lanes(slices: list[Slice]) -> Iterator[tuple[Slice, int]]:
    """Slices of one thread must not overlap, so a busy track spreads over several."""
    taken: list[tuple[float, int]] = []
    free: list[int] = []
    for each in sorted(slices, key=lambda each: (each.start, -each.end)):
        while taken and taken[0][0] <= each.start:
            heapq.heappush(free, heapq.heappop(taken)[1])
        lane = heapq.heappop(free) if free else len(taken)
        heapq.heappush(taken, (_end(each), lane))
        yield each, lane
