"""And-inverter graphs, in the AIGER format that Yosys writes and ABC reads.

A literal is twice a node's number, plus 1 if it is inverted. Literals 0 and 1 are the constants.
Every latch starts at 0.
"""

from dataclasses import dataclass, field
from pathlib import Path

__all__ = ["Aig", "read_ascii"]


@dataclass
class Aig:
    """Nodes are numbered from 1: the inputs, then the latches, then the gates."""

    inputs: int
    latches: list[int]
    """The next state of each."""
    outputs: list[int] = field(default_factory=list)
    gates: list[tuple[int, int]] = field(default_factory=list)
    input_names: dict[str, int] = field(default_factory=dict)
    _shared: dict[tuple[int, int], int] = field(default_factory=dict)

    def input(self, index: int) -> int:
        return 2 * (1 + index)

    def latch(self, index: int) -> int:
        return 2 * (1 + self.inputs + index)

    def both(self, a: int, b: int) -> int:
        """Equal gates are made once, so two copies of a circuit merge wherever they agree."""
        if a < b:
            a, b = b, a
        if b == 0 or a == b ^ 1:
            return 0
        if b == 1 or a == b:
            return a
        if (a, b) not in self._shared:
            self._shared[a, b] = self.latch(len(self.latches) + len(self.gates))
            self.gates.append((a, b))
        return self._shared[a, b]

    def either(self, a: int, b: int) -> int:
        return self.both(a ^ 1, b ^ 1) ^ 1

    def differ(self, a: int, b: int) -> int:
        return self.either(self.both(a, b ^ 1), self.both(a ^ 1, b))

    def include(self, part: "Aig", sources: list[int], like: list[int] | None = None) -> list[int]:
        """Copy the gates of ``part``, with ``sources`` for its inputs and then its latches.

        Returns a literal for each of its nodes. ``like`` is what an earlier copy returned, which
        saves time where the two agree.
        """
        nodes = [0, *sources]
        changed = {n for n, literal in enumerate(nodes) if like and literal != like[n]}
        for number, (a, b) in enumerate(part.gates, len(nodes)):
            if like and a >> 1 not in changed and b >> 1 not in changed:
                nodes.append(like[number])
                continue
            nodes.append(self.both(nodes[a >> 1] ^ a & 1, nodes[b >> 1] ^ b & 1))
            if like and nodes[number] != like[number]:
                changed.add(number)
        return nodes

    def cone(self, outputs: list[int], following: dict[int, int], reach: int | None) -> "Aig":
        """The circuit behind ``outputs``, in a graph that has no latch of its own.

        ``following`` gives the next value of some inputs. Those that are within ``reach`` cycles of
        the outputs become latches, and those beyond stay inputs.
        """
        seen, latches, waiting, depth = {0}, [], [literal >> 1 for literal in outputs], 0
        while waiting:
            found = []
            while waiting:
                if (node := waiting.pop()) not in seen:
                    seen.add(node)
                    if node > self.inputs:
                        waiting += (each >> 1 for each in self.gates[node - self.inputs - 1])
                    elif 2 * node in following and depth != reach:
                        found.append(node)
            latches += found
            waiting, depth = [following[2 * node] >> 1 for node in found], depth + 1
        latches = latches or [0]  # ABC refuses a circuit that has none.
        inputs = sorted({node for node in seen if 0 < node <= self.inputs} - {*latches})
        gates = sorted(node for node in seen if node > self.inputs)
        numbers = {node: number for number, node in enumerate([*inputs, *latches, *gates], 1)}
        numbers[0] = 0

        def renumbered(literal: int) -> int:
            return 2 * numbers[literal >> 1] + (literal & 1)

        part = Aig(len(inputs), [renumbered(following.get(2 * node, 0)) for node in latches])
        part.outputs = list(map(renumbered, outputs))
        for node in gates:
            a, b = map(renumbered, self.gates[node - self.inputs - 1])
            part.gates.append((max(a, b), min(a, b)))
        return part

    def write(self, path: Path) -> None:
        counts = self.inputs, len(self.latches), len(self.outputs), len(self.gates)
        header = ["aig", sum(counts) - len(self.outputs), *counts]
        lines = [" ".join(map(str, header)), *map(str, self.latches + self.outputs), ""]
        encoded = bytearray("\n".join(lines).encode())
        for index, (a, b) in enumerate(self.gates, len(self.latches)):
            for delta in (self.latch(index) - a, a - b):
                while delta > 0x7F:
                    encoded.append(0x80 | delta & 0x7F)
                    delta >>= 7
                encoded.append(delta)
        path.write_bytes(encoded)


def read_ascii(path: Path) -> Aig:
    """Reads what Yosys's ``write_aiger -ascii -zinit -symbols`` wrote."""
    lines = map(str.split, path.read_text().splitlines())
    inputs, latches, outputs, gates = map(int, next(lines)[2:6])
    for _ in range(inputs):
        next(lines)
    graph = Aig(inputs, [int(next(lines)[1]) for _ in range(latches)])
    graph.outputs = [int(next(lines)[0]) for _ in range(outputs)]
    graph.gates = [(int(a), int(b)) for _, a, b in (next(lines) for _ in range(gates))]
    symbols = (words for words in lines if words[0].startswith("i"))
    graph.input_names = {name: int(kind[1:]) for kind, *names in symbols for name in names}
    return graph
