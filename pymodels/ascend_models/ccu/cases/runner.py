"""Runs a case: each rank is a PE, and its host sets memory up, launches and checks hashes."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from ascend_hdl.formats.transfer import Space

from ...base import memory
from ...base.findings import Kind
from ...base.memory import LINE, Allocation
from ...base.origin import Origin
from ...drivers.ccu import microcode
from ...drivers.ccu.driver import FarEnd
from ...engine.world import World
from ...host.host import Host, current_host
from ...host.stream import Marker, Stream, Submitter
from ...settings.programs import Program, program
from .schema import XN_WINDOW_BYTES, Case, Launch, Rank, RankLaunch, Region, Sqe

__all__ = ["case_program"]

_PATIENCE = 200
"""Cycles between looks at whether the other ranks are stuck."""


def case_program(case: Case, path: Path) -> Program:
    def main() -> None:
        host = current_host()
        host.origin = Origin(str(path), 1)
        _set_up(host, case.ranks[host.pe.number])
        for index, launch in enumerate(case.launches):
            _run(host, launch, index)

    main.__name__, main.__doc__ = case.name, case.about or case.name
    count = len(case.ranks)
    return program(pes=count, pe_range=(count, count), needs="ccu")(main)


def _set_up(host: Host, rank: Rank) -> None:
    for number, die in rank.used.items():
        device = host.pe.ccu(number)
        device.image.ones.update(die.ones_cke)
        device.load(die.start_id, die.instructions, [Origin(pc=pc) for pc in die.ids])
        other = next((each for each in rank.used if each != number), number)
        ends = {channel: FarEnd(end.rank, end.die) for channel, end in die.channels.items()}
        ends.setdefault(die.loopback, FarEnd(host.pe.number, other))
        for channel, far_end in ends.items():
            device.connect(channel, far_end)
        if window := die.xn_window:
            device.expose(window.address, XN_WINDOW_BYTES, window.token, Space.XN)


def _run(host: Host, launch: Launch, index: int) -> None:
    part, about = launch.ranks[host.pe.number], f"launch {index} ({launch.name!r})"
    mapped, devices = _map(host, part.memory), list(host.pe.ccus.values())
    entries = [devices[0].expose(each.address, each.size, each.token) for each in part.memory]
    by_stream: dict[int, list[Sqe]] = defaultdict(list)
    for sqe in part.sqes:
        by_stream[sqe.stream].append(sqe)
    host.world.state(_running_streams)[index] += len(by_stream)
    host.barrier(f"the start of {about}")
    outcomes: list[bool] = []

    def run(process: Submitter, sqes: list[Sqe]) -> None:
        if process is not host:
            process.sleep(process.skew("a CCU launch"))
        outcomes.append(_run_stream(process, sqes, index, about))

    if len(by_stream) == 1:
        run(host, *by_stream.values())
    else:
        streams = {number: _stream(host, number) for number in sorted(by_stream)}
        for number, stream in streams.items():
            stream.enqueue(about, partial(run, stream, by_stream[number]))
        for stream in streams.values():
            Marker(stream).wait(host)
    clean = all(host.all_gather(f"the end of {about}", all(outcomes)))
    if clean:  # After a fault, a wrong hash would tell nothing new.
        _check(host, part, index, about)
    for device in devices:
        device.forget(clean)
    for entry in entries:
        host.pe.regions.release(entry)
    for pages in mapped:
        host.pe.memory.unmap(pages)


def _stream(host: Host, number: int) -> Stream:
    name = f"stream{number}"
    made = (each for each in host.streams if each.agent.name == name)
    return next(made, None) or host.create_stream(name)


def _run_stream(process: Submitter, sqes: list[Sqe], index: int, about: str) -> bool:
    """After a fault, it kills the missions that wait in vain, so that the next launch can run."""
    succeeded = all(process.pe.ccu(sqe.die_id).run(process, [_command(sqe)], about) for sqe in sqes)
    running = process.world.state(_running_streams)
    running[index] -= 1
    while not succeeded and running[index]:
        process.sleep(_PATIENCE)
        if process.world.hardware.idle:
            for device in (each for pe in process.pe.peers for each in pe.ccus.values()):
                device.kill()
    return succeeded


def _command(sqe: Sqe) -> microcode.Sqe:
    return microcode.Sqe(sqe.mission_id, sqe.inst_start_id, sqe.inst_cnt, (*sqe.args,))


def _running_streams(world: World) -> Counter[int]:
    """For each launch, how many streams of all ranks have SQEs left."""
    return Counter()


def _merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The same addresses, with spans that overlap made one."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _map(host: Host, regions: list[Region]) -> list[memory.Region]:
    """Memory comes in whole lines, which regions may share; the region table is exact."""
    space = host.pe.memory
    regions = [region for region in regions if region.size]
    lines = _merged((region.address & -LINE, region.end + -region.end % LINE) for region in regions)
    mapped = [space.map(start, end - start) for start, end in lines]
    for start, end in _merged((region.address, region.end) for region in regions):
        names = " and ".join(repr(each.name) for each in regions if start <= each.address < end)
        pages = space.region_at(start)
        space.add(Allocation(space.pe, start, end - start, f"region {names}", pages, zeroed=True))
    for region in regions:
        pages = space.region_at(region.address)
        region.init.write(pages.array[region.address - pages.address : region.end - pages.address])
    return mapped


def _check(host: Host, part: RankLaunch, index: int, about: str) -> None:
    regions = {region.name: region for region in part.memory}
    for number, wanted in enumerate(part.expect):
        address = regions[wanted.region].address + wanted.offset
        pages = host.pe.memory.region_at(address)
        start = address - pages.address
        digest = hashlib.sha256(pages.view[start : start + wanted.size]).digest()
        if digest != wanted.sha256:
            host.world.report.add(
                Kind.CHECK_FAILED,
                f"rank {host.pe.number}: wrong hash after {about}, of the {wanted.size} bytes at "
                f"offset {wanted.offset} of region {wanted.region!r}\n"
                f"  launches[{index}].ranks[{host.pe.number}].expect[{number}].sha256 is "
                f"{wanted.sha256.hex()}\n  and the memory gives {digest.hex()}",
                (host.agent, host.origin),
                key=(index, wanted.region),
                stands_alone=True,  # Another finding may be about another launch.
            )
