"""Missions, CKEs, loops and the host's commands."""

import random
from itertools import pairwise

import cocotb

from ascend_cosim.bench import cover
from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import LOOP_PARAM, PARALLEL_PARAM, Opcode, encode
from ascend_hdl.formats.ccu import MissionStatus as Code
from ascend_hdl.formats.ccu_ports import Action, Actor, ContextState, Flow
from ascend_hdl.formats.transfer import RegisterFile

from .harness import PinBench, fields, signal, wait
from .steps import double, start_group

WORD = (1 << 64) - 1


@cocotb.test()
async def a_mission_issues_dependent_loads_every_four_cycles(dut):
    bench = await PinBench.start(dut)
    value, start = random.getrandbits(64), bench.config.instructions - 24
    bench.set_registers({5: value})
    bench.launch(1, start, *[double(5)] * 24)
    assert await bench.endings() == [(1, Code.OK, 1, bench.config.instructions)]
    assert {b.cycle - a.cycle for a, b in pairwise(bench.take(ports.ISSUE))} == {4}
    assert await bench.read(ports.read_xn(5)) == [value << 24 & WORD]


@cocotb.test()
async def missions_have_their_own_arguments_and_together_issue_every_cycle(dut):
    bench = await PinBench.start(dut)
    missions = range(bench.config.missions)
    args = [[random.getrandbits(64) for _ in range(13)] for _ in missions]
    steps = 36
    for mission in missions:
        gate = encode(Opcode.SetCKE, waitCKEId=1, waitCKEMask=1)
        load = encode(Opcode.LoadSqeArgsToXn, xnId=mission, sqeArgsId=12 - mission % 13)
        bench.launch(
            mission, 64 * mission, gate, load, *[double(mission)] * steps, args=args[mission]
        )
    await bench.settle()
    bench.send(ports.write_cke(1, 1))
    assert sorted(await bench.endings()) == [(m, 0, m, 64 * m + steps + 2) for m in missions]
    issues = bench.take(ports.ISSUE)
    first_end = min(issue.cycle for issue in issues if issue.pc % 64 == steps + 1)
    cycles = [issue.cycle for issue in issues[2 * len(missions) :] if issue.cycle <= first_end]
    assert len(cycles) > 100 and cycles == list(range(cycles[0], cycles[0] + len(cycles)))
    values = await bench.read(*map(ports.read_xn, missions))
    assert values == [args[m][12 - m % 13] << steps & WORD for m in missions]
    cover("every mission at once")


@cocotb.test()
async def waiters_on_one_cke_park_until_their_own_bits_are_set(dut):
    bench = await PinBench.start(dut)
    cke, masks = bench.config.ckes - 1, (0x8001, 0x0006, 0x7FF8)
    for mission, mask in enumerate(masks):
        bench.launch(mission, 10 * mission, wait(cke, mask))
    assert await bench.endings() == []
    bench.write_from_peer(cke=cke, mask=0x8002)
    assert await bench.endings() == []
    seen = {
        n: fields(c, "mission pc state cke mask value") for n, c in (await bench.contexts()).items()
    }
    assert seen == {m: (m, 10 * m, ContextState.WAITING, cke, masks[m], 0x8002) for m in range(3)}
    for mission, mask, left in ((1, 0x0004, 0x8000), (2, 0x7FFA, 0x8002), (0, 0x0001, 0x0002)):
        bench.write_from_peer(cke=cke, mask=mask)
        assert await bench.endings() == [(mission, Code.OK, mission, 10 * mission + 1)]
        assert await bench.read(ports.read_cke(cke)) == [left]
    cover("several waiters on one CKE")


@cocotb.test()
async def a_lone_waiter_is_woken_once_and_a_double_set_shows(dut):
    bench = await PinBench.start(dut)
    bench.launch(2, 7, wait(3, 0xFFFF), signal(3, 0x18), signal(3, 0x10))
    await bench.settle()
    for bit in range(16):
        bench.write_from_peer(source=bench.peer, id=255 - 17 * bit, cke=3, mask=1 << bit)
    await bench.settle()
    waits = bench.rows(ports.WAIT, "context mission pc cke mask value passed consumed")
    assert waits == [(2, 2, 7, 3, 0xFFFF, 0, 0, 0), (2, 2, 7, 3, 0xFFFF, 0xFFFF, 1, 1)]
    *arrivals, first, second = bench.take(ports.CKE)
    assert [fields(r, "actor source id set before") for r in arrivals] == [
        (Actor.PEER, bench.peer, 255 - 17 * bit, 1 << bit, (1 << bit) - 1) for bit in range(16)
    ]
    names = "actor context mission pc cke set before"
    assert fields(first, names) == (Actor.CONTEXT, 2, 2, 8, 3, 0x18, 0)
    assert fields(second, names) == (Actor.CONTEXT, 2, 2, 9, 3, 0x10, 0x18)
    cover("double set")


