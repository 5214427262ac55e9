"""A unit as a git revision of this checkout has it, to be the reference for an edit.

The old source has the same package name as today's, so another process has to import it.
"""

import json
import os
import pickle
import subprocess
import sys
import zipfile
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import ascend_hdl
from ascend_hdl.config import Topology
from ascend_models.base.errors import UsageError

from ..support import cache
from .compilers import digest
from .sources import fingerprint

__all__ = ["committed_verilog"]

_PACKAGE = Path(ascend_hdl.__file__).parent
_FILES = "files.json"


def committed_verilog(
    name: str, revision: str, topology: Topology, progress: Callable[[str], None]
) -> dict[str, str]:
    """The unit's files by name. Raises ``UsageError``."""
    try:
        tree = _git("rev-parse", "--verify", "--end-of-options", f"{revision}:./").decode().strip()
    except (OSError, subprocess.CalledProcessError):
        raise UsageError(
            f"--compare {name} needs a reference, and git finds no {_PACKAGE} at {revision!r}; "
            f"name a revision, as in {name}=HEAD, or replace the unit with --replace"
        ) from None

    def make(into: Path) -> None:
        progress(f"Generating the Verilog of the {name} at {revision}")
        with TemporaryDirectory() as old:
            archive = _git("archive", "--format=zip", "--end-of-options", revision, ".")
            zipfile.ZipFile(BytesIO(archive)).extractall(Path(old, _PACKAGE.name))
            done = subprocess.run(
                [sys.executable, "-P", "-m", __name__, name, str(into / _FILES)],
                input=pickle.dumps(topology),
                env=os.environ | {"PYTHONPATH": os.pathsep.join([old, *filter(None, sys.path)])},
                capture_output=True,
                check=False,
            )
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise UsageError(f"cannot generate the {name} of {revision}: {cause}")

    key = digest([tree, name, topology, fingerprint(Path(__file__).parent)])
    return dict(json.loads((cache.entry("committed", key, make) / _FILES).read_text()))


def _git(*arguments: str) -> bytes:
    return subprocess.check_output(["git", *arguments], cwd=_PACKAGE, stderr=subprocess.DEVNULL)


def _write(name: str, topology: Topology, file: Path) -> None:
    from . import verilog
    from .generate import generated
    from .units import pe_island, plane_island

    island = (plane_island if name == "switch" else pe_island)(topology)
    unit = next(each for each in island.units if each.name == name)
    files = generated(unit, lambda _: None, rules=False)
    file.write_text(json.dumps(files | verilog.instanced_in("".join(files.values()))))


if __name__ == "__main__":
    _write(sys.argv[1], pickle.load(sys.stdin.buffer), Path(sys.argv[2]))
