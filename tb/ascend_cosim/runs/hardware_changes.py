"""Reads what ``--replace`` and ``--compare`` name, so that a request holds all that it builds."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ascend_hdl.config import Topology
from ascend_models.base.errors import UsageError
from ascend_models.settings.chips import Chip
from ascend_models.settings.options import Options

from ..sim.changes import Changes, Replacement

__all__ = ["changes_of", "with_absolute_paths"]

_SUFFIXES = (".v", ".sv", ".vh", ".svh")


def with_absolute_paths(options: Options) -> Options:
    files = {
        unit: Path(str(path)).expanduser().absolute() for unit, path in options.replace.items()
    }
    return replace(options.with_paths(Path.absolute), replace=files)


def changes_of(options: Options, chip: Chip, pes: int, progress: Callable[[str], None]) -> Changes:
    """Raises ``UsageError``."""

    def unit_named(text: str, flag: str) -> str:
        units = sorted({*chip.units, "bridge", "switch"})
        if text.lower() not in units:
            raise UsageError(
                f"{flag}: {chip.name} has no unit {text!r}; choose from {', '.join(units)}"
            )
        return text.lower()

    changes = Changes()
    for name, path in sorted(options.replace.items()):
        unit = unit_named(name, "--replace")
        if path == "":
            raise UsageError(f"--replace {name} needs a file or a folder")
        changes.replaced[unit] = _read(Path(str(path)).expanduser().absolute())
    for text in sorted(options.compare):
        name, _, revision = text.partition("=")
        unit = unit_named(name, "--compare")
        changes.compared[unit] = None
        if revision or unit not in changes.replaced:
            from ..sim.committed import committed_verilog

            topology = Topology(chip.config, 1 << (pes - 1).bit_length())
            changes.compared[unit] = committed_verilog(unit, revision or "HEAD", topology, progress)
    return changes


def _read(path: Path) -> Replacement:
    """Of a folder, only the top level counts. Packages come first, as compilers need them to."""
    try:
        found = sorted(path.iterdir()) if path.is_dir() else [path]
        files = {
            str(file): file.read_text(errors="replace")
            for file in found
            if file.suffix in _SUFFIXES
        }
        if not any(file.endswith((".v", ".sv")) for file in files):
            path.stat()
            raise UsageError(f"--replace takes a .v or .sv file, or a folder of them, not {path}")
        for name in re.findall(r'`include\s+"([^"/]+\.s?vh)"', "".join(files.values())):
            if (header := found[0].with_name(name)).is_file():
                files[str(header)] = header.read_text(errors="replace")
    except OSError as error:
        raise UsageError(f"cannot read {error.filename}: {error.strerror}") from None
    order = sorted(files, key=lambda file: not re.search(r"(?m)^\s*package\s", files[file]))
    return Replacement(str(path), {file: files[file] for file in order})
