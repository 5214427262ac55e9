"""What the CCU asks of the transport, and what it lets the transport do."""

import random

import cocotb

from ascend_cosim.bench import StreamSink, StreamSource, cover
from ascend_cosim.bench.ccu.transport import request_codec
from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import (
    LOOP_PARAM,
    OFFSET_PARAM,
    PARALLEL_PARAM,
    TOKEN,
    BufferType,
    Opcode,
    encode,
)
from ascend_hdl.formats.ccu import MissionStatus as Code
from ascend_hdl.formats.ccu_ports import Actor, ContextState, Engine
from ascend_hdl.formats.transfer import Guard, Operation, RegisterFile, Space, Status
from ascend_hdl.lib.interfaces import WindowReadPort, WindowWritePort

from .harness import fields, wait
from .steps import LENGTH_XN, TOKEN_XN, load, put, started, status_of


def launch_group(bench, *body, copies, iterations, stride=0, **offsets):
    words = {
        0: LOOP_PARAM.pack(iterNum=iterations, gsaStride=stride),
        1: PARALLEL_PARAM.pack(totalLoopNum=1, repeatNum=copies - 1),
        2: OFFSET_PARAM.pack(**offsets),
    }
    bench.set_registers(words)
    bench.load(0, *body, encode(Opcode.Loop, endInstrId=len(body) - 1, xnId=0))
    bench.launch(1, 50, encode(Opcode.LoopGroup, startLoopInstrId=len(body), xnId=1, xmId=2))


@cocotb.test()
async def loops_offset_every_address_and_tokens_expand_the_offset(dut):
    bench = await started(dut)
    bench.completes_at_once = {"remote"}
    for expansions in ((0, 1), (2, 0), (1, 2), (0, 0)):
        stride, step = random.getrandbits(32), random.getrandbits(32)
        bases = [random.randrange((1 << 48) - (1 << 40)) for _ in expansions]
        keys = [(random.getrandbits(32), random.getrandbits(20)) for _ in expansions]
        length = random.randint(1, 1 << 28) if any(expansions) else 1 << 28
        tokens = [
            TOKEN.pack(tokenValue=value, tokenId=id, valid=1, expansion=expansion)
            for (value, id), expansion in zip(keys, expansions, strict=True)
        ]
        bench.set_registers({5: tokens[0], 6: tokens[1], 7: length}, dict(enumerate(bases)))
        write = encode(
            Opcode.TransLocMemToRmtMem,
            locGSAId=0,
            locXnId=5,
            rmtGSAId=1,
            rmtXnId=6,
            lengthXnId=7,
            lengthEn=1,
            channelId=bench.channel,
        )
        launch_group(bench, write, copies=4, iterations=4, stride=stride, gsaOffset=step)
        assert await bench.endings() == [(1, Code.OK, 1, 51)]
        sent, bench.sent["remote"] = bench.sent["remote"], []
        assert len(sent) == 16
        for transfer, trace in zip(sent, bench.take(ports.TRANSFER), strict=True):
            offset = (trace.context - bench.config.missions) * step + trace.iteration * stride
            addresses = tuple(b + (offset << e) for b, e in zip(bases, expansions, strict=True))
            assert fields(transfer, "local_address remote_address") == addresses
            assert fields(trace, "source_address destination_address") == addresses
            assert fields(transfer, "id peer length") == (trace.id, bench.peer, length)
            assert fields(trace, "peer length engine reduces") == (bench.peer, length, 0, 0)
            assert fields(transfer, "local_guard remote_guard") == (Guard.BOUNDS, Guard.TOKEN)
            assert fields(transfer, "remote_token_value remote_token_id") == keys[1]
        assert await bench.read(ports.read_gsa(0), ports.read_gsa(1)) == bases
    cover("token expansion")


