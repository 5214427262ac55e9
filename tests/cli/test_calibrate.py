"""``calibrate``, and the times in microseconds that it fits."""

import json
import tomllib
from pathlib import Path

import pytest

from ascend_cosim import Result

STORE = """
@kernel(ratio=(0, 1))
def work(data):
    cce.copy_ubuf_to_gm_align(data, cce.ubuf(), 0, 1, size)
work[1](acl.malloc(size))
acl.synchronize_device()
"""
LAUNCH, BYTES_A_CYCLE = 5000, 10


def measurement(size, more=""):
    """On a device whose launch and stores are slower than the profile's."""
    us = (LAUNCH + 110 + size / BYTES_A_CYCLE) / 1850
    options = f'sim = "icarus"\nparams = {{ size = {size} }}\n{more}'
    return f'[[measurement]]\ntarget = "k.py"\nus = {us}\n{options}\n'


@pytest.mark.long
def test_a_fit_finds_the_devices_values_and_predicts_a_held_out_run(cli, write_program):
    Path("lab").mkdir()
    write_program(STORE, "lab/k.py", "size=64")
    entries = [measurement(1000), measurement(100_000), measurement(30_000, "held_out = true")]
    Path("lab/ours.toml").write_text('chip = "910B1"\n' + "".join(entries))
    keys = ("--fit=launch", "--fit=copy_out_bytes", "--fit=link_rate")
    status, out, _ = cli("calibrate", "lab/ours.toml", *keys, "-j1")

    file = Path("build/calibrate/ours/timing.toml")
    values = tomllib.loads(file.read_text())
    assert status == 0 and "No measurement depends on link_rate" in out
    assert (values["copy_out_bytes"], values["link_rate"]) == (BYTES_A_CYCLE, 28)
    assert values["launch"] == pytest.approx(LAUNCH, rel=0.01)
    assert out.partition("Held out, in us:")[2].split()[2] == "1.00"

    out = cli("run", "lab/k.py", "--sim=icarus", "-p", "size=30000", "--timing", file).out
    us = Result.read("build/run/k").device_us
    assert us == pytest.approx(8110 / 1850, rel=0.01) and f"{us:.2f} us on the device" in out


def test_only_the_device_profile_gives_microseconds(cli, write_program):
    write_program(STORE, parameters="size=64")
    assert " us " not in cli("run", "k.py", "--sim=icarus").out
    assert json.loads(Path("build/run/k/result.json").read_text())["device_us"] is None

    out = cli("run", "k.py", "--sim=icarus", "--timing=device").out
    result = Result.read("build/run/k")
    assert result.device_us == pytest.approx(result.device_cycles / 1850, abs=1e-4)
    assert f"{result.device_us:.2f} us on the device" in out


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("", "[[measurement]] tables"),
        ("[[measurement]]\nus = 1", "measurement 1: it needs a target"),
        ('[[measurement]]\ntarget = "k.py"\nus = nan', "us must be the measured time"),
        ('[[measurement]]\ntarget = "no.py"\nus = 1', "no.py"),
        (measurement(1, "colour = 1"), "unknown option 'colour'"),
        (measurement(1, 'timing = "default"'), "cannot set it"),
        (measurement(1, "held_out = true"), "nothing to fit"),
        (measurement(0), "size=0 fails"),
    ],
)
def test_refusals(cli, write_program, entry, cause):
    write_program(STORE, parameters="size=64")
    Path("m.toml").write_text(f'chip = "910B1"\n{entry}')
    status, _, err = cli("calibrate", "m.toml", "-j1")
    assert status == 2 and cause in err
