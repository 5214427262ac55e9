"""The host's copy of what one CCU holds, from which reports get their lines and names."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ascend_hdl.formats.ccu import Instruction, decode

from ...base.errors import Fault
from ...base.origin import Origin, Waivers
from ...engine.world import Pe
from .disassembler import instruction_text

__all__ = ["Image", "Step"]


@dataclass(frozen=True, slots=True)
class Step:
    """One loaded instruction, and the line that it came from."""

    raw: bytes
    instruction: Instruction | None
    """``None`` if its opcode is unknown."""
    origin: Origin


class Image:
    """The instructions that one CCU has been given, and what its special CKEs are for."""

    def __init__(self, pe: Pe, die: int) -> None:
        config = pe.world.chip.config.ccu
        if config is None:
            raise Fault(f"{pe.world.chip.name} has no CCU; use a 950")
        self.config = config
        self.die = die
        self.names_its_die = False
        """Whether reports need to, since its PE uses more than die 0."""
        self._world = pe.world
        self.steps: dict[int, Step] = {}
        self.ones: set[int] = set()
        """The CKEs that hold all ones, and so are set again and again."""
        self.xn_window: int | None = None
        self.cke_roles: dict[int, str] = {}
        """Such as ``notify 0 from PE 3``."""
        self.engines: dict[int, range] = {}
        """By pc, the loop engines that its kernel has reserved, where that is known."""

    def put(self, pc: int, raw: bytes, origin: Origin) -> None:
        try:
            instruction = decode(raw)
        except ValueError:
            self.steps[pc] = Step(raw, None, origin)
        else:
            named = origin._replace(call=origin.call or instruction.opcode.name)
            self.steps[pc] = Step(raw, instruction, named)
            if instruction.operands.get("reduceEn"):
                for pe in self._world.pes:
                    pe.combining.by_ccu = True

    @contextmanager
    def waiving(self, code: range, waivers: Waivers) -> Iterator[None]:
        """Add a launch's waivers to those that these instructions were built under."""
        before = {pc: self.steps[pc] for pc in code} if waivers else {}
        for pc, step in before.items():
            origin = step.origin._replace(waivers=step.origin.waivers + waivers)
            self.steps[pc] = replace(step, origin=origin)
        yield
        self.steps.update(before)

    def origin(self, pc: int) -> Origin:
        return self.steps[pc].origin if pc in self.steps else Origin(pc=pc)

    def text(self, pc: int) -> str:
        if pc not in self.steps:
            return "no instruction was loaded there"
        return " ".join(instruction_text(self.steps[pc].raw).split())

    def context_name(self, context: int) -> str:
        engine = context - self.config.missions
        name = f"mission{context}" if engine < 0 else f"loop{engine}"
        return f"die{self.die} {name}" if self.die else name

    def named(self, thing: str) -> str:
        """Ids start again on each die."""
        return f"{thing} of die {self.die}" if self.names_its_die else thing

    def cke_name(self, cke: int) -> str:
        name = self.named(f"CKE {cke}")
        return f"{name} ({self.cke_roles[cke]})" if cke in self.cke_roles else name
