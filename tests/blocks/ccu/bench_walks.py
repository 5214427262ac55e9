"""Each test walks one bit through an operand, since a fault in a comparison may touch only one."""

import random
from itertools import pairwise, product

import cocotb

from ascend_cosim.bench import StreamSink, StreamSource
from ascend_cosim.bench.ccu.transport import request_codec
from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import (
    LAYOUTS,
    LOOP_PARAM,
    OFFSET_PARAM,
    PARALLEL_PARAM,
    SQE_ARGS,
    BufferType,
    Opcode,
    encode,
)
from ascend_hdl.formats.ccu import MissionStatus as Code
from ascend_hdl.formats.transfer import Space
from ascend_hdl.lib.interfaces import BEAT_INDEX_BITS, WindowReadPort, WindowWritePort

from .harness import VALID, fields, signal, wait
from .steps import LENGTH_XN, TOKEN_XN, put, start_group, started, status_of

WORD = (1 << 64) - 1


def bits_from(count, width=16):
    """The bits of which any one makes an id at least ``count``."""
    return [1 << bit for bit in range((count - 1).bit_length(), width)]


def ids_of(bench, opcode):
    """Operands with which it succeeds, and the limit and the fault of each of its ids."""
    config, good, limits = bench.config, {}, {}
    is_sync = opcode.name.startswith("Sync")
    for name in dict(LAYOUTS[opcode]):
        lowered = name.lower()
        if name == "channelId":
            good[name] = bench.channel if is_sync or "Rmt" in opcode.name else bench.loopback
            limits[name] = config.channels, Code.BAD_CHANNEL
        elif name == "sqeArgsId":
            limits[name] = SQE_ARGS, Code.BAD_ID
        elif name.endswith("CKEId"):
            limits[name] = config.ckes, Code.BAD_ID
        elif name.endswith("Mask") or name == "lengthEn":
            good[name] = 1
        elif name.endswith("MSId"):
            limits[name] = config.buffers, Code.BAD_BUFFER
        elif "gsa" in lowered:
            limits[name] = config.gsas, Code.BAD_ID
        elif "xn" in lowered or name in ("xdId", "xmId"):
            good[name] = LENGTH_XN if "length" in lowered else TOKEN_XN + 2 * (name == "xdId")
            limits[name] = config.xns, Code.BAD_ID
    if opcode.name.startswith("Load") and "xnId" in good:
        good["xnId"] = TOKEN_XN + 2  # It may be the register that is written.
    return good, limits


@cocotb.test()
@cocotb.parametrize(opcode=[each for each in Opcode if "Loop" not in each.name])
async def every_high_bit_of_an_id_counts(dut, opcode):
    bench = await started(dut)
    bench.completes_at_once = {"remote", "local"}
    bench.set_registers({LENGTH_XN: 4, TOKEN_XN + 2: 0}, gsa={0: 0})
    good, limits = ids_of(bench, opcode)
    if opcode is Opcode.Jump:
        good["expectData"] = VALID
    for name, (count, status) in [(None, (1 << 16, Code.OK)), *limits.items()]:
        for high in bits_from(count) or [0]:
            operands = good | ({name: good.get(name, 0) | high} if name else {})
            bench.send(ports.write_cke(0, 1))
            assert await status_of(bench, encode(opcode, **operands)) == status, (name, high)


@cocotb.test()
async def a_jump_compares_all_64_bits(dut):
    bench = await started(dut)
    end, pattern = bench.config.instructions, random.getrandbits(64)
    for value in (pattern, pattern ^ WORD):
        bench.set_registers({0: end, 1: value})
        same = encode(Opcode.Jump, dstInstrXnId=0, conditionXnId=1, expectData=value)
        for bit in range(64):
            other = encode(Opcode.Jump, conditionXnId=1, expectData=value ^ 1 << bit)
            bench.launch(0, end - 3, same, other, wait(0, 1))
            assert await bench.endings() == [(0, Code.OK, 0, end)]
            assert bench.rows(ports.ISSUE, "pc") == [(end - 3,), (end - 2,)]


