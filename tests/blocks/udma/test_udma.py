# amaranth: UnusedElaboratable=no
import pytest

from ascend_cosim.bench import configured, run_bench
from ascend_hdl.config.udma import SMALL, UdmaConfig
from ascend_hdl.lib.pinned import Pinned
from ascend_hdl.udma import Udma
from tests.blocks.udma.steps import environment

CONFIGS = {"small": SMALL, "full": UdmaConfig()}


def run(bench, config, *, wqes=100, **options):
    chosen = configured(CONFIGS[config])
    env = environment(chosen, wqes)
    engine = Udma(chosen, data_bytes=64)
    run_bench(engine, ",".join(f"tests.blocks.udma.bench_{n}" for n in bench), env=env, **options)


def test_small_configuration():
    run(["rules", "setup", "walks", "random"], "small")


def test_full_configuration():
    run(["figures", "rules", "setup", "random"], "full")


def test_memory_ports_against_a_second_axi_model():
    run_bench(Pinned(Udma(SMALL, data_bytes=64)), "tests.blocks.udma.bench_axi")


@pytest.mark.long
@pytest.mark.parametrize("seed", range(2, 5))
@pytest.mark.parametrize("config", CONFIGS)
def test_long_random_traffic(config, seed):
    run(["random"], config, wqes=1500, seed=seed, sim="verilator")


def test_other_memory_widths_are_refused():
    with pytest.raises(ValueError, match="data_bytes must be 64 for UDMA, not 32"):
        Udma(SMALL, data_bytes=32)


@pytest.mark.parametrize(
    "fields", [{"queues": 3}, {"slots": 512}, {"slots_per_queue": 257}, {"prefetch_blocks": 1}]
)
def test_a_bad_parameter_is_named(fields):
    with pytest.raises(ValueError, match=f"^{next(iter(fields))} must be"):
        UdmaConfig(**fields)
