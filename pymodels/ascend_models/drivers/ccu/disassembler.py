"""Lists microcode with the vendor's mnemonics and operand names, and shows its structure."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import Any

from ascend_hdl.formats.ccu import (
    BUFFER_DIE_BIT,
    LOOP_PARAM,
    OFFSET_PARAM,
    PARALLEL_PARAM,
    BufferType,
    Instruction,
    Opcode,
    ReduceOpCode,
    decode,
)
from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.transfer import DataType

__all__ = ["instruction_text", "listing"]

_NAMED: dict[str, type[IntEnum]] = {
    "dataType": BufferType,
    "reduceDataType": DataType,
    "reduceOpCode": ReduceOpCode,
}
_SWITCHED_BY = {
    "setCKEId": "setCKEMask",
    "waitCKEId": "waitCKEMask",
    "clearCKEId": "clearMask",
    "setRmtCKEId": "setRmtCKEMask",
    "clearType": "waitCKEMask",
    "reduceDataType": "reduceEn",
    "reduceOpCode": "reduceEn",
}
"""Operands that mean nothing while another is 0. Both are left out then."""
_USUAL = {"clearType": 1, "lengthEn": 1, "secFlag": 0, "highPerfModeEn": 0} | dict.fromkeys(
    _SWITCHED_BY.values(), 0
)
_WORD = (1 << 64) - 1


def _decoded(raw: bytes) -> Instruction | None:
    try:
        return decode(raw)
    except ValueError:
        return None


def _buffer_text(number: int) -> str:
    die, index = divmod(number, 1 << BUFFER_DIE_BIT)
    return f"{die}:{index}" if die else str(index)


def _value_text(name: str, operands: Mapping[str, Any]) -> str:
    value = operands[name]
    if name == "msId":
        last_used = max(index for index, buffer in enumerate(value) if buffer or index == 0)
        return ",".join(map(_buffer_text, value[: max(operands["count"], last_used + 1)]))
    if name.endswith("MSId"):
        return _buffer_text(value)
    if name == "immediate" and operands.get("secFlag"):
        return "(hidden)"
    if name in _NAMED:
        return next((code.name for code in _NAMED[name] if code == value), str(value))
    return (
        hex(value) if name.endswith("Mask") or name in ("immediate", "expectData") else str(value)
    )


def instruction_text(raw: bytes) -> str:
    """One instruction. Operands that are switched off, or at their usual value, are left out."""
    instruction = _decoded(raw)
    if instruction is None:
        return f"unknown opcode {int.from_bytes(raw[:2], 'little'):#06x}: {raw.hex()}"
    operands = instruction.operands
    shown = [
        f"{name}={_value_text(name, operands)}"
        for name, value in operands.items()
        if value != _USUAL.get(name) and (name not in _SWITCHED_BY or operands[_SWITCHED_BY[name]])
    ]
    return f"{instruction.opcode.name:<20}{' '.join(shown)}".rstrip()


def _fields(codec: Codec, word: int) -> str:
    return " ".join(f"{name}={value}" for name, value in vars(codec.unpack(word)).items())


class _Structure:
    """Loop bodies, jump targets and loop parameters, as far as constants in the code give them.

    It follows the instructions in their order, as the vendor's translator lays them out.
    """

    def __init__(self, code: Mapping[int, Instruction | None], entries: Sequence[int]) -> None:
        self.headings: dict[int, list[str]] = defaultdict(list)
        self.notes: dict[int, str] = {}
        self.bodies: set[tuple[int, int]] = set()
        self._known: dict[int, int] = {}
        self._at_group: dict[int, int] = {}
        self._landings = set(entries)
        self._code = code
        self._zeros = self._zero_registers()
        for pc, instruction in code.items():
            if pc in self._landings:
                self._known.clear()
            if instruction is not None:
                self._follow(pc, instruction)

    def _zero_registers(self) -> set[int]:
        """The translator's prologue zeroes an XN and then a GSA; that XN is 0 outside groups."""
        pairs = zip(self._code.values(), list(self._code.values())[1:], strict=False)
        return {
            first.operands["xnId"]
            for first, second in pairs
            if first and first.opcode is Opcode.LoadImdToXn and not first.operands["immediate"]
            if second and second.opcode is Opcode.LoadImdToGSA and not second.operands["immediate"]
        }

    def _follow(self, pc: int, instruction: Instruction) -> None:
        opcode, operands = instruction
        known = self._known
        if opcode is Opcode.LoadImdToXn:
            known[operands["xnId"]] = operands["immediate"]
        elif opcode is Opcode.LoadSqeArgsToXn:
            known.pop(operands["xnId"], None)
        elif opcode is Opcode.LoadXX:
            terms = [self._value(operands[name]) for name in ("xmId", "xnId")]
            known.pop(operands["xdId"], None)
            if None not in terms:
                known[operands["xdId"]] = sum(filter(None, terms)) & _WORD
        elif opcode is Opcode.Jump:
            self._jump(pc, operands)
        elif opcode is Opcode.LoopGroup:
            self._at_group = dict(known)
            words = [(PARALLEL_PARAM, operands["xnId"]), (OFFSET_PARAM, operands["xmId"])]
            notes = [_fields(codec, known[xn]) for codec, xn in words if xn in known]
            self.notes[pc] = " ".join([f"loops from {operands['startLoopInstrId']}", *notes])
        elif opcode is Opcode.Loop:
            first, last = operands["startInstrId"], operands["endInstrId"]
            self.bodies.add((first, last))
            self.headings[first].append(f"body of the Loop at {pc}, to {last}")
            if operands["xnId"] in self._at_group:
                self.notes[pc] = _fields(LOOP_PARAM, self._at_group[operands["xnId"]])

    def _value(self, xn: int) -> int | None:
        return self._known.get(xn, 0 if xn in self._zeros else None)

    def _jump(self, pc: int, operands: Mapping[str, int]) -> None:
        target = self._known.get(operands["dstInstrXnId"])
        tested, expected = operands["conditionXnId"], operands["expectData"]
        where = f"the id in XN {operands['dstInstrXnId']}" if target is None else target
        always = tested in self._zeros and expected == 1
        self.notes[pc] = f"to {where}" if always else f"to {where} if XN {tested} != {expected:#x}"
        if target is not None:
            self._landings.add(target)
            self.headings[target].append(f"from the Jump at {pc}")


def listing(
    instructions: Sequence[bytes], base: int = 0, entries: Mapping[int, str] | None = None
) -> Iterator[str]:
    """The lines for instructions that are loaded from the id ``base``. ``entries`` label ids."""
    entries = entries or {}
    code = {pc: _decoded(raw) for pc, raw in enumerate(instructions, base)}
    structure = _Structure(code, list(entries))
    body_ends: dict[int, int] = {}
    for first, last in sorted(structure.bodies):
        body_ends[max(first, base)] = last
    inside_until = -1
    for pc, raw in enumerate(instructions, base):
        headings = ([entries[pc]] if pc in entries else []) + structure.headings[pc]
        yield from (f"{heading}:" for heading in headings)
        inside_until = max(inside_until, body_ends.get(pc, -1))
        note = f"  ; {structure.notes[pc]}" if pc in structure.notes else ""
        yield f"{pc:6} {'|' if pc <= inside_until else ' '} {instruction_text(raw)}{note}"
