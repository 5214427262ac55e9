"""Checks that the CCU's trace records tell one consistent story, whatever the program."""

from collections import defaultdict
from typing import Any

from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import MissionStatus, Opcode
from ascend_hdl.formats.ccu_ports import Actor, Engine, Flow
from ascend_hdl.formats.port import Port

__all__ = ["TraceMonitor"]

_REFUSALS = (MissionStatus.KEY_MISMATCH, MissionStatus.MISSION_BUSY)


def _is_notify(sync: Any) -> bool:
    return bool(sync.opcode == Opcode.TransLocMSToRmtMS)


class TraceMonitor:
    """Asserts that the CCUs' trace records are consistent with each other.

    Give it every record since reset, unpacked, each PE's in order. It follows no CLEAR_CKES.
    """

    def __init__(self) -> None:
        self._ckes: dict[tuple[int, int], int] = defaultdict(int)
        self._operations: dict[tuple[int, int, int], Any] = {}  # By PE, engine and id.
        self._contexts: dict[tuple[int, int], int] = {}  # The mission of each live one.
        self._syncs: dict[tuple[int, ...], int] = defaultdict(int)  # Sent, less received.
        self._latest: dict[tuple[int, Port], Any] = {}
        self._faults: dict[tuple[int, int], tuple[int, ...]] = {}  # By PE and mission.

    def record(self, pe: int, port: Port, r: Any) -> None:
        self._match_step(pe, port, r)
        self._latest[pe, port] = r
        if port in (ports.WAIT, ports.ISSUE):
            assert self._contexts.get((pe, r.context)) == r.mission, f"PE {pe}: not live: {r}"
        if port is ports.WAIT:
            assert r.value == self._ckes[pe, r.cke], f"PE {pe}: a wait saw a wrong value: {r}"
            assert r.passed == (r.value & r.mask == r.mask), f"PE {pe}: a wrong verdict: {r}"
            self._ckes[pe, r.cke] &= ~(r.mask * r.consumed)
        elif port is ports.CKE:
            assert r.before == self._ckes[pe, r.cke], f"PE {pe}: a CKE changed unseen: {r}"
            self._ckes[pe, r.cke] = r.before & ~r.cleared | r.set
            if r.actor == Actor.PEER:
                self._syncs[r.source, r.id, pe, r.file, r.index, r.cke, r.set] -= 1
        elif port is ports.TRANSFER:
            self._start(pe, r.engine, r)
        elif port is ports.FOLD:
            self._start(pe, Engine.FOLD, r)
        elif port is ports.SYNC:
            self._syncs[pe, r.id, r.peer, r.file, r.index, r.cke, r.mask] += 1
            if not _is_notify(r):
                self._start(pe, Engine.REMOTE, r)
        elif port is ports.COMPLETION:
            issue = self._operations.pop((pe, r.engine, r.id))
            assert (issue.context, issue.mission, issue.pc) == (r.context, r.mission, r.pc)
        elif port is ports.FLOW:
            self._flow(pe, r)

    def _match_step(self, pe: int, port: Port, r: Any) -> None:
        """Records of one step must agree in the fields that they share."""
        names = ["context", "mission", "pc"]
        if port in (ports.TRANSFER, ports.FOLD) or (port is ports.SYNC and not _is_notify(r)):
            earlier, names = ports.ISSUE, [*names, "iteration", "opcode"]
        elif port is ports.CKE and r.actor == Actor.CONTEXT:
            earlier = ports.ISSUE
        elif port is ports.CKE and r.actor == Actor.OPERATION:
            earlier, names = ports.COMPLETION, [*names, "engine", "id"]
        elif port is ports.ENDED and r.status not in _REFUSALS:
            earlier, names = ports.FLOW, [*names, "status"]
        else:
            return
        other = self._latest[pe, earlier]
        assert all(getattr(r, n) == getattr(other, n) for n in names), f"PE {pe}: {r}, but {other}"

    def _start(self, pe: int, engine: int, r: Any) -> None:
        assert (pe, engine, r.id) not in self._operations, f"PE {pe}: an id in use: {r}"
        self._operations[pe, engine, r.id] = r

    def _flow(self, pe: int, r: Any) -> None:
        if r.event in (Flow.LAUNCH, Flow.FORK):
            assert (pe, r.context) not in self._contexts, f"PE {pe}: started twice: {r}"
            self._contexts[pe, r.context] = r.mission
        elif r.event == Flow.EXIT:
            assert self._contexts.pop((pe, r.context)) == r.mission
        elif r.event == Flow.FAULT:
            assert r.status != MissionStatus.OK and (pe, r.mission) not in self._faults
            self._faults[pe, r.mission] = r.status, r.context, r.pc
        else:
            live = [key[1] for key, of in self._contexts.items() if (key[0], of) == (pe, r.mission)]
            assert live == [r.mission], f"PE {pe}: contexts {live} are live at {r}"
        if r.event == Flow.END:
            del self._contexts[pe, r.mission]
            fault = self._faults.pop((pe, r.mission), (MissionStatus.OK, r.mission, r.pc))
            assert fault == (r.status, r.context, r.pc), f"PE {pe}: {fault} ended as {r}"
            owners = {(key[0], issue.mission) for key, issue in self._operations.items()}
            assert (pe, r.mission) not in owners, f"PE {pe}: ended before it drained: {r}"

    def finish(self, ckes: list[dict[int, int]]) -> None:
        """The last checks, once all is at rest. It takes each PE's CKEs as they were read back."""
        assert not self._contexts and not self._operations
        assert not any(self._syncs.values()), "a Sync was lost, changed or repeated"
        for (pe, cke), value in self._ckes.items():
            assert ckes[pe].get(cke, 0) == value, f"PE {pe}: the trace misses a change of CKE {cke}"
