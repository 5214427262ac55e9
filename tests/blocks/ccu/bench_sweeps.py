"""Each test tries every one of some resource, since a fault in a table may touch only one row."""

import random
from itertools import pairwise, product

import cocotb

from ascend_cosim.bench import StreamSink, StreamSource
from ascend_cosim.bench.ccu.transport import request_codec
from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import MAX_FOLD_INPUTS, Opcode, ReduceOpCode, encode
from ascend_hdl.formats.ccu import MissionStatus as Code
from ascend_hdl.formats.ccu_ports import ContextState
from ascend_hdl.formats.transfer import ReduceOp, Space
from ascend_hdl.lib.interfaces import WindowReadPort, WindowWritePort

from .harness import PinBench, fields, wait
from .steps import LENGTH_XN, TOKEN_XN, double, load, put, start_group, started, states, status_of


@cocotb.test()
async def every_channel_keeps_its_own_peer(dut):
    bench = await started(dut)
    bench.completes_at_once = {"remote"}
    channels = random.sample(range(bench.config.channels), bench.config.channels)
    for spare, *others in (channels, channels[::-1]):
        peers = [random.randrange(64) for _ in others]
        bench.send(*map(ports.write_channel, others, peers), ports.write_channel(spare, None))
        bench.sent["remote"] = []
        assert await status_of(bench, *(put(bench, channelId=each) for each in others)) == Code.OK
        assert [transfer.peer for transfer in bench.sent["remote"]] == peers
        assert [each.flow % 16 for each in bench.sent["remote"]] == [peer % 16 for peer in peers]

    spare, *others = channels
    bench.send(*(ports.write_channel(each, None) for each in others))
    bench.send(ports.write_channel(spare, 1))
    for channel in others:
        assert await status_of(bench, put(bench, channelId=channel)) == Code.BAD_CHANNEL


@cocotb.test()
async def taking_one_channel_down_changes_no_other(dut):
    bench = await started(dut)
    bench.completes_at_once = {"remote"}
    first, *others = channels = random.sample(range(bench.config.channels), bench.config.channels)
    for is_up in (True, False):
        bench.send(*(ports.write_channel(each, 1 if is_up else None) for each in others))
        for _ in range(2):  # A fault that flips a bit shows after an odd number of writes.
            bench.send(ports.write_channel(first, None))
            for channel in channels:
                wanted = Code.OK if is_up and channel != first else Code.BAD_CHANNEL
                assert await status_of(bench, put(bench, channelId=channel)) == wanted, channel


@cocotb.test()
async def a_kill_reaches_every_stalled_context(dut):
    bench = await started(dut)
    config, copies = bench.config, min(bench.config.loop_engines, 6)
    for port, transfer in (("remote", put(bench)), ("local", load(bench))):
        bench.launch(0, 100, *[transfer] * config.operations)
        await bench.settle()
        for mission, engine in product((1, 2), (0, config.loop_engines - copies)):
            start_group(bench, mission, 40, transfer, engine=engine, copies=copies)
            await bench.settle()
            bench.send(ports.kill(mission))
            assert [row[:2] for row in await bench.endings()] == [(mission, Code.KILLED)]
        for each in bench.sent[port]:
            bench.complete(port, each)
        assert [row[:2] for row in await bench.endings()] == [(0, Code.OK)]


