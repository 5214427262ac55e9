"""The random programs on the whole system, with the real transport, switch and memory."""

import json
import os
from pathlib import Path

import cocotb
import numpy as np

from ascend_cosim.bench.ccu import Launcher, random_case
from ascend_cosim.bench.ccu.faults import FAULTS
from ascend_cosim.sim import HardwareSettings, drive
from ascend_hdl.config import ASCEND_950
from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import TOKEN
from ascend_hdl.formats.port import PortKind
from ascend_hdl.formats.transfer import Space
from ascend_hdl.formats.transport import REGION


def run_case(hardware, case):
    """Returns the cycles taken."""
    mapped = []
    for pe, rank in enumerate(case.ranks):
        for index, region in enumerate(rank.regions):
            token = TOKEN.unpack(region.token)
            entry = REGION.codec.pack(
                index=index,
                valid=1,
                space=Space.XN if region.is_xn_window else Space.MEMORY,
                base=region.base,
                limit=region.base + region.size,
                token_value=token.tokenValue,
                token_id=token.tokenId,
            )
            hardware.send(pe, REGION, entry)
            if region.data:
                memory = hardware.map(pe, region.base, region.size)
                memory[:] = np.frombuffer(region.data, np.uint8)
                mapped.append((region, memory))
    for port in ports.PORTS:
        if port.kind is PortKind.TRACE:
            hardware.subscribe(port)

    launcher = Launcher(case, lambda pe, payload: hardware.send(pe, ports.COMMAND, payload))
    while not hardware.idle or launcher.proceed():
        assert hardware.now < 200_000, "the case does not end"
        for record in hardware.advance(hardware.now + 10_000):
            launcher.record(record.pe, record.port, record.payload)
    for region, memory in mapped:
        region.data[:] = memory.tobytes()
    launcher.check()
    return hardware.now


@cocotb.test()
async def random_programs_match_the_interpreter_on_the_system(dut):
    settings = json.loads(os.environ["CCU_SYSTEM"])
    pes, cases, shape = settings["pes"], settings["cases"], settings["shape"]
    cycles = []
    for seed in range(cases):
        faults = range(seed % 4, len(FAULTS), 4)
        case = random_case(ASCEND_950.ccu, seed, ranks=pes, faults=faults, **shape)
        cocotb.log.info("seed %d", seed)
        hardware = HardwareSettings(pes=pes, seed=seed)
        cycles.append(await drive(dut, hardware, lambda system, c=case: run_case(system, c)))
    Path("cycles.json").write_text(json.dumps(cycles))
