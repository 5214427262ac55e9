"""``ccu-case`` files: reading, listing, running and recording them."""

import copy
import hashlib
import json
import re
from pathlib import Path

import numpy as np
import pytest

from ascend_hdl.formats.ccu import Opcode, encode
from ascend_models import UsageError
from ascend_models.ccu.cases import disassemble_file, load_case
from ascend_models.ccu.cases.schema import Init
from ascend_models.drivers.ccu.disassembler import instruction_text

CASES = Path(__file__).parents[3] / "examples/ccu-cases"
RING = json.loads((CASES / "ring_shift.json").read_text())
DIES = json.loads((CASES / "two_dies.json").read_text())
PART = "launches[0].ranks[1]"
TOKEN = hex(1 << 52 | 7)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="case.json"):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


def changed(path, value, document=RING):
    """``None`` removes the field."""
    document = node = copy.deepcopy(document)
    *steps, last = [int(i) if i else key for i, key in re.findall(r"\[(\d+)\]|(\w+)", path)]
    for step in steps:
        node = node[step]
    if value is None:
        del node[last]
    else:
        node[last] = value
    return document


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("format", "ccu", "'ccu-case'"),
        ("version", 3, "equal to 2, not 3"),
        (f"{PART}.sqes[0].dieId", 0, "not a field of version 1"),
        ("launches", [], "at least 1"),
        ("ranks[1]", 5, "must be an object"),
        ("ranks[1].onesCke", None, "is missing"),
        ("ranks[1].onesCKE", 2, "is not a field"),
        ("ranks[1].startId", True, "integer"),
        ("ranks[1].instructions[3]", "00" * 31, "64 hex digits, not 62"),
        ("ranks[1].instructions[3]", "zz" * 32, "64 hex digits"),
        ("ranks[1].instructions", ["00" * 32] * 32769, "at most 32768"),
        ("ranks[1].channels.9", 64, "must be a rank from 0 to"),
        ("ranks[1].channels.0", 0, "is the loopback"),
        ("ranks[1].channels.128", 0, "less than 128"),
        ("launches[0].ranks", RING["launches"][0]["ranks"][:1], "one entry for each"),
        (f"{PART}.memory[0].address", 4096, "hex string"),
        (f"{PART}.memory[0].address", hex(1 << 48), "48 bits"),
        (f"{PART}.memory[0].bytes", 1 << 40, "less than or equal to 1073741824"),
        (f"{PART}.memory[1].name", "input", "an earlier region"),
        (f"{PART}.memory[1].init", {"fill": 1, "hex": "00"}, "must have fill, or hex"),
        (f"{PART}.memory[1].init.fill", 256, "255"),
        (f"{PART}.memory[0].init.type", "fp64", "'bf16'"),
        (f"{PART}.sqes[0].args", ["0x0"] * 14, "at most 13"),
        (f"{PART}.sqes[0].args[2]", hex(1 << 64), "64 bits"),
        (f"{PART}.sqes[0].missionId", 16, "less than 16"),
        (f"{PART}.sqes[0].instStartId", 900, "outside the loaded instructions"),
        (f"{PART}.sqes[0].instCnt", 900, "runs past"),
        (f"{PART}.expect[0].region", "out", "'input', 'output'"),
        (f"{PART}.expect[0].bytes", 1 << 20, "passes the region's"),
        (f"{PART}.expect[0].sha256", "ab", "64 hex digits"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_field_is_named_by_its_path(saved, path, value, words):
    assert_refused(saved(changed(path, value)), path, words)


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("ranks[1].dies", [], "at least 1"),
        ("ranks[1].dies", DIES["ranks"][1]["dies"] * 2, "at most 2"),
        ("ranks[1].startId", 0, "is not a field"),
        ("ranks[1].dies[1].onesCke", 0, "valid list"),
        ("ranks[1].dies[1].onesCke[0]", 1024, "less than 1024"),
        ("ranks[1].dies[1].channels.1", 0, "must be an object"),
        ("ranks[1].dies[1].channels.1.rank", 2, "must be a rank from 0 to 1"),
        ("ranks[1].dies[1].channels.1.die", 2, "less than 2"),
        ("ranks[1].dies[0].xnWindow.address", "0xf00008908008", "overlaps that of die 1"),
        (f"{PART}.memory", DIES["launches"][0]["ranks"][1]["memory"] * 5, "at most 14"),
        (f"{PART}.memory[0].address", "0xf00008908000", "overlaps the rank's xnWindow"),
        (f"{PART}.sqes[1].dieId", 2, "less than 2"),
        (f"{PART}.sqes[1].stream", 32, "less than 32"),
        (f"{PART}.sqes[1].instCnt", 900, "runs past"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_field_of_version_2_is_named_by_its_path(saved, path, value, words):
    assert_refused(saved(changed(path, value, DIES)), path, words)


@pytest.mark.parametrize(
    ("path", "value", "blamed", "words"),
    [
        ("ranks[0].dies", [None], "ranks[0].dies", "a die that is not null"),
        (
            "ranks[1].dies",
            DIES["ranks"][1]["dies"][:1],
            "ranks[0].dies[1].channels.1.die",
            "ranks[1].dies has no die 1",
        ),
        (f"{PART}.sqes[1].dieId", 0, f"{PART}.sqes[1].stream", "of die 0 is on stream 0"),
    ],
)
def test_fields_of_version_2_that_contradict_each_other(saved, path, value, blamed, words):
    assert_refused(saved(changed(path, value, DIES)), blamed, words)


def assert_refused(file, path, words):
    with pytest.raises(UsageError) as refusal:
        load_case(file)
    assert f"case.json: {path}: " in str(refusal.value)
    assert words in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "not valid JSON"),
        (b'{"name": "\xff"}', "not valid JSON"),
        (b'{\n"a": 1,\n}', "line [23]"),
        (b"[]", "the top level: must be an object"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"name": 1, "name": 2}', "the key 'name' twice"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_case_is_refused(saved, content, words):
    with pytest.raises(UsageError, match=words):
        load_case(saved(content))


def test_a_huge_or_missing_file_is_refused(tmp_path):
    with pytest.raises(UsageError, match="cannot be read"):
        load_case(tmp_path / "huge.json")
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(1 << 34)
    with pytest.raises(UsageError, match="limit of 256 MiB"):
        load_case(tmp_path / "huge.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_marks_crlf_and_upper_case_hex_change_nothing(saved, encoding):
    text = (CASES / "ring_shift.json").read_text().replace("\n", "\r\n")
    text = re.sub(r'"(0x[0-9a-f]+|[0-9a-f]{64})"', lambda match: match[0].upper(), text)
    listed = disassemble_file(saved(text.encode(encoding)))
    assert listed == disassemble_file(CASES / "ring_shift.json")


def test_the_generator_gives_the_documented_numbers_across_its_chunks():
    target = np.zeros((1 << 20) + 5, np.uint8)
    Init(type="int8", bits=8, seed=1).write(target)
    assert target.view(np.int8)[:4].tolist() == [8, -18, -127, 53]
    x = (len(target) - 1 + (1 << 24)) * 0x9E3779B1 % 2**32
    assert target[-1] == (x ^ x >> 15) * 0x85EBCA6B % 2**32 >> 24


def test_the_listing_shows_operands_and_loop_structure():
    lines = [
        " ".join(line.split())
        for line in disassemble_file(CASES / "pair_sum_loop.json").splitlines()
    ]
    start = lines.index("body of the Loop at 28, to 6:")
    assert ["|" in line for line in lines[start + 1 : start + 10]] == [True] * 7 + [False] * 2
    assert "2 | ClearCKE waitCKEId=100 waitCKEMask=0x3" in lines
    assert "27 Jump dstInstrXnId=14 conditionXnId=0 expectData=0x1 ; to 29" in lines
    assert any(line.endswith("; iterNum=2 gsaStride=16384 loopCtxId=0") for line in lines)


def test_the_listing_shows_each_die():
    lines = disassemble_file(CASES / "two_dies.json").splitlines()
    headings = [line.partition(":")[0] for line in lines if line.startswith("rank")]
    assert headings == [f"rank {rank} die {die}" for rank in (0, 1) for die in (0, 1)]
    assert "; channels: 0 is the loopback, 1 to rank 0 die 1" in lines


def test_a_raw_binary_lists_every_opcode_and_survives_an_unknown_one(saved):
    code = b"".join(encode(opcode) for opcode in Opcode) + b"\xff" * 32
    words = [line.split() for line in disassemble_file(saved(code, "code.bin")).splitlines()]
    names = [word for line in words if line[0].isdigit() for word in line[1:3] if word != "|"]
    assert {*Opcode.__members__, "unknown"} <= set(names)
    with pytest.raises(UsageError, match="has 33 bytes"):
        disassemble_file(saved(code[:33], "code.bin"))


def test_a_secret_immediate_is_hidden():
    assert "5eed" not in instruction_text(encode(Opcode.LoadImdToXn, immediate=0x5EED, secFlag=1))


@pytest.mark.parametrize("name", ["ring_shift", "pair_sum_loop", "two_dies"])
@pytest.mark.parametrize("seed", [0, 1])
def test_the_good_examples_pass(cosim, name, seed):
    assert not cosim.run(CASES / f"{name}.json", seed=seed).findings


def test_a_double_set_is_a_lost_signal_at_its_pc(cosim):
    (finding,) = cosim.run(CASES / "bad_double_set.json").findings
    assert finding.kind == "lost-signal"
    assert {site.pc for site in finding.sites} == {14, 15, 16}


def copy_case(*launches):
    """Each launch is ``(source, target, data, token)``. One SQE loads, and the next copies."""
    code = [
        encode(Opcode.LoadSqeArgsToGSA, gsaId=0, sqeArgsId=0),
        encode(Opcode.LoadSqeArgsToGSA, gsaId=1, sqeArgsId=1),
        encode(Opcode.LoadSqeArgsToXn, xnId=0, sqeArgsId=2),
        encode(Opcode.LoadSqeArgsToXn, xnId=1, sqeArgsId=3),
        encode(
            Opcode.TransLocMemToLocMem,
            dstGSAId=1,
            lengthXnId=1,
            lengthEn=1,
            channelId=9,
            setCKEMask=1,
        ),
        encode(Opcode.SetCKE, waitCKEMask=1, clearType=1),
    ]

    def region(name, address, data):
        place = {"name": name, "address": hex(address), "bytes": len(data), "token": TOKEN}
        return place | {"init": {"hex": data.hex()}}

    def part(source, target, data, token):
        args = [hex(source), hex(target), token, hex(len(data))] + ["0x0"] * 9
        digest = hashlib.sha256(data).hexdigest()
        return {
            "memory": [region("in", source, data), region("out", target, bytes(len(data)))],
            "sqes": [
                {"missionId": 15, "instStartId": start, "instCnt": count, "args": args}
                for start, count in ((30000, 4), (30004, 2))
            ],
            "expect": [{"region": "out", "offset": 0, "bytes": len(data), "sha256": digest}],
        }

    rank = {"startId": 30000, "loopback": 9, "onesCke": 1, "channels": {}}
    return RING | {
        "ranks": [rank | {"instructions": [each.hex() for each in code]}] * 2,
        "launches": [
            {"name": f"n{n}", "ranks": [part(*each)] * 2} for n, each in enumerate(launches)
        ],
    }


def test_regions_lie_at_any_address_and_launches_are_independent(cosim, saved):
    case = copy_case(
        (0, (1 << 48) - 5, b"edges", TOKEN),
        (0x1003, 0x1007, b"line", TOKEN),
        (0x1001, 0x7FFF_FFFF_FFFD, bytes(range(200)), TOKEN),
    )
    assert not cosim.run(saved(case)).findings


def test_a_fault_and_a_wrong_hash_each_name_their_launch(cosim, saved):
    case = copy_case((0, 64, b"a", hex(1 << 52)), (0, 64, b"b", TOKEN), (0, 64, b"c", TOKEN))
    case = changed("launches[2].ranks[1].expect[0].sha256", "00" * 32, json.loads(json.dumps(case)))
    fault, wrong = cosim.run(saved(case)).findings
    assert (fault.kind, fault.sites[0].pc) == ("access-fault", 30004)
    assert "status 0x0a08" in fault.message
    assert "launch 0" in fault.message
    assert (wrong.kind, wrong.count) == ("check-failed", 1)
    assert "launches[2].ranks[1].expect[0]" in wrong.message


def test_a_sum_of_8_bit_floats_is_not_modelled_and_gets_no_verdict(cosim, saved):
    add = encode(Opcode.Add, msId=tuple(range(8)), count=2, dataType=4, castEn=1, XnIdLength=1)
    case = json.loads(json.dumps(copy_case((0, 64, b"a" * 32, TOKEN))))
    case = changed("ranks[0].instructions[4]", add.hex(), case)
    with pytest.raises(UsageError, match="a sum of FP8E4M3 buffers is not modelled"):
        cosim.run(saved(case))


def test_a_bit_left_by_one_launch_does_not_reach_the_next(cosim, saved):
    case = json.loads(json.dumps(copy_case((0, 64, b"a", TOKEN), (0, 64, b"b", TOKEN))))
    for first, second in zip(*(launch["ranks"] for launch in case["launches"]), strict=True):
        first["sqes"][1]["instCnt"] = 1  # The copy, and not its wait.
        second["sqes"][1] |= {"instStartId": 30005, "instCnt": 1}  # The wait alone.
    hang, leftover = cosim.run(saved(case)).findings
    assert (hang.kind, hang.sites[0].pc, leftover.kind) == ("deadlock", 30005, "leftover")
    assert "launch 1" in hang.message


def test_ranks_that_wait_for_a_faulted_one_do_not_hold_up_the_next_launch(cosim, saved):
    broken = changed("launches[0].ranks[0].sqes[0].args[5]", TOKEN)["launches"]
    wrong = changed("launches[0].ranks[2].expect[0].sha256", "00" * 32)["launches"]
    findings = cosim.run(saved(RING | {"launches": broken + wrong}), seed=2).findings
    assert [(each.kind, each.count) for each in findings] == [
        ("access-fault", 1),
        ("check-failed", 1),
    ]
    assert "status 0x0302" in findings[0].message


def test_the_sqes_of_one_stream_run_in_turn(cosim, saved):
    case = copy.deepcopy(DIES)
    for part in case["launches"][0]["ranks"]:
        part["sqes"][1]["stream"] = 0
    (finding, *_) = cosim.run(saved(case)).findings
    assert finding.kind == "deadlock" and "of die 0, which holds" in finding.message


def test_a_fault_on_one_die_does_not_leave_the_other_waiting(cosim, saved):
    broken = changed(f"{PART}.sqes[1].args[3]", TOKEN, DIES)["launches"]
    wrong = changed(f"{PART}.expect[0].sha256", "00" * 32, DIES)["launches"]
    fault, check = cosim.run(saved(DIES | {"launches": broken + wrong}), seed=2).findings
    assert (fault.kind, fault.sites[0].agent) == ("access-fault", "die1 mission0")
    assert check.kind == "check-failed" and "launch 1" in check.message


@pytest.mark.parametrize(("buffer", "kinds"), [(1 << 15, []), (0, ["access-fault"])])
def test_a_rank_can_use_die_1_alone_and_only_its_buffers(cosim, saved, buffer, kinds):
    case = json.loads(json.dumps(copy_case((0, 64, b"through a buffer", TOKEN))))
    move = {"locMSId": buffer, "lengthXnId": 1, "lengthEn": 1, "channelId": 9, "setCKEMask": 1}
    wait = encode(Opcode.SetCKE, waitCKEMask=1, clearType=1)
    code = [encode(Opcode.TransLocMemToLocMS, **move), wait]
    code += [encode(Opcode.TransLocMSToLocMem, locGSAId=1, **move), wait]
    die = case["ranks"][0] | {"onesCke": []}
    die["instructions"][4:] = [each.hex() for each in code]
    for part in case["launches"][0]["ranks"]:
        part["sqes"] = [part["sqes"][0] | {"dieId": 1, "instCnt": 8}]
    case |= {"version": 2, "ranks": [{"dies": [None, die]}] * 2}
    assert [finding.kind for finding in cosim.run(saved(case)).findings] == kinds


def test_the_checker_follows_opcodes_that_the_builder_never_emits(cosim, saved):
    """Each rank's bytes go to the peer's buffer, and come back to an address that the peer sent."""
    done = {"setCKEId": 5, "setCKEMask": 1}
    move = {"lengthXnId": 1, "lengthEn": 1}
    wait = encode(Opcode.SetCKE, waitCKEId=5, waitCKEMask=1, clearType=1)
    to_peer = {"channelId": 3, "setRmtCKEId": 6}
    case = json.loads(json.dumps(copy_case((0, 64, b"there and back", TOKEN))))
    code = [
        encode(Opcode.SyncGSA, rmtGSAId=2, locGSAId=1, setRmtCKEMask=1, **to_peer),
        encode(Opcode.TransLocMemToLocMS, channelId=9, **move, **done),
        wait,
        encode(Opcode.TransLocMSToRmtMS, rmtMSId=1, setRmtCKEMask=2, **to_peer, **move),
        encode(Opcode.SetCKE, waitCKEId=6, waitCKEMask=3, clearType=1),
        encode(Opcode.TransLocMSToLocMS, dstMSId=2, srcMSId=1, channelId=9, **move, **done),
        wait,
        encode(Opcode.SyncCKE, rmtCKEId=7, locCKEId=1, locCKEMask=1, channelId=3),
        encode(Opcode.SetCKE, waitCKEId=7, waitCKEMask=1, clearType=1),
        encode(Opcode.TransRmtMSToLocMS, locMSId=3, rmtMSId=2, channelId=3, **move, **done),
        wait,
        encode(Opcode.TransRmtMSToLocMem, locGSAId=2, rmtMSId=2, channelId=3, **move, **done),
        wait,
    ]
    code.insert(0, encode(Opcode.SetCKE, setCKEId=1, setCKEMask=0xFFFF))
    for number, rank in enumerate(case["ranks"]):
        rank["instructions"][4:] = [each.hex() for each in code]
        rank["channels"] = {"3": 1 - number}
        case["launches"][0]["ranks"][number]["sqes"][1]["instCnt"] = len(code)
    assert not cosim.run(saved(case), seed=1).findings

    for rank in case["ranks"]:
        rank["instructions"][4 + 7] = encode(Opcode.SetCKE).hex()  # The wait for the local copy.
    assert "data-race" in [finding.kind for finding in cosim.run(saved(case)).findings]
