"""Which of a CCU's registers each instruction uses, passes on and writes."""

from typing import NamedTuple

from ascend_hdl.formats.ccu import Instruction, Opcode

__all__ = ["GSA", "Effect", "effect_of", "register_name"]

GSA = 1 << 16
"""A register's key is its XN id, or this plus its GSA id."""


def register_name(key: int) -> str:
    return f"XN {key}" if key < GSA else f"GSA {key - GSA}"


class Effect(NamedTuple):
    """The keys of the registers that one instruction reads and writes."""

    uses: tuple[int, ...] = ()
    """Registers whose value decides what the instruction does."""
    sources: tuple[int, ...] = ()
    """Registers whose value it only passes on, to ``target`` or to a peer."""
    target: int | None = None


_TARGETS = {
    Opcode.LoadSqeArgsToGSA: "gsaId",
    Opcode.LoadSqeArgsToXn: "xnId",
    Opcode.LoadImdToGSA: "gsaId",
    Opcode.LoadImdToXn: "xnId",
    Opcode.LoadGSAXn: "gsAdId",
    Opcode.LoadGSAGSA: "gsAdId",
    Opcode.LoadXX: "xdId",
}
_XN_OPERANDS = {
    *("xnId", "xmId", "xdId", "dstInstrXnId", "conditionXnId", "lengthXnId", "XnIdLength"),
    *("locXnId", "rmtXnId", "dstXnId", "srcXnId"),
}
_GSA_OPERANDS = {
    *("gsaId", "gsAdId", "gsAmId", "gsAnId"),
    *("locGSAId", "rmtGSAId", "dstGSAId", "srcGSAId"),
}
_UNCHECKED_LOCAL_TOKEN = (Opcode.TransRmtMemToLocMem, Opcode.TransLocMemToRmtMem)


def effect_of(instruction: Instruction | None) -> Effect:
    if instruction is None:
        return Effect()
    opcode, operands = instruction
    keys = {
        name: value + (GSA if name in _GSA_OPERANDS else 0)
        for name, value in operands.items()
        if name in _XN_OPERANDS or name in _GSA_OPERANDS
    }
    if opcode in _TARGETS:
        target = keys.pop(_TARGETS[opcode])
        return Effect(sources=tuple(keys.values()), target=target)
    if opcode in (Opcode.SyncXn, Opcode.SyncGSA):
        return Effect(sources=tuple(key for name, key in keys.items() if name.startswith("loc")))
    if opcode in _UNCHECKED_LOCAL_TOKEN:
        del keys["locXnId"]
    if not operands.get("lengthEn", 1):
        del keys["lengthXnId"]
    return Effect(uses=tuple(keys.values()))
