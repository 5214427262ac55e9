"""Runs a case: each rank is a PE, and its host sets memory up, launches and checks hashes."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ascend_hdl.formats.transfer import Space

from ...base import memory
from ...base.findings import Kind
from ...base.memory import LINE, Allocation
from ...base.origin import Origin
from ...drivers.ccu.driver import CcuDriver
from ...drivers.ccu.microcode import Sqe
from ...engine.world import World
from ...host.host import Host, current_host
from ...settings.programs import Program, program
from .schema import XN_WINDOW_BYTES, Case, Launch, Rank, RankLaunch, Region

__all__ = ["case_program"]

_PATIENCE = 200
"""Cycles between looks at whether the other ranks are stuck."""


def case_program(case: Case, path: Path) -> Program:
    def main() -> None:
        host = current_host()
        host.origin = Origin(str(path), 1)
        device = _set_up(host, case.ranks[host.pe.number])
        for index, launch in enumerate(case.launches):
            _run(host, device, launch, index)

    main.__name__, main.__doc__ = case.name, case.about or case.name
    count = len(case.ranks)
    return program(pes=count, pe_range=(count, count), needs="ccu")(main)


def _set_up(host: Host, rank: Rank) -> CcuDriver:
    device = host.pe.ccus[0]
    device.image.ones = rank.ones_cke
    device.load(rank.start_id, rank.instructions, [Origin(pc=pc) for pc in rank.ids])
    for channel, peer in {**rank.channels, rank.loopback: host.pe.number}.items():
        device.connect(channel, peer)
    if window := rank.xn_window:
        device.expose(window.address, XN_WINDOW_BYTES, window.token, Space.XN)
    return device


def _run(host: Host, device: CcuDriver, launch: Launch, index: int) -> None:
    part, about = launch.ranks[host.pe.number], f"launch {index} ({launch.name!r})"
    mapped = _map(host, part.memory)
    entries = [device.expose(region.address, region.size, region.token) for region in part.memory]
    host.barrier(f"the start of {about}")
    sqes = [Sqe(sqe.mission_id, sqe.inst_start_id, sqe.inst_cnt, (*sqe.args,)) for sqe in part.sqes]
    succeeded = all(device.run(host, [sqe], about) for sqe in sqes)
    finished = host.world.state(_finished_ranks)
    finished[index] += 1
    while not succeeded and finished[index] < len(launch.ranks):
        _free_the_stuck(host)
    clean = all(host.all_gather(f"the end of {about}", succeeded))
    if clean:  # After a fault, a wrong hash would tell nothing new.
        _check(host, part, index, about)
    device.forget(clean)
    for entry in entries:
        host.pe.regions.release(entry)
    for pages in mapped:
        host.pe.memory.unmap(pages)


def _finished_ranks(world: World) -> Counter[int]:
    """For each launch, how many ranks have no SQE left."""
    return Counter()


def _free_the_stuck(host: Host) -> None:
    """Kill the missions that wait for one that has faulted, so that the next launch can run."""
    host.sleep(_PATIENCE)
    if host.world.hardware.idle:
        for pe in host.pe.peers:
            pe.ccus[0].kill()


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