@cocotb.test()
async def one_set_releases_one_of_two_waiters_on_a_bit(dut):
    bench = await PinBench.start(dut)
    bench.launch(0, 0, wait(2, 4))
    bench.send(ports.launch(1, 0, 1))
    ended = []
    for _ in range(2):
        await bench.settle()
        bench.write_from_peer(cke=2, mask=4)
        ((mission, *_),) = await bench.endings()
        ended.append(mission)
    assert sorted(ended) == [0, 1]


@cocotb.test()
async def back_to_back_steps_lose_no_bit_of_a_cke(dut):
    bench = await PinBench.start(dut)
    gate = encode(Opcode.SetCKE, waitCKEId=0, waitCKEMask=1)
    targets = [[random.choice((1, 2, bench.config.ckes - 2)) for _ in range(4)] for _ in range(4)]
    for mission, ckes in enumerate(targets):
        sets = [signal(cke, 1 << 4 * mission + n) for n, cke in enumerate(ckes)]
        bench.launch(mission, 8 * mission, gate, *sets)
    await bench.settle()
    bench.send(ports.write_cke(0, 1))
    await bench.settle()
    flat = [cke for ckes in targets for cke in ckes]
    assert await bench.read(*map(ports.read_cke, flat)) == [
        sum(1 << bit for bit, each in enumerate(flat) if each == cke) for cke in flat
    ]


@cocotb.test()
async def clearing_the_ckes_is_one_step_and_keeps_the_waiters(dut):
    bench = await PinBench.start(dut)
    ckes = random.sample(range(bench.config.ckes), 12)
    bench.send(*(ports.write_cke(cke, 0xFFFE) for cke in ckes))
    bench.launch(0, 0, wait(ckes[0], 3))
    await bench.settle()
    bench.send(ports.clear_ckes(), ports.write_cke(ckes[1], 5))
    await bench.settle(limit=40)
    assert await bench.read(*map(ports.read_cke, ckes)) == [0, 5] + [0] * 10
    bench.send(ports.write_cke(ckes[0], 3))
    assert await bench.endings() == [(0, Code.OK, 0, 1)]
    last = bench.take(ports.CKE)[-1]
    assert fields(last, "actor cke set cleared before") == (Actor.HOST, ckes[0], 3, 0xFFFC, 0)


@cocotb.test()
async def the_host_and_peers_reach_registers_and_nothing_out_of_range(dut):
    bench = await PinBench.start(dut)
    config = bench.config
    files = (
        (config.xns, ports.write_xn, ports.read_xn, Action.READ_XN, RegisterFile.XN),
        (config.gsas, ports.write_gsa, ports.read_gsa, Action.READ_GSA, RegisterFile.GSA),
    )
    for count, write, read, action, file in files:
        value = random.getrandbits(64)
        aliases = [1 << bit | 1 for bit in range(16) if 1 << bit >= count]
        bench.send(write(1, value), *(write(index, 7) for index in aliases))
        bench.write_from_peer(file=file, index=count - 1, value=value ^ WORD)
        bench.write_from_peer(file=file, index=aliases[0], value=9, cke=config.ckes, mask=1)
        await bench.settle()
        indices = [1, count - 1, 2, count, *aliases]
        bench.send(*map(read, indices))
        await bench.settle()
        values = [value, value ^ WORD] + [0] * (2 + len(aliases))
        expected = [(action, *pair) for pair in zip(indices, values, strict=True)]
        assert bench.rows(ports.VALUE, "action index value") == expected
    bench.send(ports.write_cke(1, 6), ports.write_cke(config.ckes + 1, 1))
    assert await bench.read(*map(ports.read_cke, (0, 1, config.ckes + 1))) == [0, 6, 0]

    bench.launch(0, 0, wait(0, 1))
    bench.load(config.instructions, signal(0, 1))
    bench.send(ports.kill(16), ports.kill(1), *map(ports.read_context, (0, 1, 512)))
    assert await bench.endings() == []
    states = [state for (state,) in bench.rows(ports.CONTEXT, "state")]
    assert states == [ContextState.WAITING, ContextState.IDLE, ContextState.IDLE]
    bench.send(ports.COMMAND.codec.pack(action=Action.LAUNCH, index=17), ports.kill(0))
    assert [status for _, status, *_ in await bench.endings()] == [Code.MISSION_BUSY, Code.KILLED]


