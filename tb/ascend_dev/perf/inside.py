"""The cocotb test that takes one measurement, and leaves its figures in a file."""

import json
import os
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import cocotb

__all__: list[str] = []


@cocotb.test()
async def measure(dut: Any) -> None:
    figures = await resolve_name(os.environ["ASCEND_COSIM_MEASURE"])(dut)
    Path(os.environ["ASCEND_COSIM_FIGURES"]).write_text(json.dumps(figures))
