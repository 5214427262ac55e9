"""Work requests, and the bytes of their work queue entries (WQEs)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.transfer import DataType, ReduceOp
from ascend_hdl.formats.udma_rings import (
    BLOCK_BYTES,
    HEADER_BYTES,
    MAX_WQE_BLOCKS,
    NOTIFY_BYTES,
    SGE_BYTES,
    NotifySegment,
    Opcode,
    PlaceOrder,
    ReduceOpcode,
    Sge,
    WqeHeader,
)

from ...base.errors import Fault
from ...engine.pointer import Pointer
from ..bridge import reduce_fields

__all__ = [
    "MAX_DEPTH",
    "MIN_SQ_DEPTH",
    "Route",
    "WorkRequest",
    "Wqe",
    "combined_address",
    "decode",
    "encode",
]

MAX_DEPTH = 32768
MIN_SQ_DEPTH = MAX_WQE_BLOCKS

_ELEMENT_BYTES = {
    DataType.INT8: 1,
    DataType.UINT8: 1,
    DataType.INT32: 4,
    DataType.UINT32: 4,
    DataType.FP32: 4,
    DataType.INT64: 8,
}
"""Every other type has 2."""
_HEADER, _NOTIFY, _SGE = Codec(WqeHeader), Codec(NotifySegment), Codec(Sge)
_REDUCES = _HEADER.pack(flags_udf_flag=1)
_OPCODE = _HEADER.pack(opcode=_HEADER.unpack(-1).opcode)
_ATOMIC_OPCODES = (_HEADER.pack(opcode=Opcode.FAA), _HEADER.pack(opcode=Opcode.CAS))


@dataclass(frozen=True)
class WorkRequest:
    """One WQE, with every field that the engine knows, for ``udma_post_send``."""

    opcode: int
    remote: Pointer | None = None
    """A symmetric address. A NOP has none."""
    sges: Sequence[tuple[Pointer, int]] = ()
    """Local memory, each piece with its length in bytes. An atomic's old value goes here."""
    _: KW_ONLY
    inline: bytes | None = None
    """The data itself, instead of ``sges``."""
    signal: tuple[Pointer, int] | None = None
    """For WRITE_WITH_NOTIFY: a symmetric address, and the 64-bit value to store there."""
    operands: bytes = b""
    """FAA's addend, or CAS's new value and then the one to compare with."""
    reduce: ReduceOpcode | None = None
    """Makes a WRITE combine with what is there, as the dtype of ``remote``."""
    place_odr: PlaceOrder = PlaceOrder.NONE
    comp_order: bool = False
    fence: bool = False
    cqe: bool = True
    token_value: int | None = None
    """Instead of the heap's own."""


class Route(NamedTuple):
    """How WQEs name a peer and its heap: the vendor's region info."""

    eid: int
    tpn: int
    token_id: int
    token_value: int
    token_en: int = 1
    jetty_type: int = 1
    target_hint: int = 0


def encode(request: WorkRequest, route: Route, head: int, depth: int) -> bytes:
    """The WQE's whole blocks, for a ring of ``depth`` blocks whose free-running head is ``head``.

    The request's remote addresses are translated already.
    """
    try:
        wqe = _encode(request, route, owner=not head & depth)
    except ValueError as error:
        raise Fault(f"bad work request: {error}") from None
    if len(wqe) > MAX_WQE_BLOCKS * BLOCK_BYTES:
        raise Fault(f"a WQE holds at most {MAX_WQE_BLOCKS * BLOCK_BYTES} bytes, not {len(wqe)}")
    return wqe + bytes(-len(wqe) % BLOCK_BYTES)


def _encode(request: WorkRequest, route: Route, owner: bool) -> bytes:
    fields: dict[str, int] = {
        "opcode": request.opcode,
        "owner": owner,
        "flags_place_odr": request.place_odr,
        "flags_comp_order": request.comp_order,
        "flags_fence": request.fence,
        "flags_cqe": request.cqe,
    }
    if request.remote is None:
        return _bytes(_HEADER, **fields)
    token_value = route.token_value if request.token_value is None else request.token_value
    if request.reduce is not None:
        dtype = reduce_fields(ReduceOp.ADD, request.remote.dtype)["reduce_dtype"]
        fields |= {"flags_udf_flag": 1, "reduce_opcode": request.reduce, "reduce_data_type": dtype}
    wqe = _bytes(
        _HEADER,
        **fields,
        flags_inline_en=request.inline is not None,
        inline_msg_len=len(request.inline or b""),
        sge_num=len(request.sges),
        token_en=route.token_en,
        rmt_jetty_type=route.jetty_type,
        target_hint=route.target_hint,
        tp_id=route.tpn,
        rmt_token_id=route.token_id,
        rmt_token_value=token_value,
        rmt_eid=route.eid,
        rmt_addr=request.remote.address,
    )
    if request.signal is not None:
        word, value = request.signal
        wqe += _bytes(
            _NOTIFY, token_id=route.token_id, token_value=token_value, addr=word.address, data=value
        )
    wqe += b"".join(_bytes(_SGE, len=size, va=start.address) for start, size in request.sges)
    return wqe + (request.inline or b"") + request.operands


def _bytes(codec: Codec, **fields: int) -> bytes:
    return codec.pack(**fields).to_bytes(codec.width // 8, "little")


class Wqe(NamedTuple):
    """What a WQE in a ring asks for, as far as the events of its transfers need it."""

    opcode: int
    place_odr: int
    fence: bool
    remote: int
    sges: tuple[tuple[int, int], ...]
    """The address and the length of each."""
    inline: bytes | None
    signal: int
    """The value that a WRITE_WITH_NOTIFY stores."""
    operands: bytes
    """An atomic's addend, or its new value and then the one that it expects."""
    element_bytes: int
    """Of a reduce; 0 for any other WQE."""


def decode(raw: bytes) -> Wqe:
    """Read the whole blocks of one WQE, whoever wrote them."""
    header, body, signal = _fields(_HEADER, raw), raw[HEADER_BYTES:], 0
    if header.opcode == Opcode.WRITE_WITH_NOTIFY:
        signal, body = _fields(_NOTIFY, body).data, body[NOTIFY_BYTES:]
    listed = b"" if header.flags_inline_en else body[: header.sge_num * SGE_BYTES]
    sges = [_fields(_SGE, listed[start:]) for start in range(0, len(listed), SGE_BYTES)]
    return Wqe(
        header.opcode,
        header.flags_place_odr,
        bool(header.flags_fence),
        header.rmt_addr,
        tuple((sge.va, sge.len) for sge in sges),
        body[: header.inline_msg_len] if header.flags_inline_en else None,
        signal,
        raw[BLOCK_BYTES:],
        _ELEMENT_BYTES.get(header.reduce_data_type, 2) if header.flags_udf_flag else 0,
    )


def combined_address(block: bytes) -> int | None:
    """The word or data that a WQE with this first block reads, combines and writes back, if any."""
    bits = int.from_bytes(block[:HEADER_BYTES], "little")
    if bits & _REDUCES or (bits & _OPCODE) in _ATOMIC_OPCODES:
        return int(_HEADER.unpack(bits).rmt_addr)
    return None


def _fields(codec: Codec, raw: bytes) -> Any:
    return codec.unpack(int.from_bytes(raw[: codec.width // 8], "little"))
