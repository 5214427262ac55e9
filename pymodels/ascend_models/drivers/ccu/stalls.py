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

_Ccu = tuple[int, int]
"""A PE and a die."""
_DUMP_CYCLES = 100_000
_DOING = {
    ContextState.RUNNING: "is still running",
    ContextState.STALLED: "waits for room for its next operation",
    ContextState.JOINING: "waits for the loops of its group",
    ContextState.DRAINING: "waits for its operations to finish",
}


def stalled_contexts(hardware: Hardware, images: dict[_Ccu, Image]) -> list[Stuck]:
    """``images`` are those of the CCUs that have a mission under way."""
    contexts = _dump(hardware, set(images))
    return [
        stuck
        for (pe, die), image in images.items()
        for stuck in _describe(pe, image, contexts[pe, die])
    ]


def _dump(hardware: Hardware, ccus: set[_Ccu]) -> dict[_Ccu, list[Context]]:
    """The scheduler has stopped by now, so this drives the hardware itself."""
    contexts: dict[_Ccu, list[Context]] = {each: [] for each in ccus}
    for pe, die in sorted(ccus):
        hardware.send(pe, ports.COMMAND.on(die), ports.dump_contexts())
    deadline = hardware.now + _DUMP_CYCLES
    while ccus and hardware.now < deadline:
        for event in hardware.advance(deadline):
            if not isinstance(event, Record):
                continue
            die = event.port.instance
            if event.port is ports.CONTEXT.on(die):
                contexts[event.pe, die].append(decoder(ports.CONTEXT, Context)(event.payload))
            elif event.port is ports.VALUE.on(die):
                ccus = ccus - {(event.pe, die)}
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
            names = image.named(f"CKEs {numbers_text(ckes)}")
            what = f"waits for bits {mask:#06x} of {names}, which hold {value:#06x}"
        for each in group:
            yield Stuck(
                Agent(pe, image.context_name(each.context), AgentKind.CCU), image.origin(pc), what
            )
