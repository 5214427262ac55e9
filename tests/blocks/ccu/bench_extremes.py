"""The highest engines, offsets, ids and lengths, which ordinary programs leave at 0."""

import random
from itertools import product

import cocotb

from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import (
    INSTRUCTION_BYTES,
    LOOP_PARAM,
    OFFSET_PARAM,
    PARALLEL_PARAM,
    TOKEN,
    Opcode,
    encode,
)
from ascend_hdl.formats.ccu import MissionStatus as Code
from ascend_hdl.formats.ccu_ports import ContextState
from ascend_hdl.formats.transfer import ADDRESS_BITS, MAX_TRANSFER_BYTES

from .harness import fields, wait
from .steps import LENGTH_XN, TOKEN_XN, load, put, start_group, started, states, status_of


def copies_of_memory(bench, **operands):
    """By port, a transfer from memory to memory."""
    remote = {"locXnId": TOKEN_XN, "rmtXnId": TOKEN_XN, "channelId": bench.channel}
    local = {"srcXnId": TOKEN_XN, "dstXnId": TOKEN_XN, "channelId": bench.loopback}
    return {
        "remote": encode(Opcode.TransLocMemToRmtMem, **remote | operands),
        "local": encode(Opcode.TransLocMemToLocMem, **local | operands),
    }


@cocotb.test()
async def every_loop_engine_waits_and_stalls_on_each_port(dut):
    bench = await started(dut)
    config, half = bench.config, bench.config.loop_engines // 2
    bench.set_registers({LENGTH_XN: 4})
    bench.launch(2, 100, *[put(bench), load(bench)] * config.operations)
    fold = encode(Opcode.Max, count=2, XnIdLength=LENGTH_XN)
    for mission in (0, 1):
        body = wait(8 + mission * half, 1), put(bench), load(bench), fold, fold
        start_group(bench, mission, 10 * mission, *body, engine=mission * half, copies=half)
    loops = range(config.missions, config.missions + 2 * half)

    async def states_of_loops():
        await bench.settle()
        seen = await states(bench)
        return {seen.get(loop) for loop in loops}

    assert await states_of_loops() == {ContextState.WAITING}
    bench.send(*(ports.write_cke(8 + engine, 1) for engine in range(2 * half)))
    for port, sent in bench.sent.items():
        assert await states_of_loops() == {ContextState.STALLED}
        assert len(sent) == config.operations
        bench.completes_at_once.add(port)
        for each in sent:
            bench.complete(port, each)
    await bench.settle(limit=1000 + 400 * half)
    assert [status for _, status, *_ in await bench.endings()] == [Code.OK] * 3
    assert {len(sent) for sent in bench.sent.values()} == {config.operations + 2 * half}
    assert len(bench.take(ports.FOLD)) == 4 * half


@cocotb.test()
async def the_largest_offsets_add_up_without_wrapping(dut):
    """The buffer and CKE ids run far out of range, which matters only where they are used."""
    bench = await started(dut)
    bench.completes_at_once = {"remote", "local"}
    copies, iterations, most = min(bench.config.loop_engines, 128), 2, (1 << 32) - 1
    for expansion, (port, transfer) in enumerate(copies_of_memory(bench).items(), start=2):
        stride, base = most - random.getrandbits(20), random.getrandbits(40)
        words = {
            0: LOOP_PARAM.pack(iterNum=iterations, gsaStride=stride),
            1: PARALLEL_PARAM.pack(totalLoopNum=1, repeatNum=copies - 1),
            2: OFFSET_PARAM.pack(gsaOffset=most, msOffset=2047, ckeOffset=1023),
            TOKEN_XN: TOKEN.pack(valid=1, expansion=expansion),
        }
        bench.set_registers(words, gsa={0: base})
        bench.load(1, encode(Opcode.Loop, startInstrId=2, endInstrId=2), transfer)
        group = encode(Opcode.LoopGroup, startLoopInstrId=1, xnId=1, xmId=2)
        assert await status_of(bench, group) == Code.OK
        assert sorted(each.remote_address for each in bench.sent[port]) == sorted(
            base + (copy * most + iteration * stride << expansion)
            for copy in range(copies)
            for iteration in range(iterations)
        )
    start_group(bench, 0, 0, wait(1, 0))  # So that each offset also falls back to 0.
    assert [status for _, status, *_ in await bench.endings()] == [Code.OK]


@cocotb.test()
async def every_bit_of_a_length_counts(dut):
    bench = await started(dut)
    bench.completes_at_once = {"remote", "local"}
    lengths = [1 << bit for bit in reversed(range(64))]
    allowed = [length for length in lengths if length <= MAX_TRANSFER_BYTES]
    for port, transfer in copies_of_memory(bench, lengthEn=1, lengthXnId=LENGTH_XN).items():
        for length in lengths if port == "remote" else allowed:
            bench.set_registers({LENGTH_XN: length})
            wanted = Code.OK if length in allowed else Code.LOCAL_LENGTH
            assert await status_of(bench, transfer) == wanted, length
        assert [each.length for each in bench.sent[port]] == allowed


@cocotb.test()
async def every_bit_of_an_opcode_counts_whatever_follows_it(dut):
    bench = await started(dut)
    for bit in range(16):
        unknown = [code for each in Opcode if (code := each ^ 1 << bit) not in list(Opcode)]
        for code in random.sample(unknown, min(len(unknown), 2)):
            instruction = code.to_bytes(2, "little") + random.randbytes(INSTRUCTION_BYTES - 2)
            assert await status_of(bench, instruction) == Code.UNSUPPORTED_OPCODE, hex(code)


