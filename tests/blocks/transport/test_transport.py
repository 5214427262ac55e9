import json
from dataclasses import asdict

import pytest

from ascend_cosim.bench import run_bench
from ascend_hdl.config.transport import SMALL, TransportConfig

from .network import Network

FULL = TransportConfig()


def run(benches, config, *, pes=2, window=True, transfers=80, **options):
    settings = json.dumps({"config": asdict(config), "pes": pes, "window": window})
    run_bench(
        Network(config, pes, window),
        ",".join(f"tests.blocks.transport.bench_{name}" for name in benches),
        env={"NETWORK": settings, "TRANSFERS": str(transfers)},
        **options,
    )


def test_small():
    run(["traffic"], SMALL)
