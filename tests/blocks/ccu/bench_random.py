"""Random programs on the RTL and on the interpreter."""

import random

import cocotb

from ascend_cosim.bench import cover
from ascend_cosim.bench.ccu import random_case
from ascend_cosim.bench.ccu.faults import FAULTS, faults_of
from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import MissionStatus, Opcode

from .harness import CaseBench

MOST_CASES = 12


def new_case(bench, **shape):
    seed = random.getrandbits(32)
    cocotb.log.info("random_case with seed %d and %s", seed, shape)
    missions = bench.settings.get("missions", 2)
    return random_case(bench.config, seed, ranks=len(bench.prefixes), missions=missions, **shape)


@cocotb.test()
async def random_programs_match_the_interpreter(dut):
    """Cases go on until every opcode and every status has been seen."""
    bench = await CaseBench.start(dut, stall=0.25)
    shares = 4 // len(bench.prefixes)  # Of the faults, which must fit in the instruction store.
    for index in range(MOST_CASES):
        faults = range(index, len(FAULTS), shares) if index < shares else ()
        await bench.run(new_case(bench, moves=10, faults=faults))
        await bench.clock.reset()
        opcodes = {Opcode(record.opcode) for record in bench.records[ports.ISSUE]}
        if index + 1 >= shares and opcodes == set(Opcode):
            break
    statuses = {MissionStatus(record.status) for record in bench.records[ports.ENDED]}
    assert opcodes == set(Opcode) and statuses == set(MissionStatus)
    assert bench.transport.overtakes > 10
    cover("completions out of order")
    for reached in (*opcodes, *statuses):
        cover(reached.name)


@cocotb.test()
async def reset_in_mid_traffic_leaves_nothing_behind(dut):
    bench = await CaseBench.start(dut, delay=4)
    bench.begin(new_case(bench, moves=4, faults=faults_of(MissionStatus.KILLED)[::-1]))

    def loops_are_parked_and_data_moves():
        parked = [r for r in bench.records[ports.WAIT] if r.context >= bench.config.missions]
        return parked and not bench.transport.idle

    await bench.clock.until(loops_are_parked_and_data_moves, 5000)
    await bench.clock.reset()
    cover("reset in mid-traffic")
    await bench.run(new_case(bench, phases=1, moves=3, faults=faults_of(MissionStatus.KILLED)))
