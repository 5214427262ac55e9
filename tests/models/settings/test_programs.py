"""A program's settings are checked before any hardware exists."""

import enum
import pickle
from typing import Annotated, Literal

import pytest

from ascend_models import Range, UsageError, kernel, program
from ascend_models.settings.chips import CHIPS, find_chip
from ascend_models.settings.parameters import parse_size
from ascend_models.settings.profiles import PROFILES, find_timing
from ascend_models.settings.timing import TIMING_KEYS


class Op(enum.Enum):
    SUM = 0
    MAX = 1


def fits(settings):
    if settings.pes * settings.params["size"] > 1 << 22:
        raise UsageError("PEs x size must be at most 4 MiB")


@program(chip="950", pes=4, pe_range=(2, 8), needs="udma", validate=fits)
def main(
    size: Annotated[int, Range(1, 1 << 20)] = 64,
    mode: Literal["hard", "soft"] = "hard",
    ratio: Literal[1, 2] = 2,
    op: Op = Op.SUM,
    scale: float = 1.0,
    skew=True,
    root: int | None = None,
):
    pass


@pytest.mark.parametrize(
    ("text", "size"),
    [("64", 64), ("4K", 4096), ("1MiB", 1 << 20), ("2 kb", 2048), ("0x4B", 75), ("064", 64)],
)
def test_sizes(text, size):
    assert parse_size(text) == size


def test_text_becomes_the_annotated_type():
    text = {"size": "4K", "mode": "SOFT", "ratio": "1", "op": "max", "scale": "2", "skew": "no"}
    settings = main.settings(params={**text, "root": "3"})
    expected = {"size": 4096, "mode": "soft", "ratio": 1, "op": Op.MAX, "scale": 2, "skew": False}
    assert settings.params == {**expected, "root": 3}


def test_defaults_survive_pickling():
    settings = main.settings()
    assert (settings.chip.name, settings.pes, settings.params["size"]) == ("950PR_9599", 4, 64)
    assert pickle.loads(pickle.dumps(settings.chip)) == settings.chip
    assert pickle.loads(pickle.dumps(settings.timing)) == settings.timing


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pes": 9}, "PE count must be 2 to 8, not 9"),
        ({"chip": "910B1"}, "910B1 has no UDMA; choose from 950PR_9579"),
        ({"chip": "310"}, "unknown chip '310'; choose from 910B1"),
        ({"seed": -1}, "seed must be 0 to"),
        ({"timing": "fast"}, "choose from default, device"),
        ({"max_cycles": 0}, "cycle limit must be 1 to"),
        ({"params": {"size": "0"}}, "size must be 1 to 1048576, not 0"),
        ({"params": {"size": "big"}}, "size must be an integer from 1 to 1048576"),
        ({"params": {"size": "9" * 5000}}, "size must be an integer"),
        ({"params": {"size": 1.5}}, "size must be an integer"),
        ({"params": {"mode": "firm"}}, "mode must be one of hard, soft"),
        ({"params": {"skew": "maybe"}}, "true or false"),
        ({"params": {"sise": "1"}}, "unknown parameter 'sise'; this program takes size, mode"),
        ({"pes": 8, "params": {"size": "1M"}}, "at most 4 MiB"),
    ],
)
def test_bad_input_is_refused_in_one_line(options, message):
    with pytest.raises(UsageError, match=message) as refusal:
        main.settings(**options)
    assert "\n" not in str(refusal.value)


def test_a_parameter_without_a_default_must_be_given():
    with pytest.raises(UsageError, match="-p n=VALUE"):
        program()(lambda n: None).settings()


def test_a_ratio_that_no_chip_has_is_refused():
    with pytest.raises(UsageError, match="ratio"):
        kernel(ratio=(2, 1))(lambda: None)


@pytest.mark.parametrize("mark", [kernel(), program()])
def test_a_function_whose_call_would_do_nothing_is_refused(mark):
    async def body():
        pass

    with pytest.raises(UsageError, match="plain function"):
        mark(body)


def test_chip_names():
    assert all(find_chip(f"ascend{chip.name.lower()}") is chip for chip in CHIPS)
    assert (find_chip("950").cubes, find_chip("910b4").vectors) == (36, 40)


@pytest.mark.parametrize("profile", PROFILES)
def test_a_profile_has_the_links_of_the_runs_chip(profile):
    def links(chip):
        timing = program()(lambda: None).settings(chip=chip, timing=profile).timing
        return timing.link_rate, timing.switch_rate, timing.rtl_steps

    assert (links("910B3"), links("950")) == ((28, 196, 2), (52, 416, 4))
    assert links("910_9382")[1:] == (170, 2)


@pytest.mark.parametrize("chip", CHIPS, ids=lambda chip: chip.name)
def test_the_default_profile_has_the_rates_of_the_device(chip):
    default, device = (find_timing(name, chip) for name in PROFILES)
    rates = [key for key in TIMING_KEYS if key.endswith(("_rate", "_bytes"))]
    assert all(getattr(default, key) == getattr(device, key) for key in [*rates, "copy_gap"])


def test_a_key_of_all_copies_holds_for_the_special_cases_that_are_not_set():
    given = {"l1_in_bytes": 5, "copy_in_bytes": 7}
    timing = program()(lambda: None).settings(timing=given).timing
    assert (timing.l1_in_bytes, timing.in_core_bytes) == (5, 7)
