"""Which CCU registers hold a value that somebody wrote.

A move or an add passes "never written" on. Only a use of such a value is worth a report: vendor
kernels copy registers that they never assigned.
"""

from collections.abc import Sequence

from ..base.agents import Agent
from ..base.findings import Kind
from ..base.origin import Origin
from ..base.report import Report
from ..events import Register

__all__ = ["Registers"]


class Registers:
    """Follows unwritten values from register to register, and reports a use of one."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._defined: set[Register] = set()
        self._blame: dict[Register, Register] = {}
        """For a register that holds a copy of a value that nobody wrote: where that came from."""

    def step(
        self,
        agent: Agent,
        uses: Sequence[Register],
        sources: Sequence[Register],
        target: Register | None,
        origin: Origin,
    ) -> None:
        defined = self._defined
        if not defined.issuperset(uses):
            self._report_use(agent, next(each for each in uses if each not in defined), origin)
        if target is None:
            return
        if defined.issuperset(sources):
            defined.add(target)
            return
        source = next(each for each in sources if each not in defined)
        defined.discard(target)
        # The name of a peer's register would be taken for one of this CCU's.
        self._blame[target] = self._blame.get(source, source) if source.pe == target.pe else target

    def _report_use(self, agent: Agent, register: Register, origin: Origin) -> None:
        source = self._blame.get(register, register)
        why = "which" if source is register else f"whose value comes from {source.name}, which"
        message = f"{agent}: {origin.named('')} uses {register.name}, {why} nobody wrote"
        self._report.add(Kind.UNINITIALISED_READ, message, (agent, origin))
