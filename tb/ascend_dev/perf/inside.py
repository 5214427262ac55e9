"""The cocotb test that takes one measurement, and leaves its figures in a file."""

import gc
import json
import os
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import cocotb

from ascend_models.run import OBJECTS_BETWEEN_COLLECTIONS

__all__: list[str] = []


@cocotb.test()
async def measure(dut: Any) -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)  # As in the process of any run.
    figures = await resolve_name(os.environ["ASCEND_COSIM_MEASURE"])(dut)
    Path(os.environ["ASCEND_COSIM_FIGURES"]).write_text(json.dumps(figures))
