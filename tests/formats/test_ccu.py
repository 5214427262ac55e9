"""The CCU's encodings against the output of the vendor's encoder."""

import json
from pathlib import Path

import pytest

from ascend_hdl.formats import ccu, ccu_ports
from ascend_hdl.formats.ccu import Opcode, decode, encode

VECTORS = json.loads((Path(__file__).parents[1] / "vectors/ccu_v1_encoding.json").read_text())


def number(value):
    if isinstance(value, list):
        return tuple(value)
    return int(value, 16) if isinstance(value, str) else value


@pytest.mark.parametrize("opcode", Opcode, ids=lambda opcode: opcode.name)
def test_instructions_match_the_vendors_bytes(opcode):
    cases = [case for case in VECTORS["instructions"] if case["mnemonic"] == opcode.name]
    assert cases
    for case in cases:
        operands = {name: number(value) for name, value in case["operands"].items()}
        assert encode(opcode, **operands).hex() == case["hex"]
        assert decode(bytes.fromhex(case["hex"])) == (opcode, operands)


def test_parameter_words_match_the_vendors():
    codecs = {
        "GetLoopParam": (ccu.LOOP_PARAM, {"gsaOffset": "gsaStride", "loopIterNum": "iterNum"}),
        "GetParallelParam": (ccu.PARALLEL_PARAM, {}),
        "GetOffsetParam": (ccu.OFFSET_PARAM, {}),
        "GetToken": (ccu.TOKEN, {"tokenValid": "valid"}),
    }
    for case in VECTORS["paramPacking"]:
        codec, renamed = codecs[case["function"]]
        fields = {renamed.get(name, name): value for name, value in case["operands"].items()}
        assert codec.pack(**fields) == number(case["value"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: encode(Opcode.SetCKE, setCKEMask=1 << 16), "setCKEMask = 65536 does not fit"),
        (lambda: encode(Opcode.LoadXX, gsaId=1), "LoadXX has no operand gsaId"),
        (lambda: encode(Opcode.Add, count=9), "count must be 2 to 8"),
        (lambda: encode(Opcode.Add, msId=range(9)), "at most 8 ids"),
        (lambda: encode(Opcode.Add, msId=3), "msId cannot be 3"),
        (lambda: decode(b"\x03\x08" + bytes(30)), "0x0803 is not a V1 opcode"),
        (lambda: decode(bytes(31)), "32 bytes, not 31"),
        (lambda: ccu_ports.launch(0, 0, 1, range(14)), "at most 13 args"),
        (lambda: ccu_ports.launch(16, 0, 1), "mission must be 0 to 15"),
        (lambda: ccu_ports.write_cke(0, 1 << 16), "16 bits of WRITE_CKE"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_manual_lists_every_status():
    page = (Path(__file__).parents[2] / "docs/hardware/ccu.md").read_text()
    for status in ccu.MissionStatus:
        assert f"| 0x{status:04X} | `{status.name}` | {status.description} |" in page
