"""WQEs for a bench: made to order, or random. Bits that carry no meaning are random too."""

import random
from collections.abc import Sequence

from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.transfer import ADDRESS_BITS, MAX_TRANSFER_BYTES
from ascend_hdl.formats.udma_rings import (
    BLOCK_BYTES,
    HEADER_BYTES,
    MAX_WQE_BLOCKS,
    NOTIFY_BYTES,
    SGE_BYTES,
    NotifySegment,
    Opcode,
    ReduceOpcode,
    Sge,
    WqeHeader,
)

__all__ = ["build_wqe", "random_wqe", "scramble"]

_HEADER, _NOTIFY, _SGE = Codec(WqeHeader), Codec(NotifySegment), Codec(Sge)
_ATOMICS = (Opcode.CAS, Opcode.FAA)
_WRITES = (Opcode.WRITE, Opcode.WRITE_WITH_NOTIFY)
_SUPPORTED = (*_WRITES, *_ATOMICS, Opcode.READ, Opcode.NOP)
_REACH = 1 << ADDRESS_BITS


def scramble(raw: bytes, written_mask: bytes) -> bytes:
    """``raw``, with leftovers in the bits that its producer does not write."""
    noise = random.randbytes(len(raw))
    return bytes(r & m | n & ~m for r, m, n in zip(raw, written_mask, noise, strict=True))


def _pack(codec: Codec, **fields: int) -> bytes:
    chosen = vars(codec.unpack(random.getrandbits(codec.width))) | fields
    return codec.pack(**chosen).to_bytes(codec.width // 8, "little")


def build_wqe(
    opcode: int,
    eid: int,
    sges: Sequence[tuple[int, int]] = ((0x1000, 64),),
    *,
    inline: bytes | None = None,
    signal_address: int = 0x3000,
    **header: int,
) -> bytes:
    """An unordered WQE that asks for a CQE, unless ``header`` says otherwise.

    ``sges`` are pairs of address and length. The result is four blocks long; the WQE is its start.
    """
    fields = {"opcode": opcode, "rmt_eid": eid, "rmt_addr": 0x2000, "flags_cqe": 1}
    fields |= dict.fromkeys(("flags_place_odr", "flags_fence", "flags_udf_flag"), 0)
    if inline is None:
        fields |= {"flags_inline_en": 0, "sge_num": len(sges)}
        body = b"".join(_pack(_SGE, va=address, len=length) for address, length in sges)
    else:
        fields |= {"flags_inline_en": 1, "inline_msg_len": len(inline)}
        body = inline
    if opcode == Opcode.WRITE_WITH_NOTIFY:
        body = _pack(_NOTIFY, addr=signal_address) + body
    size = MAX_WQE_BLOCKS * BLOCK_BYTES
    return (_pack(_HEADER, **fields | header) + body + random.randbytes(size))[:size]


def _chance(probability: float) -> bool:
    return random.random() < probability


def _address(length: int, faulty: bool) -> int:
    """Of ``length`` bytes; often at the very edge of what is reachable."""
    if faulty:
        return random.choice((_REACH - length + 1, 1 << random.randrange(ADDRESS_BITS, 64)))
    return _REACH - length if _chance(0.1) else random.randrange(_REACH - length)


def random_wqe(eid: int, *, faults: float = 0.0, ordering: float = 0.2) -> bytes:
    """A WQE of any kind. Each thing that can be wrong with it is, with probability ``faults``."""
    opcode: int = random.choice((*_SUPPORTED, *_WRITES))
    header = {
        "flags_cqe": int(_chance(0.8)),
        "flags_fence": int(_chance(ordering)),
        "flags_place_odr": random.randrange(4) if _chance(2 * ordering) else 0,
    }
    if opcode == Opcode.NOP:
        return _pack(_HEADER, opcode=opcode, **header) + random.randbytes(SGE_BYTES)
    if _chance(faults):
        opcode = random.choice([code for code in (*Opcode, 0x10, 0xFF) if code not in _SUPPORTED])

    control = HEADER_BYTES + NOTIFY_BYTES * (opcode == Opcode.WRITE_WITH_NOTIFY)
    room = MAX_WQE_BLOCKS * BLOCK_BYTES - control
    inline = None
    if _chance(0.3 if opcode in _WRITES else faults):
        size = random.choice((0, 1, 16, 17, 48, 49, room, random.randrange(room)))
        inline = random.randbytes(room + 1 if _chance(faults) else size)
    if opcode in _ATOMICS:
        lengths = [random.choice((0, 2, 16) if _chance(faults) else (4, 8))]
        lengths *= random.choice((0, 2)) if _chance(faults) else 1
    else:
        count = random.choice((0, 1, 1, 1, 1, 2, 3, random.randrange(9), room // SGE_BYTES))
        count = random.choice((room // SGE_BYTES + 1, 255)) if _chance(faults) else count
        lengths = [random.choice((0, 1, 64, random.randrange(1 << 20))) for _ in range(count)]
        if lengths and _chance(0.05):
            lengths[-1] = MAX_TRANSFER_BYTES - sum(lengths[:-1])
        if lengths and _chance(faults):
            lengths[0] = random.choice((MAX_TRANSFER_BYTES + 1 - sum(lengths[1:]), (1 << 32) - 1))
    sges = [(_address(n, not n or _chance(faults / len(lengths))), n) for n in lengths]

    total = sum(lengths) if inline is None else len(inline)
    header["rmt_addr"] = _address(total, _chance(faults if total else 0.5))
    if opcode in _ATOMICS:
        header["flags_udf_flag"] = random.getrandbits(1)
        if total and not _chance(faults):
            header["rmt_addr"] -= header["rmt_addr"] % total
    elif _chance(0.2):
        header["flags_udf_flag"] = 1
        for name, good, bad in (
            ("udf_type", [0], [1, 0x80]),
            ("reduce_opcode", list(ReduceOpcode), [0, 0xB]),
            ("reduce_data_type", range(10), [10, 15]),
        ):
            header[name] = random.choice(bad if _chance(2 * faults) else good)
    if _chance(faults):
        eid ^= 1 << random.randrange(128)
    signal_address = _address(8, _chance(faults))
    return build_wqe(opcode, eid, sges, inline=inline, signal_address=signal_address, **header)
