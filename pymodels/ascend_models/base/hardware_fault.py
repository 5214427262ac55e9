"""A fault in the RTL, as opposed to one in the program that runs on it."""

from typing import NamedTuple

from .findings import Finding, Frame, Kind, Site

__all__ = ["BrokenRule", "HardwareFault"]

_MOST_OTHERS = 4


class BrokenRule(NamedTuple):
    """An assertion of the RTL that has failed."""

    cycle: int
    pe: int
    """0 for a switch."""
    unit: str
    name: str
    text: str
    """What should have held."""
    file: str | None = None
    line: int | None = None
    instance: str = ""
    waited: int = 0
    """For a rule that something happens in the end: the cycles in which it has not."""

    @property
    def since(self) -> int:
        return self.cycle - self.waited

    @property
    def site(self) -> Site:
        stack = (Frame(self.file, self.line, self.name),) if self.file and self.line else ()
        return Site(self.pe, self.unit, self.file, self.line, stack=stack)

    def __str__(self) -> str:
        who = f"the {self.unit}" if "switch" in self.unit else f"PE {self.pe} {self.unit}"
        return f"{who} broke the rule {self.name} in cycle {self.since}: {self.text}"


class HardwareFault(Exception):
    """The RTL has broken these rules, so nothing that it does from now on can be trusted."""

    def __init__(self, first: BrokenRule, *others: BrokenRule) -> None:
        super().__init__(str(first))
        lines = [str(first)]
        if first.instance:
            lines.append(f"in {first.instance}")
        if first.waited:
            lines.append(f"it was still waiting in cycle {first.cycle}, with nothing on its way")
        also = dict.fromkeys(f"also {rule.name}, in {rule.instance}" for rule in others)
        self.finding = Finding(
            Kind.HARDWARE_FAULT,
            Kind.HARDWARE_FAULT.severity,
            "\n".join([*lines, *list(also)[:_MOST_OTHERS]]),
            (first.site,),
            cycle=first.since,
            rule=first.name,
        )
