"""What a WQE's bytes mean.

It reads them by byte offset, and not through the layouts that the RTL uses, so that a slip in a
layout cannot hide.
"""

import itertools
import struct
from dataclasses import dataclass, field

from ascend_hdl.formats.transfer import DataType, Guard, Operation, ReduceOp, Space
from ascend_hdl.formats.udma_rings import CqeStatus

__all__ = ["Expectation", "QueueSetup", "expected_cqe", "interpret"]

_WRITE, _NOTIFY, _READ, _CAS, _FAA, _NOP = 0x03, 0x05, 0x06, 0x07, 0x0B, 0x11
_REDUCTIONS = {0x8: ReduceOp.MAX, 0x9: ReduceOp.MIN, 0xA: ReduceOp.ADD}
_REACH = 1 << 48

Fields = dict[str, int]
"""A ``Transfer``, by the names of its codec. Those left out are zero."""


@dataclass(frozen=True, kw_only=True)
class QueueSetup:
    """The fields of the set-up command."""

    queue: int
    sq_address: int
    sq_depth_log2: int
    sq_index: int
    cq_address: int
    cq_depth_log2: int
    cq_index: int
    cq_doorbell_address: int
    peer: int
    eid: int
    local_jetty: int
    remote_jetty: int
    cookie: int

    def sq_byte(self, index: int, offset: int = 0) -> int:
        """The address of a byte of the WQE at ``index``."""
        return self.sq_address + (64 * index + offset) % (64 << self.sq_depth_log2)


@dataclass(kw_only=True)
class Expectation:
    """What one WQE does, unless a transfer or an earlier WQE fails."""

    blocks: int
    opcode: int
    flags: int
    wrong_owner: bool
    tpn: int
    status: CqeStatus = CqeStatus.OK
    pieces: list[Fields] = field(default_factory=list)
    follow_up: Fields | None = None
    """An atomic's lacks ``immediate``, which is the old value."""

    @property
    def is_atomic(self) -> bool:
        return self.opcode in (_CAS, _FAA)

    @property
    def wants_cqe(self) -> bool:
        return bool(self.flags & 0x20)

    def waits_for(self, earlier: "Expectation") -> bool:
        """Whether this WQE may start only after ``earlier`` has completed."""
        fenced = self.flags & 0x08 and (earlier.is_atomic or earlier.opcode == _READ)
        return bool(fenced or (self.flags & 3 >= 2 and earlier.flags & 3))


class _Refused(Exception):
    """Its argument is the CQE's status."""


def _require(condition: object, otherwise: CqeStatus) -> None:
    if not condition:
        raise _Refused(otherwise)


def _number(raw: bytes, offset: int, size: int) -> int:
    return int.from_bytes(raw[offset : offset + size], "little")


def _size(raw: bytes) -> int:
    opcode = raw[5]
    body = _number(raw, 6, 2) >> 6 if raw[2] & 0x40 else 16 * raw[11]
    if _CAS <= opcode <= _FAA:
        return 128
    if opcode <= _READ:
        return (80 if opcode == _NOTIFY else 48) + body
    return 64