@cocotb.test()
async def every_high_bit_of_a_jumps_target_counts_if_it_is_taken(dut):
    bench = await started(dut)
    jumps = [encode(Opcode.Jump, conditionXnId=1, expectData=value) for value in (0, 1)]
    bench.load(0, *jumps)
    end = bench.config.instructions
    for high in (*bits_from(end + 1, 64), *(end + (1 << bit) for bit in range(16))):
        bench.set_registers({0: high, 1: 0})
        bench.send(ports.launch(0, 0, 2))
        assert await bench.endings() == [(0, Code.BAD_PC, 0, 1)], high


@cocotb.test()
async def any_bit_of_a_mask_is_waited_for_set_and_cleared(dut):
    bench = await started(dut)
    gate = {"waitCKEId": 1, "clearType": 1}
    for mask in (1 << bit for bit in range(16)):
        for opcode, action, left in (
            (Opcode.SetCKE, {"setCKEId": 2, "setCKEMask": mask}, mask),
            (Opcode.ClearCKE, {"clearCKEId": 2, "clearMask": mask}, 0),
        ):
            bench.launch(0, 0, encode(opcode, waitCKEMask=mask, **gate | action))
            assert await bench.endings() == []
            bench.write_from_peer(cke=1, mask=mask)
            assert await bench.endings() == [(0, Code.OK, 0, 1)]
            assert await bench.read(ports.read_cke(1), ports.read_cke(2)) == [0, left]


@cocotb.test()
async def any_bit_of_a_mask_reaches_the_peer(dut):
    bench = await started(dut)
    bench.completes_at_once = {"remote"}
    bench.send(ports.write_cke(1, 0xFFFF))
    for mask in (1 << bit for bit in range(16)):
        copy = encode(Opcode.TransLocMSToRmtMS, channelId=bench.channel, setRmtCKEMask=mask)
        sync = encode(Opcode.SyncCKE, channelId=bench.channel, locCKEId=1, locCKEMask=mask)
        unset = encode(Opcode.SyncCKE, channelId=bench.channel, locCKEId=2, locCKEMask=mask)
        for instruction, wanted in ((copy, mask), (sync, mask), (unset, 0)):
            bench.sent["remote"] = []
            assert await status_of(bench, instruction) == Code.OK
            assert len(bench.sent["remote"]) == 1 + (instruction == copy)
            assert bench.sent["remote"][-1].register_mask == wanted


@cocotb.test()
async def a_wait_that_passes_and_does_nothing_else_takes_one_turn(dut):
    bench = await started(dut)
    bench.send(ports.write_cke(1, 1))
    gate, gaps = {"waitCKEId": 1, "waitCKEMask": 1}, set()
    for each in (signal(2, 1), encode(Opcode.SetCKE, **gate), encode(Opcode.ClearCKE, **gate)):
        assert await status_of(bench, *[each] * 4) == Code.OK
        start_group(bench, 0, 40, *[each] * 4, cke_step=0)
        await bench.endings()
        issues = [issue for issue in bench.take(ports.ISSUE) if issue.pc in (0, 1, 2, 3, 42, 43)]
        gaps |= {b.cycle - a.cycle for a, b in pairwise(issues) if b.pc == a.pc + 1}
    assert len(gaps) == 1


@cocotb.test()
async def every_bit_of_an_end_counts(dut):
    """A mission or a loop that is one bit away from its end runs on, to the wait that follows."""
    bench = await started(dut)
    config = bench.config
    for bit, has_loop in product(range(1, (config.instructions - 1).bit_length()), (False, True)):
        first = random.randrange(0, config.instructions - 8, 4) & ~(1 << bit)
        bench.load(first, signal(2, 1), wait(1, 1))
        if has_loop:
            at = config.instructions - 2
            loop = encode(Opcode.Loop, startInstrId=first, endInstrId=first | 1 << bit)
            group = encode(Opcode.LoopGroup, startLoopInstrId=at + 1, xnId=1, xmId=2)
            bench.set_registers(
                {0: LOOP_PARAM.pack(iterNum=1), 1: PARALLEL_PARAM.pack(totalLoopNum=1), 2: 0}
            )
            bench.load(at + 1, loop)
            bench.launch(0, at, group)
        else:
            bench.send(ports.launch(0, first, 1 << bit))
        assert await bench.endings() == []
        assert (await bench.contexts())[config.missions * has_loop].pc == first + 1
        bench.send(ports.kill(0))
        assert [status for _, status, *_ in await bench.endings()] == [Code.KILLED]


