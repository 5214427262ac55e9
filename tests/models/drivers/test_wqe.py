"""The library's WQEs, against those of hicann/shmem and the UDMA driver."""

import json
from pathlib import Path

import numpy as np
import pytest

from ascend_models import Fault, Pointer
from ascend_models.base.memory import Allocation
from ascend_models.drivers.udma.wqe import Route, decode, encode
from ascend_models.shmem import Opcode, ReduceOpcode, WorkRequest

VECTORS = json.loads((Path(__file__).parents[2] / "vectors" / "udma_wqe.json").read_text())
WQES = [case for case in VECTORS["cases"] if case["kind"] == "wqe"]
OPCODES = {"write_notify": Opcode.WRITE_WITH_NOTIFY, "write_reduce": Opcode.WRITE}


def at(address):
    return Pointer(Allocation(0, int(address, 16), 0, "a vector's")).cast(np.float32)


def request_of(given):
    opcode = OPCODES.get(given["op"]) or Opcode[given["op"].removesuffix("_inline").upper()]
    if opcode is Opcode.NOP:
        return WorkRequest(opcode)
    sges = [(at(sge["va"]), sge["len"]) for sge in given.get("sges", [])]
    options = {"place_odr": given["flag"] & 3}
    if "inline_data" in given:
        options["inline"] = bytes.fromhex(given["inline_data"])
    if "notify_addr" in given:
        options["signal"] = (at(given["notify_addr"]), int(given["notify_data"], 16))
    if "reduce_opcode" in given:
        options["reduce"] = ReduceOpcode(given["reduce_opcode"])
    elif "operand" in given:
        values = [int(given[name], 16) for name in ("operand", "compare") if name in given]
        options["operands"] = b"".join(value.to_bytes(sges[0][1], "little") for value in values)
    return WorkRequest(opcode, at(given["remote_addr"]), sges, **options)


@pytest.mark.parametrize("case", WQES, ids=lambda case: case["name"])
def test_the_bytes_are_the_vendors(case):
    given = case["input"]
    eid = int.from_bytes(bytes.fromhex(given.get("eid", "")), "little")
    names = ("tpn", "tid", "token_value", "token_en", "rmt_jetty_type", "target_hint")
    route = Route(eid, *(given.get(name, 0) for name in names))
    assert encode(request_of(given), route, given["head"], 32768).hex() == case["hex"]


def test_a_request_that_fits_no_wqe_is_refused():
    route, place = Route(0, 0, 0, 0), at("0x40")
    assert len(encode(WorkRequest(Opcode.WRITE, place, inline=bytes(208)), route, 0, 8)) == 256
    with pytest.raises(Fault, match="at most 256 bytes, not 257"):
        encode(WorkRequest(Opcode.WRITE, place, inline=bytes(209)), route, 0, 8)
    with pytest.raises(Fault, match="len = 4294967296 does not fit"):
        encode(WorkRequest(Opcode.WRITE, place, [(place, 1 << 32)]), route, 0, 8)


@pytest.mark.parametrize("case", WQES, ids=lambda case: case["name"])
def test_the_vendors_bytes_decode_to_their_request(case):
    request, wqe = request_of(case["input"]), decode(bytes.fromhex(case["hex"]))
    assert (wqe.opcode, wqe.place_odr) == (request.opcode, request.place_odr)
    assert (wqe.remote, wqe.inline) == (int(request.remote or 0), request.inline)
    assert wqe.sges == tuple((start.address, size) for start, size in request.sges)
    assert wqe.signal == (request.signal[1] if request.signal else 0)
    assert wqe.operands.startswith(request.operands)
    assert wqe.element_bytes == (4 if request.reduce else 0)
