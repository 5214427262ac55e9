"""Writes all that happens at the edges of one clock as one process.

It finds the stages that are awake, works out their variables, and then carries out their actions.
A stage is awake if anything that it reads has changed since the last edge. Otherwise it would only
store the same values again.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from .demand import Guard, guard_of, variables_for
from .design import Action, Check, Design, Store
from .graph import Node
from .stages import MOST_STAGES, Stages, any_awake, can_sleep, readers_of, set_of
from .statements import Statement, nested
from .words import Words, range_of

__all__ = ["write_process"]

_Item = TypeVar("_Item")
_Key = list[tuple[int, bool]]
_NARROW = 64
_CARGO = ("__payload", "__flit")


def write_process(design: Design, clock: str, stages: Stages, wires: dict[Node, str]) -> list[str]:
    """``wires`` name the values that the module keeps up to date."""
    return _Process(design, clock, stages, wires).lines()


class _Process:
    def __init__(self, design: Design, clock: str, stages: Stages, wires: dict[Node, str]) -> None:
        self._design, self._clock, self._wires = design, clock, wires
        actions = design.actions[clock]
        self._stages = stages
        self._readers, self._sleeps = readers_of(stages), can_sleep(stages)
        uses: list[tuple[Node, Guard]] = []
        for action in actions:
            guard = guard_of(action.enable, wires)
            uses += [(node, guard[:depth]) for depth, (node, _) in enumerate(guard)]
            uses += [(node, guard) for node in action.operands]
        self._guards = variables_for(uses, wires)
        self._words = Words(wires | {node: f"{clock}_{node.number}" for node in self._guards})
        self._declared = {self._words.text(node): range_of(node) for node in self._guards}

    def lines(self) -> list[str]:
        waking = list(self._waking()) if self._sleeps else []
        statements = [*waking, *self._variables(), *self._actions(), *self._resets()]
        return [
            *(f"logic {bits} {name};" for name, bits in self._declared.items()),
            *[f"logic [{MOST_STAGES - 1}:0] {self._wake_all(', ')};"] * self._sleeps,
            f"always @(posedge {self._clock}) begin",
            *nested(statements),
            "end",
        ]

    def _wake_all(self, between: str) -> str:
        """For the next edge, and for the wires after this one."""
        return between.join(f"{self._clock}_{name} = '1" for name in ("woken", "awake"))

    def _tests(self, stages: int, guard: Guard, words: Words) -> tuple[str, ...]:
        awake = [any_awake(self._clock, stages)] * self._sleeps
        tests = (f"{'' if wanted else '!'}{words.text(node)}" for node, wanted in guard)
        return (*awake, *dict.fromkeys(tests))

    def _variable(self, name: str, node: Node) -> str:
        self._declared[name := f"{self._clock}_{name}"] = range_of(node)
        return name

    def _waking(self) -> Iterator[Statement]:
        """Stores wake their readers themselves. All else is compared with its last value."""
        awake, design = f"{self._clock}_awake", self._design
        yield Statement((), f"{awake} = {self._clock}_woken; {self._clock}_woken = 0;")
        stores = (each for each in design.actions[self._clock] if isinstance(each, Store))
        own, inputs = {store.state for store in stores}, design.inputs
        for source, readers in self._readers.items():
            wakes = f"{awake} |= {set_of(readers)};"
            if source in own or not readers:
                continue
            if isinstance(source, str):
                yield Statement((), wakes)
            elif source.op == "name":
                valid = source.detail.rpartition("__")[0] + "__valid"
                if source.detail.endswith(_CARGO) and valid in inputs:
                    # The wrapper changes a payload only while it is valid, or as it stops being so.
                    seen = self._variable(f"seen_for_{source.number}", inputs[valid])
                    yield Statement((f"{valid} || {seen}",), f"{seen} = {valid}; {wakes}")
                else:
                    seen, now = self._variable(f"seen_{source.number}", source), source.detail
                    yield Statement((f"{seen} != {now}",), f"{seen} = {now}; {wakes}")

    def _variables(self) -> Iterator[Statement]:
        guards, words, readers = self._guards, self._words, self._readers

        def inputs(node: Node) -> Iterator[Node]:
            for each in (*(test for test, _ in guards[node]), *node.operands):
                yield from (read for read in words.reads(each) if read in guards)

        # A value has all the readers of its users, so this order keeps equal tests together.
        def rank(node: Node) -> tuple[int, int, _Key]:
            return -readers[node].bit_count(), readers[node], _key(guards[node])

        for node in _in_order(sorted(guards, key=rank), inputs):
            tests = self._tests(readers[node], guards[node], words)
            yield Statement(tests, f"{words.text(node)} = {words.formula(node)};")

    def _actions(self) -> list[Statement]:
        """If a register is read after its store, Verilator copies it twice at every edge.

        So the readers come first. One that cannot reads a copy, which is made only while it is
        awake. Likewise a RAM that has no later reader is written at once, and not through a copy.
        """
        order = self._order()
        read_outside = self._design.rams_read_outside(self._clock)
        at_once: set[Node | str] = {ram for ram in self._design.rams if ram not in read_outside}
        last_reads = {state: n for n, (_, each) in enumerate(order) for state in self._reads(each)}
        late_reads: dict[Node, int] = defaultdict(int)
        statements, stored = [], set()
        for place, (stage, action) in enumerate(order):
            late = [
                each for each in self._reads(action) if each in stored and isinstance(each, Node)
            ]
            words = self._words
            if late:
                copies = {node: self._variable(f"before_{node.number}", node) for node in late}
                words = Words(words.names | copies)
            for node in late:
                late_reads[node] |= stage
            if isinstance(action, Check):
                scope = ".".join((*action.scope, f"${self._clock}{place}"))
                text = f'begin : \\{scope} $fatal(1, "%0s", {json.dumps(action.message)}); end'
            else:
                if last_reads.get(action.state, place) > place:
                    at_once.discard(action.state)
                text = self._store(action, words, at_once=action.state in at_once)
                stored.add(action.state)
            tests = self._tests(stage, guard_of(action.enable, self._wires), words)
            statements.append(Statement(tests, text))
        return [
            *(
                Statement(
                    self._tests(by, (), self._words),
                    f"{self._clock}_before_{n.number} = {n.detail};",
                )
                for n, by in sorted(late_reads.items(), key=lambda read: read[1])
            ),
            *statements,
        ]

    def _store(self, store: Store, words: Words, *, at_once: bool) -> str:
        is_row, value = isinstance(store.state, str), words.text(store.value)
        target = (words if is_row else self._words).text(store.target)
        wakes = f" {self._clock}_woken |= {set_of(self._readers[store.state])};" * self._sleeps
        if not wakes or is_row or store.target.width > _NARROW:
            return f"{target} {'=' if at_once else '<='} {value};{wakes}"
        new, old = (
            self._variable(f"new_{store.target.width}", store.target),
            words.text(store.target),
        )
        return f"{new} = {value}; if ({old} != {new}){wakes} {target} <= {new};"

    def _resets(self) -> Iterator[Statement]:
        for reset, _, target, value in self._design.resets[self._clock]:
            yield Statement((reset.detail,), f"{target.detail} <= {self._words.text(value)};")
        for name in dict.fromkeys(each.enable.detail for each in self._design.resets[self._clock]):
            yield from [Statement((name,), f"{self._wake_all('; ')};")] * self._sleeps

    def _reads(self, action: Action) -> list[Node | str]:
        """The registers and RAMs that its own statement names."""
        tests = (node for node, _ in guard_of(action.enable, self._wires))
        nodes = [read for each in (*tests, *action.operands) for read in self._words.reads(each)]
        if isinstance(action, Store) and self._sleeps and isinstance(action.state, Node):
            nodes += [action.state] * (action.target.width <= _NARROW)
        return list(dict.fromkeys(node.detail if node.op == "row" else node for node in nodes))

    def _order(self) -> list[tuple[int, Action]]:
        """Stage by stage. Where reads form a circle, a narrow register is the one read late."""
        read_by = defaultdict(list)
        for stage, actions in self._stages.items():
            for action in actions:
                for state in self._reads(action):
                    read_by[state].append((stage, action))

        def readers(action: Action) -> list[tuple[int, Action]]:
            return read_by[action.state] if isinstance(action, Store) else []

        def later_stages(stage: int) -> Iterator[int]:
            wide = filter(_is_wide, self._stages[stage])
            return (other for action in wide for other, _ in readers(action))

        def rank(action: Action) -> tuple[bool, _Key]:
            return not _is_wide(action), _key(guard_of(action.enable, self._wires))

        order = []
        for stage in _in_order(self._stages, later_stages):
            places = [(stage, action) for action in sorted(self._stages[stage], key=rank)]
            order += _in_order(places, lambda p: (r for r in readers(p[1]) if r[0] == p[0]))
        return order


def _is_wide(action: Action) -> bool:
    if isinstance(action, Check):
        return False
    return isinstance(action.state, str) or action.state.width > _NARROW


def _key(guard: Guard) -> _Key:
    return [(node.number, wanted) for node, wanted in guard]


def _in_order(items: Iterable[_Item], before: Callable[[_Item], Iterable[_Item]]) -> list[_Item]:
    """The items, each after those that ``before`` names, but for where those form a circle."""
    order, seen = [], set()
    stack: list[tuple[_Item | None, Iterator[_Item]]] = [(None, iter(items))]
    while stack:
        item, rest = stack[-1]
        if (earlier := next((each for each in rest if each not in seen), None)) is not None:
            seen.add(earlier)
            stack.append((earlier, iter(before(earlier))))
        else:
            stack.pop()
            order += [] if item is None else [item]
    return order
