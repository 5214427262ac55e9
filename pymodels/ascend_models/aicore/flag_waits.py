"""Says, for a deadlock report, which sets a wait on a cross-core flag lacks."""

from __future__ import annotations

from ascend_hdl.formats.ffts import FLAGS, Mode

from ..base.wording import names_text
from ..drivers.ffts import flag_name
from .core import AiCore

__all__ = ["describe_wait"]


def describe_wait(core: AiCore, intra_block: bool, flag: int) -> str:
    if core.launch.internal:
        return ""  # The core that it waits for says why, in the user's terms.
    wanted = core.flag_waits[intra_block, flag] + 1
    cause = _intra_block_cause if intra_block else _cause
    return f"for {flag_name(intra_block, flag)}, whose counter is 0; {cause(core, flag, wanted)}"


def _intra_block_cause(core: AiCore, flag: int, wanted: int) -> str:
    block = core.block
    if core.is_cube:
        senders, sent = block.vectors[flag // FLAGS : flag // FLAGS + 1], flag % FLAGS
    else:
        senders, sent = [block.cube] if block.cube else [], flag + FLAGS * core.subblock
    if not senders:
        return "the launch's ratio leaves no core that could set it"
    return _in_block(senders[0], senders[0].flag_sets[Mode.INTRA_BLOCK, sent], wanted)


def _cause(core: AiCore, flag: int, wanted: int) -> str:
    launch, block = core.launch, core.block
    cores = [each for begun in block.siblings for each in begun.cores]
    alike = [each for each in cores if each.is_cube == core.is_cube]
    if any(each.flag_sets[Mode.ALL, flag] for each in alike):
        late = [each for each in alike if each.flag_sets[Mode.ALL, flag] < wanted]
        parts = [
            f"{names_text(names)} {state}"
            for ended, state in (
                (True, "left the kernel without arriving"),
                (False, "never arrived"),
            )
            if (names := [each.agent.name for each in late if each.ended == ended])
        ]
        if unstarted := launch.blocks - launch.begun:
            parts.append(f"{unstarted} of the {launch.blocks} blocks never started")
        if parts:
            return "; ".join(parts)
    if not core.is_cube and core.flag_sets[Mode.VECTORS, flag]:
        mode, senders = Mode.VECTORS, block.vectors
    else:
        mode, senders = Mode.CUBE_VECTOR, [c for c in block.cores if c.is_cube != core.is_cube]
    if not senders:
        return "no core of the launch has set it"
    slowest = min(senders, key=lambda each: each.flag_sets[mode, flag])
    return _in_block(slowest, slowest.flag_sets[mode, flag], wanted)


def _in_block(sender: AiCore, sets: int, wanted: int) -> str:
    who = (
        "its block's cube core" if sender.is_cube else f"its block's vector core {sender.subblock}"
    )
    state = " and has left the kernel" if sender.ended else ""
    if not sets:
        return f"{who} never set it{state}"
    return f"this is wait {wanted}, but {who} made {sets} set{'s' * (sets != 1)}{state}"
