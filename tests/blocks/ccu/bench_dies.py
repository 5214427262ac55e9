"""A CCU that is one of two in its PE."""

import itertools
import random

import cocotb

from ascend_cosim.bench import StreamSink, StreamSource, cover
from ascend_cosim.bench.ccu.transport import request_codec
from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import BUFFER_BYTES, BUFFER_DIE_BIT, BufferType, Opcode, encode
from ascend_hdl.formats.ccu import MissionStatus as Code
from ascend_hdl.formats.transfer import Operation, Space
from ascend_hdl.lib.interfaces import WindowReadPort, WindowWritePort

from .harness import fields
from .steps import LENGTH_XN, TOKEN_XN, started

DIE_1 = 1 << BUFFER_DIE_BIT


def place(bench, die, far_die):
    """Put the CCU on ``die``, with a loopback to its twin and a channel to ``far_die``."""
    bench.send(
        ports.set_die(die),
        ports.write_channel(bench.loopback, bench.pe, 1 - die),
        ports.write_channel(bench.channel, bench.peer, far_die),
    )


@cocotb.test()
async def a_signal_goes_to_its_channels_die_and_names_its_own(dut):
    bench = await started(dut)
    bench.completes_at_once = {"remote"}
    for die, far_die in itertools.product((1, 0), repeat=2):
        place(bench, die, far_die)
        bench.sent["remote"] = []
        buffers = {"locMSId": die * DIE_1, "rmtMSId": far_die * DIE_1}
        bench.launch(
            0,
            0,
            encode(Opcode.SyncXn, channelId=bench.loopback, setRmtCKEMask=1),
            encode(Opcode.SyncGSA, channelId=bench.channel, setRmtCKEMask=1),
            encode(Opcode.TransLocMSToRmtMS, channelId=bench.channel, setRmtCKEMask=1, **buffers),
        )
        assert await bench.endings() == [(0, Code.OK, 0, 3)]
        signals = [each for each in bench.sent["remote"] if each.operation == Operation.REGISTER]
        far_ends = [(bench.pe, 1 - die), (bench.peer, far_die), (bench.peer, far_die)]
        assert [fields(each, "peer register_die") for each in signals] == far_ends
        assert {each.register_source_die for each in signals} == {die}
        assert bench.rows(ports.SYNC, "peer die") == far_ends
        assert bench.rows(ports.TRANSFER, "peer die") == far_ends[-1:]

        bench.write_from_peer(source=bench.pe, source_die=far_die, die=die, cke=1, mask=1)
        await bench.settle()
        assert bench.rows(ports.CKE, "source source_die") == [(bench.pe, far_die)]
    cover("signal to the other die")


@cocotb.test()
async def a_buffers_id_has_to_name_its_die(dut):
    bench = await started(dut)
    bench.completes_at_once = {"remote", "local"}
    last = bench.config.buffers - 1
    for die, far_die in itertools.product((1, 0), repeat=2):
        place(bench, die, far_die)
        copies = [
            ("remote", far_die, Opcode.TransRmtMSToLocMS, bench.channel, "locMSId", "rmtMSId"),
            ("local", die, Opcode.TransLocMSToLocMS, bench.loopback, "dstMSId", "srcMSId"),
        ]
        for port, source_die, opcode, channel, *names in copies:
            good = die * DIE_1 + last, source_die * DIE_1 + random.randint(0, last)
            wrong = [(good[0] ^ DIE_1, good[1]), (good[0], good[1] ^ DIE_1), (good[0] + 1, good[1])]
            for ids in (good, *wrong):
                operands = dict(zip(names, ids, strict=True))
                bench.launch(0, 0, encode(opcode, channelId=channel, **operands))
                ending = (0, Code.OK, 0, 1) if ids is good else (0, Code.BAD_BUFFER, 0, 0)
                assert await bench.endings() == [ending], (die, far_die, opcode, ids)
            addresses = tuple(BUFFER_BYTES * each for each in good)
            assert fields(bench.sent[port].pop(), "local_address remote_address") == addresses
            assert bench.rows(ports.TRANSFER, "die destination_address source_address") == [
                (source_die, *addresses)
            ]

    place(bench, 1, 0)  # A copy may not start below its die's buffers, and run on into them.
    bench.set_registers({LENGTH_XN: 2 * BUFFER_BYTES})
    operands = {"locXnId": TOKEN_XN, "lengthXnId": LENGTH_XN, "lengthEn": 1, "locMSId": DIE_1 - 1}
    bench.launch(0, 0, encode(Opcode.TransLocMemToLocMS, channelId=bench.loopback, **operands))
    assert await bench.endings() == [(0, Code.BAD_BUFFER, 0, 0)]
    cover("buffer of the wrong die")


@cocotb.test()
async def a_fold_on_die_1_uses_that_dies_buffers(dut):
    bench = await started(dut)
    place(bench, 1, 0)
    size, ids = bench.data_bytes, random.sample(range(bench.config.buffers), 8)
    sink = StreamSource(bench.clock, "sink_window__request")
    reads = StreamSource(bench.clock, "source_window__request")
    answers = StreamSink(bench.clock, "source_window__response")
    bench.sources += [sink, reads]
    beats = [{"space": Space.BUFFER, "beat": each * BUFFER_BYTES // size} for each in ids]
    values = random.sample(range(256), 8)
    for beat, value in zip(beats, values, strict=True):
        sink.send(request_codec(WindowWritePort(size)).pack(**beat, data=value, strobe=1))
    bench.set_registers({LENGTH_XN: 1})
    await bench.settle()

    for wrong in (None, *range(8)):
        named = [each + DIE_1 * (index != wrong) for index, each in enumerate(ids)]
        operands = {"XnIdLength": LENGTH_XN, "dataType": BufferType.UINT8}
        bench.launch(0, 0, encode(Opcode.Max, msId=named, count=8, **operands))
        ending = (0, Code.OK, 0, 1) if wrong is None else (0, Code.BAD_BUFFER, 0, 0)
        assert await bench.endings() == [ending]
    names = " ".join(f"buffers_{n}" for n in range(8))
    assert bench.rows(ports.FOLD, names) == [tuple(each + DIE_1 for each in ids)]
    reads.send(request_codec(WindowReadPort(size)).pack(**beats[0]))
    await bench.settle()
    assert [beat & 0xFF for beat in answers.items] == [max(values)]
