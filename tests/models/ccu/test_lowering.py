"""The builder emits what the vendor's translator does."""

import json
from pathlib import Path

import numpy as np
import pytest

from ascend_hdl.config.ccu import CcuConfig
from ascend_hdl.formats.ccu import Opcode
from ascend_models import ccu
from ascend_models.drivers.ccu.resources import Pool
from ascend_models.workloads.broadcast import broadcast
from tests.models.ccu.offline import build, decoded, mnemonics

VECTORS = json.loads((Path(__file__).parents[2] / "vectors/ccu_v1_encoding.json").read_text())
PROLOGUE = ["LoadImdToXn", "LoadImdToGSA", "SetCKE"]
NOP = LOAD = "LoadImdToXn"


@pytest.mark.parametrize("ranks", [2, 3, 4, 8, 16])
def test_broadcast_has_the_vendors_instruction_counts(ranks):
    assert len(build(broadcast, True, peers=ranks - 1).instructions) == 67 + 18 * ranks
    assert len(build(broadcast, False, peers=ranks - 1).instructions) == 7 + 5 * ranks


def test_broadcast_is_laid_out_as_the_vendors():
    code = build(broadcast, True, peers=1)
    names = mnemonics(code)
    body = [
        "TransLocMemToLocMS",
        "ClearCKE",
        "TransLocMSToRmtMem",
        "TransLocMSToLocMem",
        "ClearCKE",
    ]
    assert code.sqes(0, [0] * 8) == [(0, 10, 93, (0,) * 8)]
    assert names[:21] == 2 * body + 8 * ["LoadSqeArgsToXn"] + PROLOGUE
    assert names[21:24] == ["SyncXn", "SyncXn", "SetCKE"]
    # The source, then each destination's address, offset and token.
    assert names[24:32] == ["LoadGSAXn", "LoadXX"] + 2 * ["LoadGSAXn", "LoadGSAXn", "LoadXX"]
    # The local destination is aimed before the peer's, and written after it.
    remote, local = (decoded(code)[pc].operands for pc in (2, 3))
    aimed = [decoded(code)[pc].operands["gsAdId"] for pc in (42, 44)]
    assert aimed == [local["locGSAId"], remote["rmtGSAId"]]
    assert names[100:] == ["SyncCKE", "SetCKE", NOP]
    # Each of the two ifs skips to its own last instruction.
    assert [decoded(code)[pc].operands["immediate"] for pc in (34, 60)] == [57, 99]


@pytest.mark.parametrize("case", VECTORS["goSize"], ids=lambda case: str(case["size"]))
def test_go_size_matches_the_vendors(case):
    config = ccu.LoopGroupConfig(case["loopCount"], case["memSlice"])
    names = ("addrOffset", "loopParam", "parallelParam", "residual")
    wanted = tuple(int(str(case[name]), 0) for name in names)
    assert ccu.cal_go_size(int(str(case["size"]), 0), config) == wanted


def statements(function):
    """What the function adds between the prologue and the closing NOP, and the first one's id."""
    code = build(function)
    first = code.entry + code.arg_count + len(PROLOGUE)
    return decoded(code)[first:-1], first


def test_if_equal_jumps_to_its_label():
    def kernel():
        (v,) = ccu.load_args(1)
        with ccu.if_(v == 7):
            v.set(1)

    code, first = statements(kernel)
    assert [each.opcode.name for each in code] == [LOAD, "Jump", LOAD, NOP]
    assert code[0].operands["immediate"] == first + 3
    assert code[1].operands["expectData"] == 7


def test_if_unequal_jumps_over_a_jump_and_else_moves_the_label():
    def kernel():
        (v,) = ccu.load_args(1)
        with ccu.if_(v != 7):
            v += v
        with ccu.else_():
            v += v

    code, first = statements(kernel)
    test = [LOAD, "Jump", LOAD, "Jump", NOP]
    assert [each.opcode.name for each in code] == [
        *test,
        "LoadXX",
        LOAD,
        "Jump",
        NOP,
        "LoadXX",
        NOP,
    ]
    assert [code[at].operands["immediate"] - first for at in (0, 2, 6)] == [4, 8, 10]


def test_a_statement_after_a_group_gets_its_zero_register_back():
    def kernel():
        event = ccu.Event()
        with ccu.Loop() as loop:
            ccu.event_wait(event)
        ccu.loop_group([loop])
        ccu.event_record(event)

    code, first = statements(kernel)
    names = [each.opcode.name for each in code]
    assert names == [LOAD, LOAD, LOAD, "LoopGroup", LOAD, "Jump", "Loop", NOP, NOP, "SetCKE"]
    assert code[3].operands["startLoopInstrId"] == first + 6
    assert code[4].operands["immediate"] == first + 8


def test_arguments_are_hoisted_sorted_and_split_into_sqes_of_13():
    def kernel():
        variables = ccu.Array(ccu.Variable, 28)
        variables[0].set(5)
        for index in reversed(range(28)):
            ccu.load_arg(variables[index], index)

    code = build(kernel)
    loads = [each.operands for each in decoded(code)[:28]]
    assert [each["sqeArgsId"] for each in loads] == [n % 13 for n in range(28)]
    assert [each["xnId"] - loads[0]["xnId"] for each in loads] == list(range(28))
    assert code.sqes(3, range(28)) == [
        (3, 0, 13, tuple(range(13))),
        (3, 13, 13, tuple(range(13, 26))),
        (3, 26, 7, (26, 27)),
    ]


def test_a_widening_sum_lists_its_output_buffers_too():
    def kernel():
        (length,), buffers = ccu.load_args(1), ccu.Array(ccu.Buffer, 8)
        ccu.reduce_buffers(buffers[4:], 2, np.int8, np.float32, "sum", length, ccu.Event())

    ((opcode, operands),), _ = statements(kernel)
    assert (opcode, operands["count"]) == (Opcode.Add, 2)
    assert operands["msId"] == (4, 5, 6, 7, 0, 0, 0, 0)


def test_each_instruction_remembers_its_line_and_call():
    def kernel():
        ccu.event_wait(ccu.Event())

    origin = build(kernel).origins[len(PROLOGUE)]
    line = kernel.__code__.co_firstlineno + 1
    assert origin[:4] == (__file__, line, "event_wait", len(PROLOGUE))


def test_kernels_share_resources_only_within_a_mission():
    pool = Pool(CcuConfig())
    taken = []

    def kernel():
        taken.append(ccu.Array(ccu.Buffer, 700)[0].id)

    bases = [build(kernel, pool=pool, mission=mission).base for mission in (0, 0, 1)]
    assert taken == [0, 0, 700]
    assert bases == [0, 4, 8]
    with pytest.raises(
        ccu.BuildError, match="out of buffers: wanted 700 in a row, and at most 136"
    ):
        build(kernel, pool=pool, mission=2)
