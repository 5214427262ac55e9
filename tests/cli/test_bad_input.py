"""Bad input gets status 2 and one line, before anything is built."""

from pathlib import Path

import pytest

from ascend_cosim import Result, UsageError
from ascend_models import workloads
from ascend_models.settings.chips import find_chip
from ascend_models.settings.profiles import find_timing
from ascend_models.settings.timing_file import load_timing


@pytest.fixture
def refuses(cli, tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    monkeypatch.setenv("ASCEND_COSIM_CACHE", str(cache))

    def check(arguments, *words):
        status, out, err = cli(*arguments)
        assert (status, out) == (2, "")
        assert err.startswith("error: ") and err.count("\n") == 1
        assert [word for word in words if word not in err] == [], err
        assert not cache.exists()

    return check


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("run nosuch", ["'nosuch'", "allgather", "syncall"]),
        ("run missing.py", ["no file 'missing.py'"]),
        ("run notes/k.txt", [".py", ".json"]),
        ("run", ["TARGET"]),
        ("rnu k.py", ["rnu"]),
        ("run k.py --bogus", ["--bogus"]),
        ("run k.py --pes two", ["--pes", "integer"]),
        ("run k.py --pes 65", ["1 to 64", "65"]),
        ("run k.py --seed -1", ["seed", "-1"]),
        ("run k.py --chip 310", ["'310'", "910B1"]),
        ("run k.py --sim vcs", ["'vcs'", "verilator, icarus"]),
        ("run k.py -p size", ["-p", "NAME=VALUE"]),
        ("run k.py -p sise=1", ["'sise'", "size"]),
        ("run k.py -p size=big", ["size", "'big'"]),
        ("run k.py --max-cycles 0", ["cycle limit"]),
        ("run k.py --timing fast", ["'fast'", "default, device"]),
        ("run k.py -t link_latency=soon", ["link_latency", "1 to 4000"]),
        ("run k.py --out k.py", ["output folder", "k.py"]),
        ("run k.py --wave-pes 0,2", ["--wave-pes", "0 to 1"]),
        ("run k.py --wave-cycles 9-3", ["--wave-cycles", "'9-3'"]),
        ("run k.py:other", ["other", "k.py:main"]),
        ("run allgather --pes 65", ["64"]),
        ("run allgather -p size=17MiB", ["size", "16777216"]),
        ("run allgather --chip 910B1", ["UDMA", "950"]),
        ("explore k.py --seeds 0", ["--seeds"]),
        ("explore k.py --first-seed 4294967295", ["seed", "4294967296"]),
        ("regress k.py --pes 0", ["k: ", "1 to 64"]),
        ("sweep k.py --vary size=8..1", ["size=8..1", "size=64..1M"]),
        ("sweep k.py --vary size=0..8", ["size=0..8"]),
        ("sweep k.py --vary colour=1,2", ["'colour'"]),
        ("sweep k.py --vary pes=2..128", ["128"]),
        ("export npu", ["'npu'", "ffts"]),
        ("disasm missing.bin", ["missing.bin"]),
    ],
)
def test_arguments(refuses, write_program, command, words):
    write_program("pass", parameters="size=64")
    refuses(command.split(), *words)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (b"x = 1\ndef main(:\n", ["k.py:2", "SyntaxError"]),
        (b"def main(): pass\n", ["no @program"]),
        (b"", ["no @program"]),
        (b"\n\nimport nosuch\n", ["k.py:3", "ModuleNotFoundError", "nosuch"]),
        (b"raise ValueError('two\\nlines')", ["k.py:1", "two lines"]),
        (b"import sys; sys.exit(0)", ["k.py:1", "SystemExit"]),
        (b"\xff\xfe\x00", ["k.py"]),
        (
            b"from ascend_models import program\na = program()(print)\nb = program()(print)",
            ["k.py:a, k.py:b"],
        ),
    ],
)
def test_programs(refuses, source, words):
    Path("k.py").write_bytes(source)
    refuses(["run", "k.py"], *words)


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ("link_latncy = 5", ["'link_latncy'", "did you mean link_latency"]),
        ("rtl_steps = 3", ["rtl_steps", "one of 1, 2, 4, 8", "not 3"]),
        ("link_latency = 0", ["link_latency", "1 to 4000", "not 0"]),
        ("launch = true", ["launch", "True"]),
        ("launch = 1.5", ["launch", "1.5"]),
        ('profile = "silicon"', ["'silicon'", "device"]),
        ("launch = ", ["line 1"]),
    ],
)
def test_timing_files(refuses, write_program, toml, words):
    write_program("pass")
    Path("t.toml").write_text(f"{toml}\n")
    refuses(["run", "k.py", "--timing", "t.toml"], "t.toml", *words)


def test_a_timing_file_changes_only_its_keys():
    Path("far.toml").write_bytes(b'\xef\xbb\xbfprofile = "device"\r\nlink_latency = 77\r\n')
    chip = find_chip("910B")
    changed = (
        vars(load_timing("far.toml", chip)).items() - vars(find_timing("device", chip)).items()
    )
    assert changed == {("name", "far"), ("link_latency", 77)}


@pytest.mark.parametrize(
    ("given", "name"),
    [("All-Gather", "allgather"), ("put_signal", "putsignal"), ("mix-syncall", "syncall")],
)
def test_names_ignore_case_and_separators(given, name):
    assert workloads.find(given) == name


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "line 1"), ('{"format": 2}', "format"), ('{"format": 1}', "target")]
)
def test_a_damaged_result_is_refused(text, cause):
    Path("result.json").write_text(text)
    with pytest.raises(UsageError, match=f"result.json.*{cause}"):
        Result.read(".")
