import json
import os
from pathlib import Path

import cocotb
from cocotb.triggers import Timer


@cocotb.test()
async def replace_each_cycles_inputs_by_its_outputs(dut):
    record, outputs = Path(os.environ["CYCLES"]), []
    for inputs in json.loads(record.read_text()):
        dut.clk.value = 0
        for name, value in inputs.items():
            dut[name].value = value
        await Timer(1, "ns")
        outputs.append([int(dut[f"o{n}"].value) for n in range(int(os.environ["OUTPUTS"]))])
        dut.clk.value = 1
        await Timer(1, "ns")
    record.write_text(json.dumps(outputs))
