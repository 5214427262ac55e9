"""Reads Amaranth's netlist, which has a net for each bit, as words and clocked statements."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache, reduce
from itertools import groupby, pairwise
from typing import Any

from amaranth.hdl import _nir

from .design import Check, Design, Part, Scope, Store
from .graph import Graph, Node

__all__ = ["NotLazy", "read_netlist"]

_BIT_BY_BIT = ("~", "&", "|", "^", "m")
_FROM_THE_BOTTOM = ("+", "-", "*", "<<")
"""The low bits of these depend only on the low bits of their operands."""
_REDUCTIONS = {"b": "|", "r|": "|", "r&": "&", "r^": "^"}
_RENAMED = {"u//": "/", "s>>": ">>>"}


class NotLazy(Exception):
    """The design has something that only Yosys's Verilog can express."""


def read_netlist(netlist: Any, resets: Collection[str]) -> Design:
    """``resets`` names the inputs that are. Raises ``NotLazy``."""
    return _Reader(netlist, resets).read()


class _Reader:
    def __init__(self, netlist: Any, resets: Collection[str]) -> None:
        self._netlist, self._resets = netlist, resets
        self._cells, self._graph, self._design = netlist.cells, Graph(), Design()
        self._bits, self._whole = cache(self._bits_of), cache(self._whole_of)

    def read(self) -> Design:
        design, top = self._design, self._netlist.top
        design.inputs = self._pins("", top.ports_i)
        design.outputs = {name: self._word(nets) for name, nets in top.ports_o.items()}
        written = [cell.memory for cell in self._cells if isinstance(cell, _nir.SyncWritePort)]
        if len(set(written)) < len(written):
            raise NotLazy("a RAM with several write ports")
        for number, cell in enumerate(self._cells):
            match cell:
                case _nir.FlipFlop():
                    self._flip_flop(number, cell)
                case _nir.Memory() if cell.width:
                    design.rams[f"ram{number}"] = cell.width, cell.init
                case _nir.SyncWritePort():
                    design.actions[self._clock(cell)] += self._writes(cell)
                case _nir.SyncReadPort() if cell.width:
                    design.actions[self._clock(cell)].append(self._read(number, cell))
                case _nir.SyncProperty(kind="assert"):
                    design.actions[self._clock(cell)].append(self._check(cell))
                case _nir.Instance() if not cell.ports_io:
                    inputs = {name: self._word(nets) for name, nets in cell.ports_i.items() if nets}
                    outputs = self._pins(f"part{number}_", cell.ports_o)
                    path = ".".join([*self._scope(cell), cell.name])
                    design.parts.append(Part(cell.type, path, cell.parameters, inputs, outputs))
                case _nir.Top() | _nir.Memory() | _nir.AsyncReadPort() | _nir.SyncReadPort():
                    pass
                case _nir.Operator() | _nir.Part() | _nir.AssignmentList():
                    pass
                case _nir.Matches() | _nir.PriorityMatch():
                    pass
                case _:
                    raise NotLazy(type(cell).__name__)
        return design

    def _pins(self, prefix: str, ports: dict[str, tuple[int, int]]) -> dict[str, Node]:
        named = ((name, width) for name, (_, width) in ports.items() if width)
        return {n: self._graph.node("name", width, detail=prefix + n) for n, width in named}

    def _scope(self, cell: Any) -> Scope:
        return tuple(self._netlist.modules[cell.module_idx].name[1:])

    def _clock(self, cell: Any) -> str:
        clock = self._word([cell.clk])
        if (
            cell.clk_edge != "pos"
            or getattr(cell, "arst", 0)
            or clock not in self._design.inputs.values()
        ):
            raise NotLazy("a clock or a reset of its own kind")
        return str(clock.detail)

    # ---- What happens at an edge ----

    def _flip_flop(self, number: int, cell: Any) -> None:
        if not cell.data:
            return
        graph, clock, register = self._graph, self._clock(cell), self._whole(number)
        scope, self._design.registers[register] = self._scope(cell), cell.init
        source = self._cells[cell.data[0].cell] if cell.data[0].is_cell else None
        if not isinstance(source, _nir.AssignmentList) or cell.data != _outputs_of(
            cell.data, source
        ):
            source = _nir.AssignmentList(0, default=cell.data, assignments=(), src_loc=None)
        assignments = list(source.assignments)
        if assignments and len(assignments[-1].value) == register.width:
            condition = self._word([assignments[-1].cond])
            if condition.op == "name" and condition.detail in self._resets:
                value = self._word(assignments.pop().value)
                self._design.resets[clock].append(Store(condition, scope, register, value))

        stores = []
        for start, width, choices in self._choices(source.default, assignments, 0, register.width):
            target = graph.slice(register, start, width)
            if choices[0][1] is target:  # It keeps its value unless it is assigned.
                del choices[0]
            if choices:
                enable = reduce(graph.either, (condition for condition, _ in choices))
                stores.append(Store(enable, scope, target, self._last_of(choices)))
        for enable, group in groupby(stores, key=lambda store: store.enable):
            same = list(group)
            if (whole := graph.cat([store.target for store in same])).op != "cat":
                same = [Store(enable, scope, whole, graph.cat([store.value for store in same]))]
            self._design.actions[clock] += same

    def _writes(self, port: Any) -> Iterator[Store]:
        start = 0
        for enable, lane in groupby(port.en):
            width, row = len(list(lane)), self._row(port, len(port.data))
            value = self._word(port.data[start : start + width])
            target = self._graph.slice(row, start, width)
            yield Store(self._word([enable]), self._scope(port), target, value)
            start += width

    def _read(self, number: int, port: Any) -> Store:
        graph, register, value = self._graph, self._whole(number), self._row(port, port.width)
        self._design.registers[register] = 0
        for write in (self._cells[each] for each in port.transparent_for):
            is_same = graph.operator("==", self._address(write), self._address(port))
            lanes, start = [], 0
            for enable, _, _, new in self._writes(write):
                old = graph.slice(value, start, new.width)
                lanes.append(graph.mux(graph.both(enable, is_same), new, old))
                start += new.width
            value = graph.cat(lanes)
        return Store(self._word([port.en]), self._scope(port), register, value)

    def _check(self, cell: Any) -> Check:
        chunks = cell.format.chunks if cell.format else ["an assertion holds"]
        if not all(isinstance(chunk, str) for chunk in chunks):
            raise NotLazy("a message with values")
        fails = self._graph.both(self._word([cell.en]), self._graph.invert(self._word([cell.test])))
        return Check(fails, self._scope(cell), "".join(chunks))

    # ---- Logic ----

    def _word(self, nets: Sequence[Any]) -> Node:
        """An empty word reads as one bit of 0."""
        parts, start = [], 0
        for end in range(1, len(nets) + 1):
            first = nets[start]
            if end < len(nets) and (
                nets[end].is_const if first.is_const else nets[end] == nets[end - 1] + 1
            ):
                continue
            if first.is_const:
                value = sum(net << index for index, net in enumerate(nets[start:end]))
                parts.append(self._graph.const(value, end - start))
            else:
                parts.append(self._bits(first.cell, first.bit, end - start))
            start = end
        return self._graph.cat(parts) if parts else self._graph.const(0)

    def _address(self, port: Any) -> Node:
        return self._word(port.addr)

    def _row(self, port: Any, width: int) -> Node:
        return self._graph.node("row", width, self._address(port), detail=f"ram{port.memory}")

    def _bits_of(self, number: int, start: int, width: int) -> Node:
        """Only the logic that these bits need: a field of a chosen struct is a choice of fields."""
        graph, cell, stop = self._graph, self._cells[number], start + width
        match cell:
            case _nir.Top() | _nir.Instance():
                prefix, ports = (f"part{number}_", cell.ports_o) if number else ("", cell.ports_i)
                parts = []
                for name, (first, count) in sorted(ports.items(), key=lambda port: port[1]):
                    if (low := max(first, start)) < (high := min(first + count, stop)):
                        pin = graph.node("name", count, detail=prefix + name)
                        parts.append(graph.slice(pin, low - first, high - low))
                return graph.cat(parts)
            case _nir.AssignmentList():
                pieces = self._choices(cell.default, cell.assignments, start, stop)
                return graph.cat([self._last_of(choices) for _, _, choices in pieces])
            case _nir.PriorityMatch():
                return graph.cat([self._case(cell, index) for index in range(start, stop)])
            case _nir.Operator() if cell.operator in _BIT_BY_BIT:
                return self._operator(cell, slice(start, stop))
            case _nir.Operator() if cell.operator in _FROM_THE_BOTTOM:
                return graph.slice(self._operator(cell, slice(stop)), start, width)
            case _nir.Operator(operator="u>>") if not start and width > 64:
                word, distance = map(self._word, cell.inputs)
                return graph.select(word, distance, width)
        return graph.slice(self._whole(number), start, width)

    def _whole_of(self, number: int) -> Node:
        graph, cell = self._graph, self._cells[number]
        match cell:
            case _nir.FlipFlop():
                return graph.node("name", len(cell.data), detail=f"register{number}")
            case _nir.SyncReadPort():
                return graph.node("name", cell.width, detail=f"register{number}")
            case _nir.AsyncReadPort():
                return self._row(cell, cell.width)
            case _nir.Operator():
                return self._operator(cell, slice(None))
            case _nir.Matches():
                matches = (self._matches(cell.value, pattern) for pattern in cell.patterns)
                return reduce(graph.either, matches, graph.const(0))
            case _nir.Part() if not cell.value_signed:
                offset, places = self._word(cell.offset), (cell.stride - 1).bit_length()
                if cell.stride != 1 << places:
                    offset = graph.widened(offset, offset.width + places)
                    offset = graph.operator("*", offset, graph.const(cell.stride, offset.width))
                elif places:
                    offset = graph.cat([graph.const(0, places), offset])
                return graph.select(self._word(cell.value), offset, cell.width)
        raise NotLazy(type(cell).__name__)

    def _operator(self, cell: Any, bits: slice) -> Node:
        """Of only these bits of its operands; a condition and a distance stay whole."""
        graph, op = self._graph, cell.operator
        whole = {"m": 0, "<<": 1}.get(op)
        words = [
            self._word(nets if n == whole else nets[bits]) for n, nets in enumerate(cell.inputs)
        ]
        if op == "m":
            return graph.mux(*words)
        if op == "~":
            return graph.invert(*words)
        if op in _REDUCTIONS:
            if not cell.inputs[0]:
                return graph.const(op == "r&")
            return words[0] if words[0].width == 1 else graph.node(_REDUCTIONS[op], 1, *words)
        if op in ("s//", "s%"):
            raise NotLazy("a signed division")
        if len(words) == 1:
            words.insert(0, graph.const(0, words[0].width))
        return graph.operator(_RENAMED.get(op, op.lstrip("us")), *words, signed=op[0] == "s")

    def _matches(self, nets: Sequence[Any], pattern: str) -> Node:
        cared = [pair for pair in zip(nets, reversed(pattern), strict=True) if pair[1] != "-"]
        if not cared:
            return self._graph.const(1)
        wanted = self._graph.const(int("".join(bit for _, bit in reversed(cared)), 2), len(cared))
        return self._graph.operator("==", self._word([net for net, _ in cared]), wanted)

    def _case(self, switch: Any, index: int) -> Node:
        """Whether this case of a switch, or this branch of an ``If``, is the one taken."""
        graph, taken, own = self._graph, self._word([switch.en]), switch.inputs[index]
        for earlier in switch.inputs[:index]:
            if not self._exclude_each_other(earlier, own):
                taken = graph.both(taken, graph.invert(self._word([earlier])))
        return graph.both(taken, self._word([own]))

    def _exclude_each_other(self, *nets: Any) -> bool:
        one, other = (self._cells[net.cell] if net.is_cell else None for net in nets)
        if not (isinstance(one, _nir.Matches) and isinstance(other, _nir.Matches)):
            return False
        return one.value == other.value and all(
            any({*bits} == {"0", "1"} for bits in zip(ours, theirs, strict=True))
            for ours in one.patterns
            for theirs in other.patterns
        )

    def _choices(
        self, default: Any, assignments: Sequence[Any], start: int, stop: int
    ) -> Iterator[tuple[int, int, list[tuple[Node, Node]]]]:
        """Cuts the bits wherever an assignment starts or ends.

        Gives each piece's start and width, and its conditions and values, of which the last wins.
        """
        spans = [(each, range(each.start, each.start + len(each.value))) for each in assignments]
        edges = {edge for _, span in spans for edge in (span.start, span.stop)}
        for low, high in pairwise(sorted({start, stop} | {e for e in edges if start < e < stop})):
            covering = [each for each, span in spans if low in span]
            always = self._graph.const(1)
            choices = []
            for each in reversed(covering):
                condition = self._word([each.cond])
                choices.append(
                    (condition, self._word(each.value[low - each.start : high - each.start]))
                )
                if condition is always:
                    break
            else:
                choices.append((always, self._word(default[low:high])))
            yield low, high - low, choices[::-1]

    def _last_of(self, choices: list[tuple[Node, Node]]) -> Node:
        """The first choice's condition is taken for granted."""
        value = choices[0][1]
        for condition, later in choices[1:]:
            value = self._graph.mux(condition, later, value)
        return value


def _outputs_of(nets: Any, cell: Any) -> Any:
    """All the outputs of the cell that drives the first of these nets."""
    return _nir.Value(_nir.Net.from_cell(nets[0].cell, bit) for bit in range(len(cell.default)))
