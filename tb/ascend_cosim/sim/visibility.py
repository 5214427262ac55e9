"""Lets a cocotb test reach every named signal under Verilator, which hides them all by default."""

import re
from collections.abc import Iterable

__all__ = ["made_visible"]

_HIDDEN = ("reduce_lane.v", "float_adder.v")
"""The arithmetic, of which there are hundreds of copies."""
_DECLARATION = re.compile(
    r"^(  (?:wire|reg) (?:signed )?+(?:\[\S+\] )?(?:[A-Za-z_]\w*|\\(?!port\$)\w+\$\d+ ))"
    r"( ?\[\S+\])?",
    re.M,
)


def made_visible(
    generated: dict[str, str], users: Iterable[tuple[str, str, bool]]
) -> dict[str, str]:
    """Amaranth's Verilog with marks on its signals, and rules for those of a replacement."""

    def marked(declaration: re.Match[str]) -> str:
        is_array = declaration[2] is not None
        marks = " /*verilator public_flat_rw*/" + " /*verilator forceable*/" * (not is_array)
        return declaration[0] + marks

    files = {
        name: text if name in _HIDDEN else _DECLARATION.sub(marked, text)
        for name, text in generated.items()
    }
    rules = [
        # The module may have got a longer name, to keep it from a clash.
        f'{rule} -module "{module}{ending}" -var "{name}"\n'
        for module, name, is_array in users
        if not any(f"{module}.v".endswith(hidden) for hidden in _HIDDEN)
        for rule in ("public_flat_rw", *["forceable"] * (not is_array))
        for ending in ("", "_of_*")
    ]
    return files | {"visible.vlt": "".join(["`verilator_config\n", *rules])}
