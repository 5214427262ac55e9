"""What the tests of C++ share: a short way to write a whole program, and to judge its result."""

import re
import textwrap
from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")

_MAIN = """
int main(int argc, char** argv) {{
    Device device;
    int32_t* data = device.zeros<int32_t>(256);
    {host}
    return 0;
}}
"""
_LAUNCH = "work<<<{blocks}, nullptr, device.stream>>>(data); device.wait();"


def write(folder, kernel="", host=None, *, top="", ratio="0, 1", blocks=1, name="k.cpp"):
    """A program whose kernel ``work(data)`` has this body. ``data`` is 256 zeroed words.

    ``host`` replaces the launch. ``LAUNCH`` in it stands for the launch and its wait.
    """
    launch = _LAUNCH.format(blocks=blocks)
    host = launch if host is None else textwrap.dedent(host).replace("LAUNCH;", launch)
    path = folder / name
    path.write_text(
        f'#include "{PROGRAMS / "device.h"}"\n{textwrap.dedent(top)}\n'
        f"[[bisheng::core_ratio({ratio})]] __global__ __aicore__\n"
        "void work(__gm__ int32_t* data) {\n"
        f"{textwrap.dedent(kernel)}\n}}\n{_MAIN.format(host=host)}"
    )
    return path


def marked(path, mark="here"):
    """The numbers of the lines that end in this comment."""
    lines = enumerate(Path(path).read_text().splitlines(), 1)
    return {number for number, line in lines if re.search(rf"// {mark}$", line)}


def run(cosim, target, **options):
    return cosim.run(target, **{"chip": "910B1", "pes": 1, **options})


def passes(cosim, target, **options):
    result = run(cosim, target, **options)
    assert not result.findings, result.summary()
    return result


def finds(cosim, path, kind, text="", **options):
    """The run's only finding is of this kind, says this, and names each line marked ``here``."""
    result = run(cosim, path, **options)
    assert [finding.kind for finding in result.findings] == [kind], result.summary()
    [finding] = result.findings
    assert text in finding.message, result.summary()
    assert marked(path) <= {site.line for site in finding.sites if site.file == str(path)}, (
        result.summary()
    )
    return finding
