"""Groups a clock's actions into stages, which sleep while nothing that they read changes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush

from .design import Action
from .graph import Node

__all__ = ["MOST_STAGES", "Stages", "any_awake", "can_sleep", "readers_of", "set_of", "stages_of"]

Stages = dict[int, list[Action]]
"""Those of one clock, each by its bit."""
MOST_STAGES = 64
"""A set of stages is the bits of one word."""
_FEWEST_ACTIONS = 6
_WORTH_SPLITTING = 20


def stages_of(actions: Sequence[Action]) -> Stages:
    """A stage is a submodule, less those inside it that are stages too."""
    sizes = Counter(each.scope[:depth] for each in actions for depth in range(len(each.scope) + 1))
    inner = [
        scope
        for scope, size in sizes.most_common()
        if scope and _FEWEST_ACTIONS <= size < sizes[scope[:-1]] >= _WORTH_SPLITTING
    ]
    bits = {scope: 1 << index for index, scope in enumerate([(), *inner][:MOST_STAGES])}
    stages = defaultdict(list)
    for action in actions:
        scope = action.scope
        while scope not in bits:
            scope = scope[:-1]
        stages[bits[scope]].append(action)
    return stages


def can_sleep(stages: Stages) -> bool:
    """A clock's only stage is awake at every edge."""
    return len(stages) > 1


def readers_of(stages: Stages) -> dict[Node | str, int]:
    """The stages that depend on each value, and on each RAM by its name."""
    readers: dict[Node | str, int] = defaultdict(int)
    waiting: list[tuple[int, Node]] = []

    def read(node: Node, by: int) -> None:
        if node not in readers:
            heappush(waiting, (-node.number, node))
        readers[node] |= by

    for bit, actions in stages.items():
        for action in actions:
            for node in (action.enable, *action.operands):
                read(node, bit)
    while waiting:
        node = heappop(waiting)[1]
        if node.op == "row":
            readers[node.detail] |= readers[node]
        for operand in node.operands:
            read(operand, readers[node])
    return readers


def set_of(stages: int) -> str:
    return f"{MOST_STAGES}'h{stages:x}"


def any_awake(clock: str, stages: int) -> str:
    """A test for whether one of them is awake at this edge, or between edges was so at the last."""
    return f"|({clock}_awake & {set_of(stages)})"