@cocotb.test()
async def a_refused_sqe_leaves_the_running_mission_alone(dut):
    bench = await PinBench.start(dut)
    key, load = random.getrandbits(32), encode(Opcode.LoadSqeArgsToXn, xnId=4)
    bench.load(20, wait(0, 1), load)
    bench.send(ports.set_key(key), *(ports.launch(3, 20, 2, key=key ^ 1 << b) for b in range(32)))
    bench.send(ports.launch(3, 20, 2, [11], key), ports.launch(3, 21, 1, [22], key))
    refusals = [(3, Code.KEY_MISMATCH, 3, 20)] * 32 + [(3, Code.MISSION_BUSY, 3, 21)]
    assert await bench.endings() == refusals
    bench.send(ports.write_cke(0, 1))
    assert await bench.endings() == [(3, Code.OK, 3, 22)]
    assert await bench.read(ports.read_xn(4)) == [11]


@cocotb.test()
async def every_copy_of_a_loop_is_live_at_once(dut):
    bench = await PinBench.start(dut)
    config, mission = bench.config, bench.config.missions - 1
    copies = min(128, config.loop_engines)
    engine, at = config.loop_engines - copies, random.randrange(config.instructions - 8)
    contexts = range(config.missions + engine, config.contexts)
    start_group(bench, mission, at, wait(5, 1), engine=engine, iterations=2, copies=copies)
    await bench.settle()
    bench.send(ports.write_cke(6, 0x101))  # Copy 1 goes on to its second iteration.
    assert await bench.endings() == []
    live = await bench.contexts()
    assert fields(live.pop(mission), "state pc cke mask") == (ContextState.JOINING, at, 0, 0)
    assert {n: fields(c, "mission pc copy iteration cke value") for n, c in live.items()} == {
        context: (mission, at + 2, copy, copy == 1, 5 + copy, 0x100 * (copy == 1))
        for copy, context in enumerate(contexts)
    }
    bench.send(ports.write_cke(6, 1), ports.kill(mission))
    assert await bench.endings() == [(mission, Code.KILLED, mission, at)]
    flow = bench.rows(ports.FLOW, "event context mission pc copy")
    assert flow[: copies + 1] == [
        (Flow.LAUNCH, mission, mission, at, 0),
        *((Flow.FORK, context, mission, at + 1, copy) for copy, context in enumerate(contexts)),
    ]
    assert sorted(row for row in flow if row[0] == Flow.EXIT) == [
        (Flow.EXIT, context, mission, at + 2, copy) for copy, context in enumerate(contexts)
    ]
    assert flow[-1][0] == Flow.END and await bench.contexts() == {}
    cover("128 copies", copies == 128)


@cocotb.test()
async def a_fault_stops_only_its_own_mission_and_frees_its_engines(dut):
    bench = await PinBench.start(dut)
    start_group(bench, 0, 100, wait(8, 1), engine=3, copies=2)
    await bench.settle()
    start_group(bench, 1, 200, wait(16, 1), engine=1, copies=3)  # The third copy clashes.
    assert await bench.endings() == [(1, Code.LOOP_ENGINE_BUSY, 1, 201)]
    faults = [
        fields(r, "mission context pc status")
        for r in bench.take(ports.FLOW)
        if r.event == Flow.FAULT
    ]
    assert faults == [(1, 1, 201, Code.LOOP_ENGINE_BUSY)]
    assert set(await bench.contexts()) == {0, bench.config.missions + 3, bench.config.missions + 4}
    bench.send(ports.write_cke(8, 1), ports.write_cke(9, 1))
    assert await bench.endings() == [(0, Code.OK, 0, 101)]
    assert bench.rows(ports.FLOW, "event pc")[-2:] == [(Flow.JOIN, 100), (Flow.END, 101)]
    start_group(bench, 1, 200, signal(16, 1), engine=1, copies=3, iterations=3, cke_step=15)
    assert await bench.endings() == [(1, Code.OK, 1, 201)]
    assert await bench.read(*map(ports.read_cke, (16, 31, 46))) == [1, 1, 1]
    start_group(bench, 1, 200, signal(16, 1), copies=2, cke_step=1024 - 16)
    assert await bench.endings() == [(1, Code.BAD_ID, bench.config.missions + 1, 202)]
    cover("engine held by another mission")