@cocotb.test()
async def every_bit_of_a_count_of_iterations_counts(dut):
    bench = await started(dut)
    for iterations in {(1 << bit) + more for bit in range(1, 13) for more in (0, 1)}:
        start_group(bench, 0, 40, wait(1, 1), iterations=iterations)
        await bench.settle()
        bench.write_from_peer(cke=1, mask=1)
        assert await bench.endings() == []
        assert fields((await bench.contexts())[bench.config.missions], "pc iteration") == (42, 1)
        bench.send(ports.kill(0))
        assert [status for _, status, *_ in await bench.endings()] == [Code.KILLED]


@cocotb.test()
async def every_bit_that_makes_a_loop_bad_counts(dut):
    bench = await started(dut)
    config = bench.config
    group = encode(Opcode.LoopGroup, startLoopInstrId=1, xnId=1, xmId=2)

    async def outcome(start=3, end=3, engine=0, **parallel):
        """The word after the one Loop is no Loop."""
        bench.load(1, encode(Opcode.Loop, startInstrId=start, endInstrId=end), *[signal(2, 1)] * 2)
        loop = LOOP_PARAM.pack(iterNum=1, loopCtxId=engine)
        bench.set_registers(
            {0: loop, 1: PARALLEL_PARAM.pack(**{"totalLoopNum": 1} | parallel), 2: 0}
        )
        bench.take(ports.FLOW)
        status = await status_of(bench, group)
        return status, sum(each.event == ports.Flow.FORK for each in bench.take(ports.FLOW))

    assert await outcome() == (Code.OK, 1)
    for bit in range(16):
        assert await outcome(start=1 << bit, end=(1 << bit) - 1) == (Code.BAD_LOOP, 0)
    for start in bits_from(config.instructions):
        assert await outcome(start=start | 3, end=start | 3) == (Code.BAD_PC, 1)
    for engine in bits_from(config.loop_engines, 8):
        assert await outcome(engine=engine) == (Code.BAD_LOOP, 0)
    for value in (1 << bit for bit in range(7)):
        assert await outcome(totalLoopNum=value + 1) == (Code.BAD_LOOP, 1)
        assert await outcome(totalLoopNum=value * 2 % 128 or 2) == (Code.BAD_LOOP, 1)
        assert await outcome(repeatLoopIndex=value, repeatNum=1) == (Code.OK, 1)
        fits = value < config.loop_engines
        wanted = (Code.OK, value + 1) if fits else (Code.BAD_LOOP, config.loop_engines)
        assert await outcome(repeatNum=value) == wanted


@cocotb.test()
async def any_bit_of_a_mask_makes_its_cke_id_count(dut):
    bench = await started(dut)
    bench.completes_at_once = {"remote"}
    for opcode, cke, name in (
        (Opcode.SetCKE, "waitCKEId", "waitCKEMask"),
        (Opcode.SetCKE, "setCKEId", "setCKEMask"),
        (Opcode.ClearCKE, "clearCKEId", "clearMask"),
        (Opcode.SyncXn, "setCKEId", "setCKEMask"),
        (Opcode.SyncXn, "setRmtCKEId", "setRmtCKEMask"),
    ):
        channel = {"channelId": bench.channel} if opcode is Opcode.SyncXn else {}
        for mask in (0, *(1 << bit for bit in range(16))):
            operands = channel | {cke: bench.config.ckes, name: mask}
            status = await status_of(bench, encode(opcode, **operands))
            assert status == (Code.BAD_ID if mask else Code.OK), operands


