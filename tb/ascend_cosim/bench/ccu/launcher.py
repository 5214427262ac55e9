"""Runs a case on RTL through the CCU's software ports, and compares it with the interpreter."""

from collections import defaultdict, deque
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import MissionStatus
from ascend_hdl.formats.ccu_ports import Action
from ascend_hdl.formats.port import Port

from .case import Case, Ending, Launch, Result
from .interpreter import interpret
from .monitor import TraceMonitor

__all__ = ["Launcher"]


class Launcher:
    """The host of every rank. It knows no simulator: commands go out through ``send(pe, payload)``.

    Pass it every reply and trace ``record``. Whenever the hardware is idle, call ``proceed``, until
    that returns False; then ``check``, with the case's regions holding the final memory.
    """

    def __init__(self, case: Case, send: Callable[[int, int], None]) -> None:
        self.case = case
        self.results = [Result() for _ in case.ranks]
        self._send = send
        self._reference = deepcopy(case)
        self._expected = interpret(self._reference)
        self._monitor = TraceMonitor()
        self._queues: dict[tuple[int, int], deque[Launch]] = defaultdict(deque)
        self._read_back = False
        for pe, rank in enumerate(case.ranks):
            send(pe, ports.set_key(case.key))
            for channel, peer in rank.channels.items():
                send(pe, ports.write_channel(channel, peer))
            for index, instruction in rank.instructions.items():
                send(pe, ports.write_instruction(index, instruction))
            for launch in rank.launches:
                self._queues[pe, launch.mission].append(launch)
        for pe, mission in self._queues:
            self._launch(pe, mission)

    def _launch(self, pe: int, mission: int) -> None:
        if queue := self._queues[pe, mission]:
            sqe = queue[0]
            for _ in range(1 + sqe.hangs):
                self._send(pe, ports.launch(mission, sqe.start, sqe.count, sqe.args, sqe.key))

    def record(self, pe: int, port: Port, payload: int) -> None:
        result, r = self.results[pe], port.codec.unpack(payload)
        self._monitor.record(pe, port, r)
        if port is ports.ISSUE:
            result.issues[r.context].append((r.pc, r.opcode, r.iteration))
        elif port is ports.TRANSFER:
            ranges = (r.peer, r.source_address, r.destination_address, r.length)
            result.transfers[r.context].append(ranges)
        elif port is ports.VALUE:
            self._files(result)[r.action][r.index] = r.value
        elif port is ports.ENDED:
            result.endings[r.mission].append(Ending(r.status, r.context, r.pc))
            if r.status != MissionStatus.MISSION_BUSY:
                self._queues[pe, r.mission].popleft()
                self._launch(pe, r.mission)

    @staticmethod
    def _files(result: Result) -> dict[Action, dict[int, int]]:
        return {Action.READ_XN: result.xn, Action.READ_GSA: result.gsa, Action.READ_CKE: result.cke}

    def proceed(self) -> bool:
        """Kill what is meant to hang, or else read the registers back. False once that is done."""
        unfinished = {key: queue[0] for key, queue in self._queues.items() if queue}
        for (pe, mission), launch in unfinished.items():
            assert launch.hangs, f"mission {mission} of PE {pe} hangs"
            self._send(pe, ports.kill(mission))
        if unfinished or self._read_back:
            return bool(unfinished)
        for pe, expected in enumerate(self._expected):
            for action, file in self._files(expected).items():
                for index in file:
                    self._send(pe, ports.COMMAND.codec.pack(action=action, index=index))
        self._read_back = True
        return True

    def check(self) -> None:
        self._monitor.finish([result.cke for result in self.results])
        for pe, (got, expected) in enumerate(zip(self.results, self._expected, strict=True)):
            for name, wanted in vars(expected).items():
                _compare(f"PE {pe}: {name}", getattr(got, name), wanted)
            regions = zip(
                self.case.ranks[pe].regions, self._reference.ranks[pe].regions, strict=True
            )
            for ours, theirs in regions:
                if ours.data and theirs.data and ours.data != theirs.data:
                    _compare(
                        f"PE {pe}: memory",
                        *(dict(enumerate(r.data or b"")) for r in (ours, theirs)),
                    )


def _compare(what: str, got: dict[int, Any], wanted: dict[int, Any]) -> None:
    for key in sorted(got.keys() | wanted.keys()):
        ours, theirs = got.get(key), wanted.get(key)
        assert ours == theirs, f"{what}[{key}] is {ours}; the interpreter has {theirs}"
