"""Turns emitted Verilog into files that can join another design."""

import re

from ..sim import verilog
from ..sim.rewrite import prune
from .tidy import tidy

__all__ = ["module_files"]

_NAME = r"\\\S+ |[A-Za-z_][\w$]*"
_MODULE = re.compile(rf"(?:^//.*\n)*^module ({_NAME})(?s:.*?)^endmodule\n", re.M)
_MENTION = re.compile(rf"^(module |  )({_NAME})(?= ?\(| +#\(| +(?:{_NAME}) ?\($)", re.M)
_ASSERTION = re.compile(r"^ +assert \(.*\n", re.M)


def module_files(files: dict[str, str], top: str) -> dict[str, str]:
    """A file for each module, under its name. All start with ``top``, so that none clashes."""
    generated = "".join(text for name, text in files.items() if name not in verilog.hand_written())
    modules = {match[1]: tidy(match[0]) for match in _MODULE.finditer(prune(generated))}
    for text in verilog.instanced_in(generated).values():
        modules |= {match[1]: match[0] for match in _MODULE.finditer(text)}
    names = {name: _plain(name, top) for name in modules}
    if len(set(names.values())) < len(names):
        raise ValueError(f"two modules of {top} would have the same name")

    def renamed(mention: re.Match[str]) -> str:
        return mention[1] + names.get(mention[2], mention[2])

    return {
        f"{names[name]}.v": _ASSERTION.sub(
            r"`ifndef SYNTHESIS\n\g<0>`endif\n", _MENTION.sub(renamed, text)
        )
        for name, text in modules.items()
    }


def _plain(name: str, top: str) -> str:
    """Amaranth names a module after its place in the hierarchy."""
    path = re.sub(r"\W", "_", name.strip("\\ ").replace(f"{top}.block.", f"{top}."))
    return path if path.startswith(top) else f"{top}_{path.removeprefix('ascend_')}"
