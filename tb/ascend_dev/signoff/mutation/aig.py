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

    def include(self, part: "Aig", sources: list[int]) -> tuple[list[int], list[int]]:
        """Copy the gates of ``part``, with ``sources`` for its inputs and then its latches.

        Returns its outputs and its next states.
        """
        nodes = [0, *sources]
        for a, b in part.gates:
            nodes.append(self.both(nodes[a >> 1] ^ a & 1, nodes[b >> 1] ^ b & 1))
        outputs, latches = (
            [nodes[literal >> 1] ^ literal & 1 for literal in literals]
            for literals in (part.outputs, part.latches)
        )
        return outputs, latches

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
