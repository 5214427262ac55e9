"""Has a rewritten function tell the runtime what each value that it stores is made from.

The runtime keeps a label for each byte of a core's locals: see native/labels.cpp. Unoptimised code
holds a value in a register only within one expression, so a register needs no label of its own: we
know which locals it was computed from. What a branch may have set depends on its test, from where
its ways meet again. A store on one of those ways does not.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from .branches import Branch, blocks_of, branches_in
from .ir import CALLEE, INSTRUCTION, NAME, size_of, split_operands, take_type, value_of

__all__ = ["LABEL_DECLARATIONS", "pass_labels"]

LABEL_DECLARATIONS = """
declare void @__cosim_flow(ptr, i64, i64, ...)
@__cosim_passed = external global i8
"""

_PASSED_BYTES, _MOST_ARGUMENTS = 16, 32
_RESULT, _ADDRESS = 32, 33
_REGISTER = re.compile(rf"%{NAME}")
_DEFINITION = re.compile(rf"  (%{NAME}) = ")
_INCOMING = re.compile(rf"\[ (.*?), %({NAME}) \]")
_FLAGS = re.compile(
    r"^(?:(?:volatile|noundef|zeroext|signext|nonnull|noalias|align \d+|\w+\([^()]*\)"
    r"|contract|nnan|ninf|nsz|arcp|afn|reassoc|fast) )*"
)
_COPY = "@__cosim_copy"
_OURS = ("%cosim.", "@__cosim_", "@__ubsan_")


class _Bytes(NamedTuple):
    """Some of the core's own memory. Both are operands in the IR."""

    address: str
    size: str


def pass_labels(label: str, parameters: list[str], body: list[str]) -> Iterator[str]:
    """The body, whose first block has this ``label``, with the calls put in."""
    return _Function(blocks_of([label, *body]), parameters).lines()


