"""Works out under which conditions each value is needed, and which values get a variable."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from heapq import heappop, heappush

from .graph import Node

__all__ = ["Guard", "guard_of", "own_cost", "variables_for"]

Guard = tuple[tuple[Node, bool], ...]
"""One-bit values, and what each has to be. Each is worked out whenever those before it are met."""

_DEEPEST_GUARD = 6
_WORTH_A_BRANCH = 12
"""Operations. With fewer, it is quicker to work a value out than to test whether it is needed."""
_FREE = ("const", "name", "row", "slice")
"""Only ways to name bits, so they are written out wherever they are used."""


def guard_of(condition: Node, known: Collection[Node], wanted: bool = True) -> Guard:
    """Splits a condition into tests, as far as the values that are at hand."""
    if condition.op == "~":
        return guard_of(condition.operands[0], known, not wanted)
    if condition not in known and _is_gate(condition) and condition.op == ("&" if wanted else "|"):
        first, second = condition.operands
        return guard_of(first, known, wanted) + guard_of(second, known, wanted)
    return () if condition.is_const(wanted) else ((condition, wanted),)


def variables_for(uses: Iterable[tuple[Node, Guard]], known: Collection[Node]) -> dict[Node, Guard]:
    """The values to keep in variables, each with the guard that all its uses share.

    Those are the values with several uses, and the costly ones that a condition can spare. The
    ``known`` values are at hand already. An operand comes before its users.
    """
    guards: dict[Node, Guard] = {}
    counts: Counter[Node] = Counter()
    spared: set[Node] = set()
    waiting: list[tuple[int, Node]] = []

    def use(node: Node, guard: Guard, times: int = 1) -> None:
        if node in known:
            return
        if node not in guards:
            heappush(waiting, (-node.number, node))
        earlier = guards.get(node, guard[:_DEEPEST_GUARD])
        guards[node] = tuple(test for test in earlier if test in guard)
        counts[node] += times

    for node, guard in uses:
        use(node, guard)
    order = []
    while waiting:  # Users come before their operands, so a node's guard is whole at its turn.
        order.append(node := heappop(waiting)[1])
        for operand, further in _operands_of(node, known):
            use(operand, guards[node] + further, counts[node] if _is_free(node) else 1)
            spared.update([operand] if further else [])

    costs: dict[Node, int] = {}
    chosen = set()
    for node in reversed(order):
        cost = own_cost(node) + sum(costs.get(operand, 0) for operand in node.operands)
        is_costly = node in spared and node.width <= 64 and cost > _WORTH_A_BRANCH
        if not _is_free(node) and (counts[node] > 1 or is_costly):
            chosen.add(node)
        else:
            costs[node] = cost
    unseen = list(chosen)
    while unseen:
        for node, _ in guards[unseen.pop()]:
            if node in guards and node not in chosen and not _is_free(node):
                chosen.add(node)
                unseen.append(node)
    return {node: guards[node] for node in reversed(order) if node in chosen}


def own_cost(node: Node) -> int:
    """Operations, without those of its operands."""
    return -(-node.width // 64) * (not _is_free(node))


def _is_free(node: Node) -> bool:
    return node.op in _FREE or (node.op == "~" and node.width == 1)


def _is_gate(node: Node) -> bool:
    return node.op in ("&", "|") and node.width == 1 and len(node.operands) == 2


def _operands_of(node: Node, known: Collection[Node]) -> Iterator[tuple[Node, Guard]]:
    """Each with the further conditions under which it matters."""
    if node.op == "mux":
        condition, then, otherwise = node.operands
        yield from [(condition, ()), (then, guard_of(condition, known))]
        yield otherwise, guard_of(condition, known, False)
    elif _is_gate(node):
        first, second = node.operands
        yield from [(first, ()), (second, guard_of(first, known, node.op == "&"))]
    else:
        yield from ((operand, ()) for operand in node.operands)