@cocotb.test()
async def every_mission_waits_stalls_and_ends(dut):
    bench = await started(dut)
    missions, room = range(bench.config.missions), bench.config.operations
    for port, transfer in (("remote", put(bench)), ("local", load(bench))):
        bench.completes_at_once = set()
        bench.launch(0, 100, *[transfer] * room, wait(1, 1), transfer)
        for mission in missions[1:]:
            bench.send(ports.launch(mission, 100 + room, 2))
        await bench.settle()
        assert await states(bench) == dict.fromkeys(missions, ContextState.WAITING)
        for _ in missions:
            bench.send(ports.write_cke(1, 1))
            await bench.settle()
        assert await states(bench) == dict.fromkeys(missions, ContextState.STALLED)
        bench.completes_at_once = {port}
        for each in bench.sent[port]:
            bench.complete(port, each)
        assert sorted(row[:2] for row in await bench.endings()) == [(m, Code.OK) for m in missions]
        assert await states(bench) == {}
        assert {each.flow // 16 for each in bench.sent[port]} == set(missions)


@cocotb.test()
async def missions_and_loops_stall_side_by_side(dut):
    bench = await started(dut)
    config = bench.config
    copies = min(config.loop_engines, 6)
    loops = range(config.missions, config.missions + copies)
    for owner in (0, 1):
        first, *others = (each for each in range(config.missions) if each != owner)
        bench.completes_at_once, bench.sent["remote"] = set(), []
        bench.launch(first, 100, *[put(bench)] * (config.operations + 1))
        await bench.settle()
        bench.send(*(ports.launch(mission, 100, 1) for mission in others))
        start_group(bench, owner, 40, put(bench), copies=copies)
        await bench.settle()
        seen = {n: fields(c, "state mission") for n, c in (await bench.contexts()).items()}
        assert seen == {
            owner: (ContextState.JOINING, owner),
            **{mission: (ContextState.STALLED, mission) for mission in (first, *others)},
            **dict.fromkeys(loops, (ContextState.STALLED, owner)),
        }
        bench.completes_at_once = {"remote"}
        for each in bench.sent["remote"]:
            bench.complete("remote", each)
        assert [status for _, status, *_ in await bench.endings()] == [Code.OK] * config.missions


@cocotb.test()
@cocotb.parametrize(descending=[False, True])
async def each_context_shows_its_own_state(dut, descending):
    """They go from waiting to stalled one at a time, so each pair differs in both ways."""
    bench = await started(dut)
    config = bench.config
    copies, waiters = min(config.loop_engines, 6), range(2, min(config.missions, 4))
    bench.launch(0, 100, *[put(bench)] * config.operations)
    start_group(bench, 1, 40, wait(8, 1), put(bench), copies=copies)
    gates = {config.missions + copy: 8 + copy for copy in range(copies)}
    for mission in waiters:
        bench.launch(mission, 10 * mission, wait(mission, 1), put(bench))
        gates[mission] = mission
    await bench.settle()
    wanted = dict.fromkeys(gates, ContextState.WAITING)
    wanted |= {0: ContextState.DRAINING, 1: ContextState.JOINING}
    for context in sorted(gates, reverse=descending):
        bench.send(ports.write_cke(gates[context], 1))
        await bench.settle()
        wanted[context] = ContextState.STALLED
        assert await states(bench) == wanted


@cocotb.test()
async def an_idle_or_absent_context_reads_as_zero(dut):
    """An absent one's reply has the highest number, which no configuration gives a context."""
    bench = await PinBench.start(dut)
    config = bench.config
    start_group(bench, 1, 40, double(20), iterations=3, copies=2)  # This leaves stale records.
    await bench.settle()
    idle = range(config.missions + 2)
    absent = [config.contexts, *(1 << bit for bit in range(16) if 1 << bit > config.contexts)]
    bench.send(*map(ports.read_context, (*idle, *absent)))
    await bench.settle()
    numbers = [*idle, *[(1 << ports.CONTEXT_BITS) - 1] * len(absent)]
    assert bench.rows(ports.CONTEXT, "context state mission pc iteration copy cke mask value") == [
        (number, ContextState.IDLE, 0, 0, 0, 0, 0, 0, 0) for number in numbers
    ]


@cocotb.test()
async def a_dump_ends_straight_after_the_last_context(dut):
    bench = await PinBench.start(dut)
    start_group(bench, 0, 40, wait(8, 1), engine=bench.config.loop_engines - 2, copies=2)
    await bench.settle()
    bench.send(ports.dump_contexts())
    await bench.settle()
    (*_, previous, last), (end,) = bench.take(ports.CONTEXT), bench.take(ports.VALUE)
    assert last.context == bench.config.contexts - 1
    assert 0 < end.cycle - last.cycle <= last.cycle - previous.cycle


@cocotb.test()
async def every_mission_has_every_argument(dut):
    bench = await PinBench.start(dut)
    count = 13
    bench.load(0, *(encode(Opcode.LoadSqeArgsToXn, xnId=n, sqeArgsId=n) for n in range(count)))
    for mission in range(bench.config.missions):
        args = [random.getrandbits(64) for _ in range(count)]
        bench.send(ports.launch(mission, 0, count, args))
        await bench.settle()
        assert await bench.read(*map(ports.read_xn, range(count))) == args


@cocotb.test()
async def every_mission_can_hold_every_loop_engine(dut):
    bench = await started(dut)
    config = bench.config
    copies = min(config.loop_engines, 6)
    engine = random.randrange(config.loop_engines - copies + 1)
    engines = range(config.missions + engine, config.missions + engine + copies)
    for mission in range(config.missions):
        start_group(bench, mission, 40, wait(8, 1), engine=engine, copies=copies)
        await bench.settle()
        parked = dict.fromkeys(engines, ContextState.WAITING)
        assert await states(bench) == {mission: ContextState.JOINING} | parked
        rival = (mission + 1) % config.missions
        for each in range(copies):
            start_group(bench, rival, 60, wait(7, 1), engine=engine + each)
            assert [row[:2] for row in await bench.endings()] == [(rival, Code.LOOP_ENGINE_BUSY)]
        bench.send(*(ports.write_cke(8 + copy, 1) for copy in range(copies)))
        assert await bench.endings() == [(mission, Code.OK, mission, 41)]
        assert await states(bench) == {}


@cocotb.test()
async def a_group_frees_its_own_engines_and_no_other(dut):
    bench = await started(dut)
    count = min(bench.config.loop_engines, 8)
    for held in range(count):
        start_group(bench, 0, 40, wait(8, 1), engine=held)
        for copies in (1, 2):
            elsewhere = 0 if held >= 2 else held + 1
            start_group(bench, 1, 60, double(22), engine=elsewhere, copies=copies)
            assert [row[:2] for row in await bench.endings()] == [(1, Code.OK)]
            start_group(bench, 1, 60, double(22), engine=held)
            assert [row[:2] for row in await bench.endings()] == [(1, Code.LOOP_ENGINE_BUSY)]
        bench.send(ports.write_cke(8, 1))
        assert [row[:2] for row in await bench.endings()] == [(0, Code.OK)]


@cocotb.test()
async def a_fold_checks_each_buffer_that_it_uses_and_no_other(dut):
    bench = await started(dut)
    bench.set_registers({LENGTH_XN: 4})
    for count in range(2, MAX_FOLD_INPUTS + 1):
        for place in range(MAX_FOLD_INPUTS):
            buffers = [bench.config.buffers - 1] * MAX_FOLD_INPUTS
            buffers[place] = random.choice((bench.config.buffers, 1 << 15))
            fold = encode(Opcode.Max, msId=buffers, count=count, XnIdLength=LENGTH_XN)
            assert await status_of(bench, fold) == (Code.BAD_BUFFER if place < count else Code.OK)


@cocotb.test()
async def an_invalid_token_names_its_side_in_every_copy(dut):
    bench = await started(dut)
    bench.set_registers({0: 0})
    for opcode, token, channel, status in [
        (Opcode.TransLocMemToLocMS, "locXnId", bench.loopback, Code.LOCAL_TOKEN),
        (Opcode.TransLocMSToLocMem, "locXnId", bench.loopback, Code.LOCAL_TOKEN),
        (Opcode.TransRmtMemToLocMS, "rmtXnId", bench.channel, Code.REMOTE_ACCESS),
        (Opcode.TransLocMSToRmtMem, "rmtXnId", bench.channel, Code.REMOTE_ACCESS),
        (Opcode.TransRmtMemToLocMem, "rmtXnId", bench.channel, Code.REMOTE_ACCESS),
        (Opcode.TransLocMemToRmtMem, "rmtXnId", bench.channel, Code.REMOTE_ACCESS),
    ]:
        assert await status_of(bench, encode(opcode, channelId=channel, **{token: 0})) == status
    assert bench.sent == {"remote": [], "local": []}


@cocotb.test()
async def contexts_can_be_read_while_any_number_of_missions_spin(dut):
    bench = await PinBench.start(dut)
    steps, spinners = 60, range(min(bench.config.missions, 4))
    for count in range(1, len(spinners) + 1):
        for mission in spinners[:count]:
            bench.set_registers({mission: 1})
            bench.load(100 * mission, *[double(mission)] * steps)
        await bench.settle()
        bench.send(*(ports.launch(mission, 100 * mission, steps) for mission in spinners[:count]))
        for _ in range(40):
            bench.write_from_peer(cke=1, mask=1)
        asked = [random.randrange(count) for _ in range(8)]
        bench.send(*map(ports.read_context, asked))
        assert [status for _, status, *_ in await bench.endings()] == [Code.OK] * count
        assert bench.rows(ports.CONTEXT, "context") == [(each,) for each in asked]
        assert await bench.read(*map(ports.read_xn, range(count))) == [1 << steps] * count


@cocotb.test()
async def readers_of_the_xn_window_take_turns(dut):
    bench = await PinBench.start(dut)
    request, answered = request_codec(WindowReadPort(bench.data_bytes)), []
    for name in ("source_window", "serve_window"):
        StreamSink(bench.clock, f"{name}__response", on_item=lambda _, n=name: answered.append(n))
        StreamSource(bench.clock, f"{name}__request").send(*[request.pack(space=Space.XN)] * 8)
    await bench.clock.until(lambda: len(answered) == 16, 400)
    assert all(a != b for a, b in pairwise(answered))


@cocotb.test()
async def the_xn_window_serves_its_three_ports_in_order(dut):
    bench = await PinBench.start(dut)
    names, served = ("source_window", "serve_window", "sink_window"), []

    def note():
        for index, name in enumerate(names):
            if dut[f"{name}__request__valid"].value and dut[f"{name}__request__ready"].value:
                served.append(index)

    bench.clock.each_cycle(note)
    for name, port in zip(names, (WindowReadPort, WindowReadPort, WindowWritePort), strict=True):
        request = request_codec(port(bench.data_bytes)).pack(space=Space.XN)
        StreamSource(bench.clock, f"{name}__request").send(*[request] * 5)
    await bench.clock.until(lambda: len(served) == 15, 400)
    assert served == [0, 1, 2] * 5


@cocotb.test()
async def loops_count_every_iteration(dut):
    bench = await PinBench.start(dut)
    most = bench.settings.get("iterations", 520)
    counts = [most, most // 2 + 1, *random.sample(range(1, most), 2)]
    bench.set_registers({30: 1} | {20 + mission: 0 for mission in range(len(counts))})
    for mission, count in enumerate(counts):
        step = encode(Opcode.LoadXX, xdId=20 + mission, xmId=20 + mission, xnId=30)
        start_group(bench, mission, 10 * mission, step, engine=mission, iterations=count)
    await bench.settle(limit=200 + 10 * most)
    assert await bench.read(*(ports.read_xn(20 + n) for n in range(len(counts)))) == counts


@cocotb.test()
async def every_cke_keeps_its_own_bits(dut):
    bench = await PinBench.start(dut)
    ckes = range(bench.config.ckes)
    masks = {cke: random.randrange(1, 1 << 16) for cke in random.sample(ckes, len(ckes) // 2)}
    for descending in (False, True):  # The second time, the RAM holds what the clear made void.
        bench.send(ports.clear_ckes())
        await bench.settle()
        for cke, mask in sorted(masks.items(), reverse=descending):
            bench.write_from_peer(cke=cke, mask=mask)
        for cke in ckes:
            bench.write_from_peer(cke=cke, mask=1)
        await bench.settle()
        seen = bench.rows(ports.CKE, "before")[-len(ckes) :]
        assert seen == [(masks.get(cke, 0),) for cke in ckes]
        masks = {cke: random.randrange(1, 1 << 16) for cke in ckes if cke not in masks}


@cocotb.test()
async def no_parked_mission_is_woken_by_its_last_operation(dut):
    """That wakes only one which waits to drain or to join, as each has by the second round."""
    bench = await started(dut)
    for mission in [*range(bench.config.missions)] * 2:
        bench.launch(mission, 0, put(bench), wait(1, 1), put(bench))
        await bench.settle()
        bench.complete("remote", bench.sent["remote"].pop())
        await bench.settle()
        assert bench.rows(ports.WAIT, "context passed") == [(mission, 0)]
        bench.write_from_peer(cke=1, mask=1)
        assert await bench.endings() == []
        bench.complete("remote", bench.sent["remote"].pop())
        assert await bench.endings() == [(mission, Code.OK, mission, 3)]
        assert bench.rows(ports.WAIT, "context passed") == [(mission, 1)]


@cocotb.test()
async def no_mission_sleeps_through_a_kill_in_any_cycle(dut):
    bench = await started(dut)
    for mission, delay in product(range(bench.config.missions), range(16)):
        bench.launch(mission, 0, double(20), wait(1, 1))
        await bench.commands[0].drained(limit=40)
        await bench.clock.cycles(delay)
        bench.send(ports.kill(mission))
        assert [row[:2] for row in await bench.endings()] == [(mission, Code.KILLED)], delay


@cocotb.test()
async def every_reduction_reaches_the_transport_and_the_trace(dut):
    bench = await started(dut)
    bench.completes_at_once = {"remote"}
    ops = {ReduceOpCode.SUM: ReduceOp.ADD, ReduceOpCode.MAX: ReduceOp.MAX}
    ops |= {ReduceOpCode.MIN: ReduceOp.MIN}
    sides = {"locXnId": TOKEN_XN, "rmtXnId": TOKEN_XN, "channelId": bench.channel}
    opcodes = Opcode.TransLocMemToRmtMem, Opcode.TransRmtMemToLocMem
    for opcode, (code, op), enabled in product(opcodes, ops.items(), (0, 1)):
        transfer = encode(opcode, reduceEn=enabled, reduceOpCode=code, **sides)
        assert await status_of(bench, transfer) == Code.OK
        assert bench.sent["remote"].pop().reduce_op == (op if enabled else ReduceOp.NONE)
        assert bench.rows(ports.TRANSFER, "reduces") == [(enabled,)]