@cocotb.test()
async def the_largest_transfers_reach_the_last_byte_of_everything(dut):
    bench = await started(dut)
    bench.completes_at_once = {"local"}
    top, first = (1 << 48) - 32768, bench.config.buffers - 8
    bench.set_registers({LENGTH_XN: 32768}, {0: top})
    bench.launch(0, 0, load(bench, locMSId=first, lengthXnId=LENGTH_XN, lengthEn=1))
    assert await bench.endings() == [(0, Code.OK, 0, 1)]
    names = "operation peer length local_space local_address remote_space remote_address"
    assert [fields(transfer, names) for transfer in bench.sent["local"]] == [
        (Operation.READ, bench.pe, 32768, Space.BUFFER, 4096 * first, Space.MEMORY, top)
    ]
    assert bench.rows(ports.TRANSFER, "opcode engine source_space destination_space") == [
        (Opcode.TransLocMemToLocMS, Engine.LOCAL, Space.MEMORY, Space.BUFFER)
    ]
    cover("32 KiB buffer transfer")
    for bit in range(48, 64):
        bench.set_registers(gsa={0: 1 << bit})
        bench.send(ports.launch(0, 0, 1))
        assert await bench.endings() == [(0, Code.BAD_ADDRESS, 0, 0)]
    bench.send(
        ports.write_gsa(0, 0), ports.write_channel(bench.loopback, None), ports.launch(0, 0, 1)
    )
    assert await bench.endings() == [(0, Code.BAD_CHANNEL, 0, 0)]


@cocotb.test()
async def a_fold_is_traced_with_its_buffers_and_widening(dut):
    bench = await started(dut)
    buffers = [bench.config.buffers - 1 - index for index in range(8)]
    bench.set_registers({LENGTH_XN: 7})
    common = {"msId": buffers, "XnIdLength": LENGTH_XN, "dataType": 6}
    folds = [(Opcode.Add, {}, 2), (Opcode.Add, {"castEn": 2}, 1), (Opcode.Min, {}, 0)] * 2
    bench.launch(
        0, 0, *(encode(op, count=8 - n, **common, **more) for n, (op, more, _) in enumerate(folds))
    )
    assert await bench.endings() == [(0, Code.OK, 0, 6)]
    names = "opcode count length widening " + " ".join(f"buffers_{n}" for n in range(8))
    assert bench.rows(ports.FOLD, names) == [
        (opcode, 8 - n, 7, widening, *buffers) for n, (opcode, _, widening) in enumerate(folds)
    ]
    for other in set(BufferType) - {BufferType.INT8}:
        await status_of(bench, encode(Opcode.Add, count=2, **common | {"dataType": other}))
        assert bench.rows(ports.FOLD, "widening") == [(0,)], other


@cocotb.test()
async def operands_are_read_after_the_wait_and_not_again(dut):
    bench = await started(dut)
    bench.requests["remote"].stall = 1.0
    guarded = put(bench, waitCKEId=4, waitCKEMask=2, clearType=1, setCKEId=4, setCKEMask=2)
    bench.launch(0, 0, guarded, encode(Opcode.LoadImdToGSA, immediate=1))
    await bench.settle()
    bench.write_from_peer(file=RegisterFile.GSA, index=0, value=0xABC, cke=4, mask=2)
    await bench.clock.cycles(60)
    bench.requests["remote"].stall, bench.completes_at_once = 0.0, {"remote"}
    assert await bench.endings() == [(0, Code.OK, 0, 2)]
    assert [fields(each, "remote_address length") for each in bench.sent["remote"]] == [
        (0xABC, 4096)
    ]
    assert await bench.read(ports.read_cke(4)) == [2]  # The wait's clear came before the set.


@cocotb.test()
async def a_full_port_does_not_block_the_other(dut):
    bench = await started(dut)
    count = bench.config.operations + 2
    for full, other in (("remote", "local"), ("local", "remote")):
        make = {"remote": put, "local": load}
        bench.completes_at_once, bench.sent[full] = {other}, []
        bench.launch(0, 0, *[make[full](bench)] * count)
        bench.launch(1, count, *[make[other](bench)] * count)
        assert await bench.endings() == [(1, Code.OK, 1, 2 * count)]
        assert fields((await bench.contexts())[0], "state pc") == (ContextState.STALLED, count - 2)
        assert sorted(each.id for each in bench.sent[full]) == list(range(count - 2))
        bench.completes_at_once = {full}
        for transfer in reversed(bench.sent[full]):
            bench.complete(full, transfer)
        assert await bench.endings() == [(0, Code.OK, 0, count)]
        cover(f"{full} port full")