def open_window(bench):
    """The layouts of a write and a read, the streams that take them, and the answers."""
    size = bench.data_bytes
    writes, reads = request_codec(WindowWritePort(size)), request_codec(WindowReadPort(size))
    sink, source = (
        StreamSource(bench.clock, f"{name}_window__request") for name in ("sink", "source")
    )
    bench.sources += [sink, source]
    return writes, reads, sink, source, StreamSink(bench.clock, "source_window__response").items


@cocotb.test()
async def every_bit_of_a_folds_buffers_counts(dut):
    bench = await started(dut)
    size, count = bench.data_bytes, bench.config.buffers
    writes, reads, sink, source, answers = open_window(bench)
    bench.set_registers({LENGTH_XN: size})
    walk = [count - 1, *(1 << bit for bit in range((count - 1).bit_length())), 0]
    for buffers in (*pairwise(walk), *pairwise(reversed(walk))):
        inputs, beats = (
            [random.randbytes(size) for _ in buffers],
            [b * 4096 // size for b in buffers],
        )
        for beat, content in zip(beats, inputs, strict=True):
            data = int.from_bytes(content, "little")
            sink.send(writes.pack(space=Space.BUFFER, beat=beat, data=data, strobe=(1 << size) - 1))
        await bench.settle()
        operands = {"msId": [*buffers, *[0] * 6], "count": 2, "XnIdLength": LENGTH_XN}
        fold = encode(Opcode.Max, dataType=BufferType.UINT8, **operands)
        assert await status_of(bench, fold) == Code.OK
        source.send(reads.pack(space=Space.BUFFER, beat=beats[0]))
        await bench.settle()
        assert answers.pop().to_bytes(size, "little") == bytes(map(max, *inputs)), buffers


@cocotb.test()
async def no_high_bit_of_a_windows_beat_is_lost(dut):
    """A write past the end changes nothing, and a read past the last XN gives 0."""
    bench = await started(dut)
    await bench.settle()  # Or the token's XN could land on top of the beat.
    size, config = bench.data_bytes, bench.config
    writes, reads, sink, source, answers = open_window(bench)
    whole, kept = {"strobe": (1 << size) - 1}, random.getrandbits(8 * size)
    for space, length in ((Space.XN, 8 * config.xns), (Space.BUFFER, 4096 * config.buffers)):
        highs = bits_from(length // size, BEAT_INDEX_BITS)
        sink.send(writes.pack(space=space, beat=1, data=kept, **whole))
        sink.send(*(writes.pack(space=space, beat=high | 1, **whole) for high in highs))
        await bench.settle()
        absent = highs if space == Space.XN else []
        source.send(*(reads.pack(space=space, beat=high | 1) for high in (0, *absent)))
        await bench.settle()
        assert list(answers) == [kept] + [0] * len(absent)
        answers.clear()


@cocotb.test()
async def every_bit_of_a_copys_offsets_counts(dut):
    bench = await started(dut)
    config = bench.config
    bench.completes_at_once, copies = {"remote"}, min(config.loop_engines, 6)
    body = put(bench, setCKEMask=1)
    bench.load(1, encode(Opcode.Loop, startInstrId=2, endInstrId=2), body)
    group = encode(Opcode.LoopGroup, startLoopInstrId=1, xnId=1, xmId=2)
    for _ in range(12):
        buffer, cke = (random.randrange(count // copies) for count in (config.buffers, config.ckes))
        words = {
            0: LOOP_PARAM.pack(iterNum=1),
            1: PARALLEL_PARAM.pack(totalLoopNum=1, repeatNum=copies - 1),
            2: OFFSET_PARAM.pack(msOffset=buffer, ckeOffset=cke),
        }
        bench.set_registers(words, gsa={0: 0})
        bench.sent["remote"] = []
        assert await status_of(bench, group) == Code.OK
        addresses = [each.local_address for each in bench.sent["remote"]]
        assert addresses == [4096 * buffer * copy for copy in range(copies)]
        assert bench.rows(ports.CKE, "cke") == [(cke * copy,) for copy in range(copies)]