@cocotb.test()
async def a_loop_may_not_hold_even_a_jump_that_is_not_taken(dut):
    bench = await started(dut)
    bench.set_registers({20: 0})
    start_group(bench, 0, 40, encode(Opcode.Jump, conditionXnId=20, dstInstrXnId=20))
    assert await bench.endings() == [(0, Code.BRANCH_IN_LOOP, bench.config.missions, 42)]


@cocotb.test()
async def a_transfer_may_end_at_the_last_address_from_wherever_it_starts(dut):
    bench = await started(dut)
    bench.completes_at_once = {"remote"}
    sides = {"locXnId": TOKEN_XN, "rmtXnId": TOKEN_XN, "rmtGSAId": 1, "channelId": bench.channel}
    transfer = encode(Opcode.TransLocMemToRmtMem, lengthEn=1, lengthXnId=LENGTH_XN, **sides)
    for side, bit in product(range(2), range(ADDRESS_BITS)):
        room = 1 + (1 << bit)
        bench.set_registers(gsa={side: (1 << ADDRESS_BITS) - room, 1 - side: 0})
        for length in {min(room + more, MAX_TRANSFER_BYTES) for more in range(2)}:
            bench.set_registers({LENGTH_XN: length})
            wanted = Code.OK if length <= room else Code.BAD_ADDRESS
            assert await status_of(bench, transfer) == wanted, (side, bit, length)


@cocotb.test()
async def whichever_bit_comes_last_is_the_one_that_wakes(dut):
    bench = await started(dut)
    bench.load(0, wait(3, 0xFFFF))
    for waiters, last in product((1, 2), range(16)):
        bench.send(*(ports.launch(mission, 0, 1) for mission in range(waiters)))
        for _ in range(waiters):
            await bench.settle()
            bench.take(ports.WAIT)
            bench.write_from_peer(cke=3, mask=0xFFFF ^ 1 << last)
            assert await bench.endings() == [] == bench.take(ports.WAIT)
            bench.write_from_peer(cke=3, mask=1 << last)
            assert [status for _, status, *_ in await bench.endings()] == [Code.OK]


@cocotb.test()
async def no_waiter_needs_a_bit_that_only_another_wants(dut):
    bench = await started(dut)
    for bit, shared in product(range(16), (0, 0xFFFF)):
        extra, other = 1 << bit, 1 << (bit + 1) % 16
        modest = other | shared & ~extra
        for masks in ((modest, modest | extra), (modest | extra, modest)):
            for mission, mask in enumerate(masks):
                bench.launch(mission, mission, wait(3, mask))
                await bench.settle()
            for mask in (modest, modest | extra):
                bench.write_from_peer(cke=3, mask=mask)
                assert [row[:2] for row in await bench.endings()] == [(masks.index(mask), Code.OK)]


@cocotb.test()
async def a_loops_fields_keep_apart_whatever_each_holds(dut):
    """Ordinary programs make only one of them large at a time."""
    bench = await started(dut)
    bench.completes_at_once = {"remote"}
    config, pick, bits = bench.config, random.randrange, random.getrandbits
    for _ in range(24):
        mission, at = pick(config.missions), pick(config.instructions - 4)
        copies = range(pick(1, 5))
        engine, iterations = pick(config.loop_engines - copies[-1]), pick(2, 1 << 13)
        cke_step, buffer_step = pick(1, config.ckes // 4), pick(config.buffers // 4)
        cke, buffer = pick(config.ckes - 3 * cke_step), pick(config.buffers - 3 * buffer_step)
        base, stride, offset, mask = bits(46), bits(32), bits(32), bits(16) | 1
        words = {
            0: LOOP_PARAM.pack(iterNum=iterations, gsaStride=stride, loopCtxId=engine),
            1: PARALLEL_PARAM.pack(totalLoopNum=1, repeatNum=copies[-1]),
            2: OFFSET_PARAM.pack(gsaOffset=offset, msOffset=buffer_step, ckeOffset=cke_step),
        }
        bench.set_registers(words, gsa={0: base})
        loop = encode(Opcode.Loop, startInstrId=at + 2, endInstrId=at + 3)
        bench.load(at + 1, loop, put(bench, locMSId=buffer), wait(cke, mask))
        bench.launch(mission, at, encode(Opcode.LoopGroup, startLoopInstrId=at + 1, xnId=1, xmId=2))
        first = config.missions + engine
        for iteration in range(min(iterations, pick(2, 7))):
            bench.records.clear()
            for copy in copies if iteration else ():
                bench.write_from_peer(cke=cke + copy * cke_step, mask=mask)
            await bench.settle()
            places = [(first + copy, mission, at + 2, iteration) for copy in copies]
            assert sorted(bench.rows(ports.TRANSFER, "context mission pc iteration")) == places
            sent, bench.sent["remote"] = bench.sent["remote"], []
            assert sorted((each.remote_address, each.local_address) for each in sent) == [
                (base + copy * offset + iteration * stride, 4096 * (buffer + copy * buffer_step))
                for copy in copies
            ]
            parked = {
                first + copy: (mission, at + 3, iteration, copy, cke + copy * cke_step, mask)
                for copy in copies
            }
            assert {
                number: fields(context, "mission pc iteration copy cke mask")
                for number, context in (await bench.contexts()).items()
            } == parked | {mission: (mission, at, 0, 0, 0, 0)}
        bench.send(ports.kill(mission))
        assert [row[:2] for row in await bench.endings()] == [(mission, Code.KILLED)]
        exits = [each for each in bench.take(ports.FLOW) if each.event == ports.Flow.EXIT]
        assert sorted(fields(each, "context copy") for each in exits) == [
            (first + copy, copy) for copy in copies
        ]