@cocotb.test()
async def a_mission_ends_only_when_it_has_drained_even_if_killed(dut):
    bench = await started(dut)
    count = bench.config.operations
    for extra, status in ((0, Code.OK), (1, Code.KILLED)):
        bench.sent["remote"] = []
        bench.launch(2, 0, *[put(bench)] * (count + extra))
        await bench.settle()
        bench.send(*[ports.kill(2)] * extra)
        *others, last = bench.sent["remote"]
        await bench.settle()
        for transfer in others:
            bench.complete("remote", transfer)
        assert await bench.endings() == []
        assert (await bench.contexts())[2].state == ContextState.DRAINING
        bench.complete("remote", last)
        assert await bench.endings() == [(2, status, 2, count)]
    cover("kill while stalled")


@cocotb.test()
async def the_first_failed_transfer_gives_the_status_and_sets_nothing(dut):
    bench = await started(dut)
    write = encode(Opcode.TransLocMemToRmtMem, rmtXnId=TOKEN_XN, channelId=bench.channel)
    by_status = [
        ("remote", write, Status.LOCAL_DENIED, Code.LOCAL_ACCESS),
        ("remote", write, Status.LOCAL_UNMAPPED, Code.LOCAL_DECODE),
        ("remote", put(bench, setCKEMask=1), Status.REMOTE_DENIED, Code.REMOTE_ACCESS),
        ("remote", put(bench, setCKEMask=1), Status.REMOTE_UNMAPPED, Code.REMOTE_ACCESS),
        ("remote", write, Status.UNSUPPORTED, Code.REMOTE_UNSUPPORTED),
        ("local", load(bench, setCKEMask=1), Status.LOCAL_DENIED, Code.LOCAL_TOKEN),
        ("local", load(bench), Status.REMOTE_DENIED, Code.LOCAL_TOKEN),
        ("local", load(bench), Status.REMOTE_UNMAPPED, Code.LOCAL_DECODE),
    ]
    for port, instruction, status, code in by_status:
        at = random.randrange(bench.config.instructions - 3)
        bench.launch(3, at, instruction, instruction, wait(1, 1))
        await bench.settle()
        first, second = bench.sent[port][-2:]
        bench.complete(port, second, status)
        bench.complete(port, first, Status.LOCAL_UNMAPPED)
        assert await bench.endings() == [(3, code, 3, at + 1)]
        completions = bench.rows(ports.COMPLETION, "id pc status")
        assert completions == [(second.id, at + 1, code), (first.id, at, Code.LOCAL_DECODE)]
    assert await bench.read(ports.read_cke(0)) == [0]


@cocotb.test()
async def a_remote_buffer_is_signalled_only_after_its_data(dut):
    bench = await started(dut)
    for status, mask in ((Status.OK, 0xA5C3), (Status.OK, 0x5A3C), (Status.REMOTE_UNMAPPED, 1)):
        here, there = random.sample(range(bench.config.ckes), 2)
        sent = bench.sent["remote"] = []
        flags = {"setRmtCKEId": there, "setRmtCKEMask": mask, "setCKEId": here, "setCKEMask": mask}
        bench.launch(1, 9, encode(Opcode.TransLocMSToRmtMS, channelId=bench.channel, **flags))
        await bench.settle()
        assert [transfer.operation for transfer in sent] == [Operation.WRITE]
        bench.complete("remote", sent[0], status)
        if status != Status.OK:
            assert await bench.endings() == [(1, Code.REMOTE_ACCESS, 1, 9)] and len(sent) == 1
            continue
        assert await bench.endings() == [] and not bench.records[ports.CKE]
        names = "operation peer register_file register_cke register_mask"
        assert fields(sent[1], names) == (Operation.REGISTER, bench.peer, 0, there, mask)
        bench.complete("remote", sent[1])
        assert await bench.endings() == [(1, Code.OK, 1, 10)]
        assert bench.rows(ports.CKE, "actor engine id context pc cke set") == [
            (Actor.OPERATION, Engine.REMOTE, sent[0].id, 1, 9, here, mask)
        ]


