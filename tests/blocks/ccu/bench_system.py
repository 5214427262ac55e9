"""The random programs on the whole system, with the real transport, switch and memory."""

import json
import os
import random
from pathlib import Path

import cocotb
import numpy as np

from ascend_cosim.bench.ccu import Case, Launcher, Rank, Region, random_case
from ascend_cosim.bench.ccu.assembler import Assembler, Loop
from ascend_cosim.bench.ccu.faults import FAULTS
from ascend_cosim.sim import HardwareSettings, drive
from ascend_hdl.config import ASCEND_950
from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import TOKEN, Opcode
from ascend_hdl.formats.port import PortKind
from ascend_hdl.formats.transfer import Space
from ascend_hdl.formats.transport import LINKS, REGION, REQUEST_SENT


def run_case(hardware, case, sent=None):
    """Returns the cycles taken. PE 0's ``REQUEST_SENT`` records are added to ``sent``, if given."""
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
    if sent is not None:
        hardware.subscribe(REQUEST_SENT)

    launcher = Launcher(case, lambda pe, payload: hardware.send(pe, ports.COMMAND, payload))
    while not hardware.idle or launcher.proceed():
        assert hardware.now < 200_000, "the case does not end"
        for record in hardware.advance(hardware.now + 10_000):
            if record.port is not REQUEST_SENT:
                launcher.record(record.pe, record.port, record.payload)
            elif record.pe == 0:
                sent.append((record.cycle, REQUEST_SENT.codec.unpack(record.payload)))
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
    Path("figures.json").write_text(json.dumps(cycles))


def broadcast(ranks, size):
    """The vendor's main loop group: 128 copies, each passing 4 KiB slices through a buffer."""
    base, token, rng = 1 << 32, TOKEN.pack(tokenValue=7, valid=1), random.Random(0)
    memories = [rng.randbytes(size) + bytes(size), *[bytes(2 * size)] * (ranks - 1)]
    channels = {rank: rank for rank in range(ranks)}
    case = Case(
        ASCEND_950.ccu,
        [Rank({}, channels, [Region(base, 2 * size, token, bytearray(m))]) for m in memories],
    )
    a = Assembler(case, 0, 0, 1, rng)
    source, target, key = a.gsa(base), a.gsa(base + size), a.xns[0]
    a.emit(Opcode.LoadImdToXn, xnId=key, immediate=token)
    with a.skipped():
        start = a.emit(Opcode.TransLocMemToLocMS, locGSAId=source, locXnId=key, setCKEMask=1)
        a.wait(0, 1)
        for peer in range(1, ranks):
            fields = {"channelId": peer, "setCKEMask": 1 << peer}
            a.emit(Opcode.TransLocMSToRmtMem, rmtGSAId=target, rmtXnId=key, **fields)
        a.emit(Opcode.TransLocMSToLocMem, locGSAId=target, locXnId=key, setCKEMask=1)
        body = range(start, a.wait(0, (1 << ranks) - 1) + 1)
    loop = Loop(body, engine=0, iterations=size // (128 * 4096), stride=128 * 4096)
    a.loop_group([loop], repeats=127, gsaOffset=4096, msOffset=8, ckeOffset=1)
    a.finish_launch()
    return case


@cocotb.test()
async def a_broadcast_keeps_the_roots_link_busy(dut):
    ranks, size, sent = 8, 1 << 20, []
    case = broadcast(ranks, size)

    def run(system):
        # The allowance after reset is too small to cover a round trip through the switch.
        links = LINKS.codec.pack(switch_allowance=16 << 10, loopback_allowance=16 << 10)
        system.send(0, LINKS, links)
        run_case(system, case, sent)

    await drive(dut, HardwareSettings(pes=ranks), run)
    assert len({bytes(rank.regions[0].data[size:]) for rank in case.ranks}) == 1
    assert sum(packet.bytes for _, packet in sent if packet.last) == (ranks - 1) * size
    payload_flits = (ranks - 1) * size // ASCEND_950.transport.data_bytes
    Path("figures.json").write_text(json.dumps(payload_flits / (sent[-1][0] - sent[0][0] + 1)))
