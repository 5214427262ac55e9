"""Asks the CCUs of a run that cannot go on what each of their contexts is doing."""

from collections import defaultdict
from collections.abc import Iterator

from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu_ports import ContextState

from ...base.agents import Agent, AgentKind
from ...base.wording import numbers_text
from ...engine.world import Stuck
from ...hardware import Hardware, Record
from ..driver import decoder
from .image import Image
from .records import Context

__all__ = ["stalled_contexts"]

_DUMP_CYCLES = 100_000
_DOING = {
    ContextState.RUNNING: "is still running",
    ContextState.STALLED: "waits for room for its next operation",
    ContextState.JOINING: "waits for the loops of its group",
    ContextState.DRAINING: "waits for its operations to finish",
}


def stalled_contexts(hardware: Hardware, images: dict[int, Image]) -> list[Stuck]:
    """``images`` are those of the PEs that have a mission under way."""
    contexts = _dump(hardware, set(images))
    return [stuck for pe, image in images.items() for stuck in _describe(pe, image, contexts[pe])]


def _dump(hardware: Hardware, pes: set[int]) -> dict[int, list[Context]]:
    """The scheduler has stopped by now, so this drives the hardware itself."""
    contexts: dict[int, list[Context]] = {pe: [] for pe in pes}
    for pe in sorted(pes):
        hardware.send(pe, ports.COMMAND, ports.dump_contexts())
    deadline = hardware.now + _DUMP_CYCLES
    while pes and hardware.now < deadline:
        for event in hardware.advance(deadline):
            if isinstance(event, Record) and event.port is ports.CONTEXT:
                contexts[event.pe].append(decoder(ports.CONTEXT, Context)(event.payload))
            elif isinstance(event, Record) and event.port is ports.VALUE:
                pes = pes - {event.pe}
    return contexts


def _describe(pe: int, image: Image, contexts: list[Context]) -> Iterator[Stuck]:
    # The copies of a loop wait on different CKEs, and are in one state all the same.
    alike: dict[tuple[ContextState, int, int, int], list[Context]] = defaultdict(list)
    for each in contexts:
        state = each.state
        mask, value = (each.mask, each.value) if state is ContextState.WAITING else (0, 0)
        alike[state, each.pc, mask, value].append(each)
    for (state, pc, mask, value), group in sorted(alike.items()):
        if state is not ContextState.WAITING:
            what = _DOING[state]
        elif len(ckes := {each.cke for each in group}) == 1:
            what = (
                f"waits for bits {mask:#06x} of {image.cke_name(*ckes)}, which holds {value:#06x}"
            )
        else:
            what = (
                f"waits for bits {mask:#06x} of CKEs {numbers_text(ckes)}, which hold {value:#06x}"
            )
        for each in group:
            yield Stuck(
                Agent(pe, image.context_name(each.context), AgentKind.CCU), image.origin(pc), what
            )
