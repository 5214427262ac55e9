import os
import random

import cocotb

from ascend_cosim.bench.ccu import random_case
from ascend_cosim.bench.ccu.faults import FAULTS
from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import MissionStatus, Opcode

from .harness import Bench

CASES = int(os.environ.get("CCU_CASES", "3"))
MISSIONS = int(os.environ.get("CCU_MISSIONS", "2"))


@cocotb.test()
async def random_programs_match_the_interpreter(dut):
    bench = await Bench.start(dut, stall=0.25)
    for index in range(CASES):
        seed, faults = random.getrandbits(32), range(index, len(FAULTS), CASES)
        dut._log.info("case with seed %d", seed)
        await bench.run(random_case(bench.config, seed, missions=MISSIONS, moves=9, faults=faults))
        await bench.reset()
    assert {record.opcode for record in bench.records[ports.ISSUE]} == set(Opcode)
    assert {record.status for record in bench.records[ports.ENDED]} == set(MissionStatus)
    assert bench.transport.overtakes > 10


@cocotb.test()
async def reset_in_mid_traffic_leaves_nothing_behind(dut):
    bench = await Bench.start(dut, delay=4)
    bench.begin(random_case(bench.config, random.getrandbits(32), moves=12, faults=[15, 26]))
    forks, transfers = bench.records[ports.FLOW], bench.records[ports.TRANSFER]
    await bench.clock.until(lambda: len(transfers) > 24 and forks and not bench.transport.idle)
    await bench.reset()
    await bench.run(random_case(bench.config, random.getrandbits(32), phases=1, faults=[52, 15]))