class _Function:
    def __init__(self, blocks: dict[str, list[str]], parameters: list[str]) -> None:
        self._blocks = blocks
        self._numbers = count()
        self._slots: list[str] = []
        self._made_from: dict[str, tuple[_Bytes, ...]] = {
            value_of(each).rpartition(" ")[2]: (_passed(index, type_),)
            for index, each in enumerate(parameters[:_MOST_ARGUMENTS])
            if each != "..." and not _is_pointer(type_ := take_type(each)[0])
        }
        self._has_arguments = bool(self._made_from)
        branches = branches_in(blocks)
        self._tests = {each.block: self._slot("i8") for each in branches}
        self._joins: dict[str, list[Branch]] = defaultdict(list)
        for each in branches:
            self._joins[each.join].append(each)
        self._definitions: dict[str, tuple[str, str]] = {}
        """The block and the line of each register."""
        self._used_in: dict[str, set[str]] = defaultdict(set)
        self._incoming: dict[str, list[tuple[_Bytes, str]]] = defaultdict(list)
        for block, lines in blocks.items() if len(blocks) > 1 else ():
            for line in lines:
                self._survey(block, line)

    def lines(self) -> Iterator[str]:
        entry, *others = [(name, list(self._block(name))) for name in self._blocks]
        yield from self._slots
        yield from (_flow(each, ()) for each in self._tests.values())
        yield from entry[1]
        for name, lines in others:
            yield from (f"{name}:", *lines)

    def _survey(self, block: str, line: str) -> None:
        if defined := _DEFINITION.match(line):
            self._definitions[defined[1]] = block, line
        if (
            not line.startswith(("  call void @__cosim_mark_local", "   "))
            and " alloca " not in line
        ):
            for register in _REGISTER.findall(line):
                self._used_in[register].add(block)
        if defined and " = phi " in line:
            slot = self._slot(_type_in(line.partition(" = phi ")[2]))
            self._made_from[defined[1]] = (slot,)
            for value, source in _INCOMING.findall(line):
                self._incoming[source].append((slot, value))

    def _block(self, name: str) -> Iterator[str]:
        lines = self._blocks[name]
        phis = [line for line in lines if " = phi " in line]
        yield from phis
        for branch in self._joins[name]:
            test = self._tests[branch.block]
            chosen = [self._sources([phi.split()[0]])[0] for phi in phis]
            yield from (_flow(each, (each, test)) for each in chosen)
            yield from self._mark_what_was_set(branch, test)
            yield _flow(test, ())
        for line in lines[len(phis) :]:
            match = INSTRUCTION.fullmatch(line)
            if match is None:
                yield line
                continue
            result, opcode, rest = match.groups()
            if opcode in ("br", "switch", "ret"):
                yield from self._leave(name, opcode, rest)
                yield line
            elif opcode in ("load", "store", "call"):
                yield from getattr(self, f"_{opcode}")(line, result, rest)
            else:
                yield line
                yield from self._compute(result, opcode, rest)

    def _leave(self, block: str, opcode: str, rest: str) -> Iterator[str]:
        yield from self._end_the_prologue()
        operand = split_operands(rest)[0]
        for slot, value in self._incoming[block]:
            yield _flow(slot, self._sources([value]))
        if opcode == "ret" and operand != "void":
            yield _flow(_passed(_RESULT, take_type(operand)[0]), self._sources([operand]))
        elif block in self._tests and (sources := self._sources([operand])):
            yield _flow(self._tests[block], (self._tests[block], *sources))

    def _end_the_prologue(self) -> Iterator[str]:
        """The arguments are in their locals by now. A caller passes no label for a constant."""
        if self._has_arguments:
            self._has_arguments = False
            yield _flow(_Bytes("@__cosim_passed", str(_PASSED_BYTES * _MOST_ARGUMENTS)), ())

    def _load(self, line: str, result: str, rest: str) -> Iterator[str]:
        yield line
        type_, pointer = split_operands(_FLAGS.sub("", rest))[:2]
        local = _Bytes(value_of(pointer), size_of(type_))
        if _is_pointer(type_) and local.address != "%retval":
            return  # A pointer has a label only on its way out of a function such as std::max.
        if local.address.startswith(_OURS):  # The next access will use that scratch again.
            yield _flow(slot := self._slot(type_), (local,))
            local = slot
        self._made_from[result] = (local,)

    def _store(self, line: str, result: None, rest: str) -> Iterator[str]:
        value, pointer = split_operands(_FLAGS.sub("", rest))[:2]
        type_, local = take_type(value)[0], value_of(pointer)
        if not _is_pointer(type_) or local.startswith((*_OURS, "%retval")):
            yield _flow(_Bytes(local, size_of(type_)), self._sources([value]))
        yield line

    def _call(self, line: str, result: str | None, rest: str) -> Iterator[str]:
        callee = CALLEE.search(rest)
        arguments = split_operands(rest[callee.end() :]) if callee else []
        name = callee[1] if callee else "@llvm."  # An empty piece of assembly.
        if name == _COPY and (sources := self._sources(arguments[1:2])):
            yield _flow(_passed(_ADDRESS, "ptr"), sources)
        if name.startswith((*_OURS, "@llvm.")):
            yield line
            self._made_from[result or ""] = self._sources(arguments)
            return
        yield from self._end_the_prologue()
        for index, each in enumerate(arguments[:_MOST_ARGUMENTS]):
            if not _is_pointer(type_ := take_type(each)[0]) and (sources := self._sources([each])):
                yield _flow(_passed(index, type_), sources)
        yield line
        if result:
            slot = self._slot(type_ := _type_in(rest))
            yield _flow(slot, (_passed(_RESULT, type_),))
            self._made_from[result] = (slot,)

    def _compute(self, result: str | None, opcode: str, rest: str) -> Iterator[str]:
        if result is None or opcode == "alloca":
            return
        operands = split_operands(rest)
        sources = self._made_from[result] = self._sources(operands)
        if opcode == "extractvalue" and len(sources) == 1:  # A struct that came in two registers.
            whole = take_type(operands[0])[0]
            if whole.startswith("{ ") and sources[0].size == size_of(whole):
                field, type_ = self._fresh(), split_operands(whole[1:])[int(operands[1])]
                address = sources[0].address
                yield f"  {field} = getelementptr {whole}, ptr {address}, i32 0, i32 {operands[1]}"
                self._made_from[result] = (_Bytes(field, size_of(type_)),)

    def _mark_what_was_set(self, branch: Branch, test: _Bytes) -> Iterator[str]:
        """Also what the way that was not taken would have set."""
        between, targets = set(branch.between), {}
        for line in (line for block in branch.between for line in self._blocks[block]):
            if line.startswith("  store "):
                value, pointer = split_operands(_FLAGS.sub("", line[8:]))[:2]
                targets[value_of(pointer)] = size_of(take_type(value)[0])
            elif line.startswith(f"  call void {_COPY}("):
                target, _, size, _ = map(value_of, split_operands(line.partition("(")[2]))
                if not size.startswith("%"):
                    targets[target] = size
        for target, size in targets.items():
            steps = self._steps_to(target, targets, between)
            if steps is None:
                continue
            renamed: dict[str, str] = {}
            for register in steps:
                renamed[register] = self._fresh()
                line = self._definitions[register][1]
                yield _REGISTER.sub(lambda found: renamed.get(found[0], found[0]), line)  # noqa: B023
            place = _Bytes(renamed.get(target, target), size)
            yield _flow(place, (place, test))

    def _steps_to(self, address: str, set_: dict[str, str], between: set[str]) -> list[str] | None:
        """The registers that lead to a variable, a member or a reference's target, in order.

        ``None`` if the address may differ after the blocks ``between``, or is of no use there.
        """
        block, line = self._definitions.get(address, ("", ""))
        if not line or address.startswith(_OURS):
            return None
        if block == next(iter(self._blocks)):
            return None if self._used_in[address] <= between else []
        if " = load ptr, ptr %" in line:
            holder = value_of(split_operands(line)[1])
            return None if holder in set_ or holder.startswith(_OURS) else [address]
        if " = getelementptr " not in line:
            return None
        _, base, *indices = split_operands(line)
        if any("%" in each for each in indices):
            return None
        is_in_entry = self._definitions.get(value_of(base), ("",))[0] == next(iter(self._blocks))
        steps = [] if is_in_entry else self._steps_to(value_of(base), set_, between)
        return None if steps is None else [*steps, address]

    def _sources(self, operands: Iterable[str]) -> tuple[_Bytes, ...]:
        registers = (register for each in operands for register in _REGISTER.findall(each))
        return tuple(dict.fromkeys(s for each in registers for s in self._made_from.get(each, ())))

    def _slot(self, type_: str) -> _Bytes:
        """A local of which only the labels are used."""
        self._slots.append(f"  {(name := self._fresh())} = alloca {type_}")
        return _Bytes(name, size_of(type_))

    def _fresh(self) -> str:
        return f"%label.{next(self._numbers)}"


def _flow(target: _Bytes, sources: tuple[_Bytes, ...]) -> str:
    given = "".join(f", ptr {address}, i64 {size}" for address, size in sources)
    operands = f"ptr {target.address}, i64 {target.size}, i64 {len(sources)}{given}"
    return f"  call void (ptr, i64, i64, ...) @__cosim_flow({operands})"


def _passed(index: int, type_: str) -> _Bytes:
    address = f"getelementptr (i8, ptr @__cosim_passed, i64 {_PASSED_BYTES * index})"
    return _Bytes(address, size_of(type_))


def _type_in(text: str) -> str:
    """That of a call's or a phi's result, from what follows its opcode."""
    return take_type(_FLAGS.sub("", text))[0]


def _is_pointer(type_: str) -> bool:
    return type_.startswith("ptr")
