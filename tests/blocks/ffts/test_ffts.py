import pytest

from ascend_cosim.bench import configured, run_bench
from ascend_hdl.config import ASCEND_910B, ASCEND_950, FftsConfig
from ascend_hdl.config.ffts import SMALL
from ascend_hdl.ffts import Ffts
from ascend_hdl.formats import ffts
from ascend_hdl.formats.codec import Codec

CONFIGS = {"small": SMALL, "910B": ASCEND_910B.ffts, "950": ASCEND_950.ffts}


def bench(name, commands, **options):
    env = {"FFTS_CONFIG": name, "FFTS_COMMANDS": str(commands)}
    run_bench(Ffts(configured(CONFIGS[name])), "tests.blocks.ffts.bench_ffts", env=env, **options)


@pytest.mark.parametrize("name", CONFIGS)
def test_ffts(name):
    bench(name, 2500 if name == "small" else 600)


@pytest.mark.long
@pytest.mark.parametrize("name", CONFIGS)
def test_ffts_at_length_on_verilator(name):
    bench(name, 20_000, sim="verilator", seed=2)


@pytest.mark.parametrize(
    ("mode", "flag", "bits"), [(0, 14, 0x0E01), (0, 11, 0x0B01), (2, 12, 0x0C21), (1, 3, 0x0311)]
)
def test_message_is_the_vendors(mode, flag, bits):
    assert Codec(ffts.Message).pack(count=1, mode=mode, flag=flag) == bits


def test_core_numbers_are_dense():
    numbers = [*map(ffts.cube_core, range(36)), *map(ffts.vector_core, range(72))]
    assert sorted(numbers) == list(range(ffts.MAX_CORES))


def test_record_fields_unpack():
    assert ffts.cores_in(1 << 107 | 0b101) == [0, 2, 107]
    assert list(ffts.counts_in(0xF00_0000_0000_0010)) == [(1, 1), (14, 15)]


@pytest.mark.parametrize("blocks", [0, 37])
def test_block_count_is_checked(blocks):
    with pytest.raises(ValueError, match="blocks must be 1 to 36"):
        FftsConfig(blocks=blocks)
