# amaranth: UnusedElaboratable=no
from dataclasses import replace

import pytest

from ascend_cosim.bench import configured, run_bench
from ascend_hdl.config.transport import SMALL, TransportConfig
from ascend_hdl.lib.pinned import Pinned
from ascend_hdl.transport import Crossbar, Transport

from .network import BEHAVIOUR, Network, bench_settings

FULL = TransportConfig()
CORNERS = {  # The configuration, how many dies have a CCU, and how many random transfers.
    "small-without-window": (SMALL, 0, 400),
    "full": (FULL, 2, 120),
    "one-beat-packets": (
        replace(SMALL, packet_bytes=32, buffer_beats=4, flows=2),
        1,
        400,
    ),
    "page-packets": (replace(SMALL, packet_bytes=4096, tags=256, regions=63), 2, 40),
}


def run(benches, config, *, pes=2, dies=2, transfers=80, **options):
    config = configured(config)
    run_bench(
        Network(config, pes, dies),
        ",".join(f"tests.blocks.transport.bench_{name}" for name in benches),
        env=bench_settings(config, pes=pes, dies=dies, transfers=transfers),
        **options,
    )


def test_small_configuration():
    run([*BEHAVIOUR, "walks"], SMALL)


def test_full_configuration():
    run(["traffic", "rates"], FULL, transfers=20, test_filter="stall=0.4|bench_rates")


@pytest.mark.long
@pytest.mark.parametrize("corner", CORNERS)
def test_three_pes_at_length(corner):
    config, dies, transfers = CORNERS[corner]
    run(BEHAVIOUR, config, pes=3, dies=dies, transfers=transfers, seed=2)


def test_against_cocotbext_axi():
    transport = Transport(SMALL, clients=1, dies=0)
    run_bench(Pinned(transport), "tests.blocks.transport.bench_cocotbext_axi")


@pytest.mark.parametrize(
    "ports", [11, *(pytest.param(ports, marks=pytest.mark.long) for ports in (2, 64))]
)
def test_crossbar(ports):
    config = configured(replace(SMALL, link_credits=4))
    settings = {"PORTS": ports, "CREDITS": config.link_credits, "BEAT": config.data_bytes}
    run_bench(
        Crossbar(config, ports),
        "tests.blocks.transport.bench_crossbar",
        env={name: str(value) for name, value in settings.items()},
    )


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("link_credits", lambda: TransportConfig(link_credits=1)),
        ("tags", lambda: TransportConfig(tags=48)),
        ("links", lambda: TransportConfig(links=3)),
        ("buffer_beats", lambda: TransportConfig(buffer_beats=2)),
        ("queue_depth", lambda: TransportConfig(queue_depth=2)),
        ("clients", lambda: Transport(SMALL, clients=8, dies=0)),
        ("dies", lambda: Transport(SMALL, clients=1, dies=3)),
        ("ports", lambda: Crossbar(SMALL, 65)),
    ],
)
def test_a_bad_parameter_is_named(name, build):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        build()
