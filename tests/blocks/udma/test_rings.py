"""The layouts and the reference model against bytes that the vendor's own code produced."""

import random

import pytest

from ascend_cosim.bench.udma import QueueSetup, interpret, scramble
from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.transfer import DataType, Guard, Operation, ReduceOp
from ascend_hdl.formats.udma_rings import (
    HEADER_BYTES,
    NOTIFY_BYTES,
    SGE_BYTES,
    Cqe,
    CqeStatus,
    NotifySegment,
    Sge,
    WqeFlags,
    WqeHeader,
)
from tests.blocks.udma.vectors import CQES, WQES, eid_of

RING, PEER, PE = 1 << 30, 3, 5


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


def unpack(layout, raw):
    return vars(Codec(layout).unpack(int.from_bytes(raw, "little")))


def join(fields, name, *parts):
    """Replace the vendor's pieces of one field, given as (name, lowest bit), by that field."""
    fields[name] = sum(int(str(fields.pop(part)), 0) << shift for part, shift in parts)


@each(WQES)
def test_wqe_layouts(case):
    raw, asked, header = bytes.fromhex(case["hex"]), case["input"], dict(case["header"])
    join(header, "rmt_eid", ("rmt_eid_l", 0), ("rmt_eid_h", 64))
    join(header, "rmt_addr", ("rmt_addr_l_or_token_id", 0), ("rmt_addr_h_or_token_value", 32))
    join(header, "rmt_token_id", ("rmt_jetty_or_seg_id", 0))
    flags = unpack(WqeFlags, [header.pop("flag")])
    assert unpack(WqeHeader, raw) == header | {f"flags_{name}": v for name, v in flags.items()}
    assert (flags["inline_en"], flags["udf_flag"], flags["cqe"], flags["place_odr"]) == (
        "inline_data" in asked,
        "reduce_opcode" in asked,
        1,
        2 * ("strong" in case["name"]),
    )

    body = raw[HEADER_BYTES:]
    if "notify_addr" in asked:
        segment, body = unpack(NotifySegment, body), body[NOTIFY_BYTES:]
        assert [segment[name] for name in ("token_id", "token_value", "addr", "data")] == [
            asked["tid"],
            asked["token_value"],
            int(asked["notify_addr"], 0),
            int(asked["notify_data"], 0),
        ]
    for number, sge in enumerate(asked.get("sges", [])):
        found = unpack(Sge, body[number * SGE_BYTES :])
        assert (found["len"], found["va"]) == (sge["len"], int(sge["va"], 0))


@each(CQES)
def test_cqe_layout(case):
    fields = dict(case["input"])
    join(fields, "local_num", ("local_num_l", 0), ("local_num_h", 16))
    for name in "user_data", "data":
        join(fields, name, (f"{name}_l", 0), (f"{name}_h", 32))
    for name, words in ("rmt_eid", 4), ("inline_data", 3):
        join(fields, name, *((f"{name}{word}", 32 * word) for word in range(words)))
    assert Codec(Cqe).pack(**fields).to_bytes(64, "little").hex() == case["hex"]
    if fields["status"]:
        assert CqeStatus(fields["status"] << 8 | fields["substatus"]) == case["poll"]["returns"]


@each(WQES)
def test_the_reference_model_does_what_the_producer_asked(case):
    raw, asked = bytes.fromhex(case["hex"]), case["input"]
    random.seed(case["name"])
    if "written_mask" in case:
        raw = scramble(raw, bytes.fromhex(case["written_mask"]))
    setup = dict.fromkeys(QueueSetup.__annotations__, 0)
    setup |= {"sq_address": RING, "sq_depth_log2": 15, "peer": PEER, "eid": eid_of(asked)}
    wqe = interpret(raw, asked["head"], QueueSetup(**setup), PE)
    assert (wqe.blocks, wqe.wrong_owner) == (case["bb_count"], False)
    if case["name"] == "write_all_fields_at_maximum":
        assert wqe.status == CqeStatus.LOCAL_LENGTH
        return
    assert wqe.status == CqeStatus.OK
    if asked["op"] == "nop":
        assert not wqe.pieces
        return

    (piece,) = wqe.pieces
    wanted = {
        "peer": PEER,
        "remote_address": int(asked["remote_addr"], 0),
        "remote_guard": Guard.TOKEN if asked["token_en"] else Guard.BOUNDS,
        "remote_token_id": asked["tid"],
        "remote_token_value": asked["token_value"],
    }
    if "inline_data" in asked:
        address, length = RING + 64 * asked["head"] + 48, len(asked["inline_data"]) // 2
    else:
        address, length = int(asked["sges"][0]["va"], 0), asked["sges"][0]["len"]
    follow_up = None
    match asked["op"]:
        case "read":
            wanted["operation"] = Operation.READ
        case "write_reduce":
            wanted |= {"reduce_op": ReduceOp.ADD, "reduce_dtype": DataType.FP32}
        case "write_notify":
            signal = int(asked["notify_addr"], 0), int(asked["notify_data"], 0)
            follow_up = wanted | {"remote_address": signal[0], "immediate": signal[1], "length": 8}
        case "cas":
            wanted |= {"operation": Operation.COMPARE_SWAP, "compare": int(asked["compare"], 0)}
        case "faa":
            wanted["reduce_op"] = ReduceOp.ADD
    if wqe.is_atomic:
        wanted["immediate"] = int(asked["operand"], 0)
        follow_up = {"peer": PE, "remote_address": address, "length": length}
    else:
        wanted["local_address"] = address
    assert piece.items() >= (wanted | {"length": length}).items()
    assert wqe.follow_up.items() >= follow_up.items() if follow_up else wqe.follow_up is None
