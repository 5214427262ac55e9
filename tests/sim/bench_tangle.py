import json
import os
from pathlib import Path

import cocotb
from cocotb.triggers import Timer


@cocotb.test()
async def every_cycle_is_as_recorded(dut):
    for cycle, (inputs, outputs) in enumerate(json.loads(Path(os.environ["CYCLES"]).read_text())):
        dut.clk.value = 0
        for name, value in inputs.items():
            dut[name].value = value
        await Timer(1, "ns")
        for name, value in outputs.items():
            assert int(dut[name].value) == value, f"{name} in cycle {cycle}"
        dut.clk.value = 1
        await Timer(1, "ns")