@cocotb.test()
async def a_group_may_have_no_loops_or_no_repeated_ones(dut):
    bench = await PinBench.start(dut)
    bench.load(0, signal(0, 1), encode(Opcode.Loop, xnId=0))
    group = encode(Opcode.LoopGroup, startLoopInstrId=1, xnId=1, xmId=2)
    for total, repeat_from in ((0, 0), (1, 1), (1, 64)):
        parallel = PARALLEL_PARAM.pack(totalLoopNum=total, repeatLoopIndex=repeat_from, repeatNum=3)
        bench.set_registers({0: LOOP_PARAM.pack(iterNum=1), 1: parallel})
        bench.launch(0, 2, group)
        assert await bench.endings() == [(0, Code.OK, 0, 3)]
        assert len(bench.take(ports.CKE)) == total


@cocotb.test()
async def nothing_starves_in_a_full_pipeline(dut):
    """Endless loads and a flood from a peer hold up neither each other, nor a loop, nor a kill."""
    bench = await PinBench.start(dut)
    spinners = range(1, 4)
    bench.set_registers({20: 0})
    bench.load(0, *[double(21)] * 60, encode(Opcode.Jump, dstInstrXnId=20, expectData=WORD))
    bench.send(*(ports.launch(mission, 0, 99) for mission in spinners))
    start_group(bench, 0, 100, double(22), iterations=8191, copies=6)
    await bench.clock.until(lambda: len(bench.records[ports.FLOW]) == 10, 600, "the forks")
    for _ in range(300):
        bench.write_from_peer(cke=1, mask=1)
    bench.take(ports.ISSUE)
    await bench.clock.cycles(100)
    assert len({issue.context for issue in bench.take(ports.ISSUE)}) == 9
    assert len(bench.take(ports.CKE)) >= 15
    assert not bench.records[ports.ENDED]
    bench.send(*map(ports.kill, range(4)))
    await bench.clock.until(lambda: len(bench.records[ports.ENDED]) == 4, 150, "the kills")
    assert {status for (status,) in bench.rows(ports.ENDED, "status")} == {Code.KILLED}
    cover("full pipeline")


@cocotb.test()
async def a_flood_from_a_peer_lets_commands_through_however_many_missions_spin(dut):
    bench = await PinBench.start(dut)
    bench.set_registers({20: 0, 21: 77})
    bench.load(0, *[double(22)] * 100, encode(Opcode.Jump, dstInstrXnId=20, expectData=WORD))
    for mission in range(bench.config.missions):
        bench.send(ports.launch(mission, 0, 101))
        await bench.commands[0].drained(limit=1000)
        for _ in range(30):
            bench.write_from_peer(cke=1, mask=1)
        await bench.clock.cycles(12)
        bench.send(ports.read_xn(21))
        await bench.clock.until(lambda: bench.records[ports.VALUE], 40, "the value")
        assert bench.rows(ports.VALUE, "value") == [(77,)] and bench.peer_writes.pending
        await bench.peer_writes.drained(limit=300)


@cocotb.test()
async def peers_get_one_cycle_in_four_even_while_contexts_are_read(dut):
    bench = await PinBench.start(dut)
    start_group(bench, 0, 100, double(22), iterations=8191, copies=6)
    bench.load(0, *[double(21)] * 99)
    bench.send(*(ports.launch(mission, 0, 99) for mission in range(1, 4)))
    await bench.clock.until(lambda: len(bench.records[ports.FLOW]) == 10, 600, "the forks")
    for number in range(60):
        bench.write_from_peer(id=number, cke=1, mask=1)
    bench.send(*(ports.read_context(number % 4) for number in range(16)))
    await bench.clock.until(lambda: len(bench.records[ports.CKE]) == 60, 400, "the writes")
    assert len(bench.records[ports.CONTEXT]) > 8
    assert [record.id for record in bench.records[ports.CKE]] == list(range(60))
    # A write is accepted in one cycle, and gets its gap within the next four.
    assert max(b.cycle - a.cycle for a, b in pairwise(bench.take(ports.CKE))) == 5