def interpret(raw: bytes, index: int, setup: QueueSetup, pe: int) -> Expectation:
    """The meaning of the WQE ``raw``, posted at block ``index`` of a queue of PE ``pe``."""
    size = _size(raw)
    wqe = Expectation(
        blocks=1 if size > 256 else -(-size // 64),
        opcode=raw[5],
        flags=raw[2],
        wrong_owner=raw[3] >> 7 == index // (1 << setup.sq_depth_log2) % 2,
        tpn=0 if raw[5] == _NOP else _number(raw, 8, 3),
    )
    if wqe.opcode != _NOP:
        try:
            wqe.pieces, wqe.follow_up = _transfers(raw, wqe, index, setup, pe)
        except _Refused as refusal:
            wqe.status = refusal.args[0]
    return wqe


def _local_spans(
    raw: bytes, wqe: Expectation, index: int, setup: QueueSetup
) -> list[tuple[int, int]]:
    start = 80 if wqe.opcode == _NOTIFY else 48
    if wqe.flags & 0x40:
        addresses = [setup.sq_byte(index, offset) for offset in range(start, _size(raw))]
        runs = itertools.groupby(enumerate(addresses), lambda pair: pair[1] - pair[0])
        return [(run[0][1], len(run)) for run in (list(group) for _, group in runs)]
    sges = struct.iter_unpack("<I4xQ", raw[start : start + 16 * raw[11]])
    return [(address, length) for length, address in sges if length]


def _transfers(
    raw: bytes, wqe: Expectation, index: int, setup: QueueSetup, pe: int
) -> tuple[list[Fields], Fields | None]:
    """Checks come in the order of their precedence."""
    allowed = (_WRITE, _NOTIFY) if wqe.flags & 0x40 else (_WRITE, _NOTIFY, _READ, _CAS, _FAA)
    _require(wqe.opcode in allowed, CqeStatus.UNSUPPORTED_OPCODE)
    _require(_size(raw) <= 256 and (not wqe.is_atomic or raw[11] == 1), CqeStatus.LOCAL_LENGTH)
    spans = _local_spans(raw, wqe, index, setup)
    total, remote = sum(length for _, length in spans), _number(raw, 40, 8)
    _require(total in (4, 8) if wqe.is_atomic else total <= 256 << 20, CqeStatus.LOCAL_LENGTH)
    _require(all(sum(span) <= _REACH for span in spans), CqeStatus.LOCAL_ACCESS)
    _require(_number(raw, 16, 16) == setup.eid, CqeStatus.ACK_TIMEOUT)

    target: Fields = {"peer": setup.peer}
    target["remote_guard"] = Guard.TOKEN if raw[3] & 0x10 else Guard.BOUNDS
    common = target | {
        "remote_token_id": _number(raw, 12, 3) % (1 << 20),
        "remote_token_value": _number(raw, 32, 4),
    }
    if wqe.is_atomic:
        _require(remote % total == 0, CqeStatus.REMOTE_UNSUPPORTED)
    elif wqe.flags & 0x80:
        operation, dtype = divmod(raw[37], 16)
        known = raw[36] == 0 and operation in _REDUCTIONS and dtype <= 9
        _require(known, CqeStatus.REMOTE_UNSUPPORTED)
        common |= {"reduce_op": _REDUCTIONS[operation], "reduce_dtype": dtype}
    _require(not total or remote + total <= _REACH, CqeStatus.REMOTE_ACCESS)

    immediate: Fields = {"local_space": Space.IMMEDIATE}
    if wqe.is_atomic:
        piece = common | immediate | {"remote_address": remote, "length": total}
        piece["immediate"] = _number(raw, 64, total)
        if wqe.opcode == _CAS:
            piece["operation"] = Operation.COMPARE_SWAP
            piece["compare"] = _number(raw, 64 + total, total)
        else:
            piece["reduce_op"] = ReduceOp.ADD
            piece["reduce_dtype"] = DataType.INT32 if total == 4 else DataType.INT64
        return [piece], immediate | {"peer": pe, "remote_address": spans[0][0], "length": total}

    common["operation"] = Operation.READ if wqe.opcode == _READ else Operation.WRITE
    pieces = []
    for local, length in spans:
        pieces.append(common | {"local_address": local, "remote_address": remote, "length": length})
        remote += length
    if wqe.opcode != _NOTIFY:
        return pieces, None
    token_id, token_value, address, value = struct.unpack_from("<IIQQ", raw, 48)
    _require(address + 8 <= _REACH, CqeStatus.REMOTE_ACCESS)
    signal = {
        "remote_token_id": token_id % (1 << 20),
        "remote_token_value": token_value,
        "remote_address": address,
        "length": 8,
        "immediate": value,
    }
    return pieces, target | immediate | signal


def expected_cqe(wqe: Expectation, index: int, status: int, count: int, setup: QueueSetup) -> bytes:
    """The CQE of the WQE at ``index``, if ``count`` CQEs came before it."""
    even_lap = count // (1 << setup.cq_depth_log2) % 2 == 0
    return struct.pack(
        "<BxHH6sIIQ16s20x",
        0b110 if even_lap else 0b010,
        status,
        (index + wqe.blocks - 1) % (1 << 16),
        (setup.local_jetty | setup.remote_jetty << 20).to_bytes(6, "little"),
        wqe.tpn,
        0 if status else sum(piece["length"] for piece in wqe.pieces),
        setup.cookie,
        setup.eid.to_bytes(16, "little"),
    )