@cocotb.test()
async def the_remote_port_never_runs_dry_in_a_broadcast(dut):
    """A transport that takes 16 cycles for a slice, a quarter of the real time, is kept fed."""
    bench = await started(dut)
    copies, peers, period = min(16, bench.config.loop_engines), 3, 16
    served, worked, dry = dict.fromkeys(bench.sent, 0), dict.fromkeys(bench.sent, 0), []

    def serve():
        for port, sent in bench.sent.items():
            worked[port] += served[port] < len(sent)
            if worked[port] == period * (served[port] + 1):
                bench.complete(port, sent[served[port]])
                served[port] += 1
        if 0 < served["remote"] == len(bench.sent["remote"]) < 2 * copies * peers:
            dry.append(bench.clock.cycle)

    bench.clock.each_cycle(serve)
    puts = [put(bench, setCKEMask=1 << peer) for peer in range(peers)]
    body = [load(bench, setCKEMask=1), wait(0, 1), *puts, wait(0, (1 << peers) - 1)]
    launch_group(bench, *body, copies=copies, iterations=2, msOffset=1, ckeOffset=1)
    await bench.clock.until(lambda: bench.records[ports.ENDED], 3000)
    assert served["remote"] == 2 * copies * peers and not dry


@cocotb.test()
async def the_windows_serve_every_port_at_once(dut):
    """Both readers and the sink mix buffer beats and XN beats, beside a fold and XN loads."""
    bench = await started(dut)
    size, config = bench.data_bytes, bench.config
    reads, writes = request_codec(WindowReadPort(size)), request_codec(WindowWritePort(size))
    ends = {Space.BUFFER: config.buffers * 4096 // size, Space.XN: config.xns * 8 // size}
    starts = {Space.BUFFER: 2 * 4096 // size, Space.XN: 16 * 8 // size}
    places = [(s, beat) for s in ends for beat in random.sample(range(starts[s], ends[s]), 6)]
    settled, changing = places[::2], places[1::2]
    sink, contents = StreamSource(bench.clock, "sink_window__request"), dict.fromkeys(places, 0)
    bench.sources.append(sink)

    def write(place, beyond=0):
        value, strobe = random.getrandbits(8 * size), random.getrandbits(size)
        sink.send(writes.pack(space=place[0], beat=place[1] + beyond, data=value, strobe=strobe))
        mask = sum(0xFF << 8 * byte for byte in range(size) if strobe >> byte & 1 and not beyond)
        contents[place] = contents[place] & ~mask | value & mask

    readers = [
        (
            StreamSource(bench.clock, f"{name}__request"),
            StreamSink(bench.clock, f"{name}__response"),
        )
        for name in ("source_window", "serve_window")
    ]
    bench.sources += [request for request, _ in readers]

    async def read_back(chosen):
        orders = [random.sample(chosen, len(chosen)) for _ in readers]
        for (request, _), order in zip(readers, orders, strict=True):
            request.send(*(reads.pack(space=space, beat=beat) for space, beat in order))
        await bench.settle(2000)
        for (_, response), order in zip(readers, orders, strict=True):
            assert list(response.items) == [contents[place] for place in order]
            response.items.clear()

    for place in settled * 2:
        write(place)
        write(place, beyond=1 << 17)
    bench.set_registers({LENGTH_XN: 1024, 1: 1})
    add = encode(Opcode.LoadXX, xdId=0, xmId=0, xnId=1)
    bench.load(0, encode(Opcode.Max, msId=[0, 1], XnIdLength=LENGTH_XN), *[add] * 50)
    await bench.settle()
    bench.send(ports.launch(0, 0, 51))
    for place in changing * 4 + [changing[0]] * 100:
        write(place)
    await read_back(settled * 3)
    await read_back(places)
    _, beat = places[-1]
    words = await bench.read(ports.read_xn(0), ports.read_xn(beat * size // 8 + 1))
    assert words == [50, contents[places[-1]] >> 64 & (1 << 64) - 1]
    cover("XN window")
