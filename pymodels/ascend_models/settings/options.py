"""The options of a run, each declared once.

A field of ``Options`` is a flag of ``run``, ``explore``, ``regress`` and ``sweep``, a keyword of
``ascend_cosim.run``, a part of the replay command, and an attribute of the run's ``Settings``.
``--help`` reads this module, so it must not import numpy or pydantic.
"""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from .option_model import OptionModel, option

__all__ = ["SIMULATORS", "Options"]

SIMULATORS = ("verilator", "icarus")

_LIMITS = (1, 1 << 40)


def _is_timing_file(choice: str) -> bool:
    from .profiles import PROFILES

    return choice.lower() not in PROFILES


def _macro(name: str, value: object) -> str:
    """The preprocessor would take ``True`` for an unknown name, and so for 0."""
    return name if value is None else f"{name}={int(value) if isinstance(value, bool) else value}"


@dataclass(frozen=True, kw_only=True)
class Options(OptionModel):
    """The choices that decide a run, as the user gave them. ``None`` leaves one to the program."""

    chip: str | None = option(
        None, metavar="CHIP", help="Such as 910B1 or 950; `list` shows them.", always_replayed=True
    )
    pes: int | None = option(
        None, metavar="N", help="The number of PEs.", noun="PE count", always_replayed=True
    )
    sim: str = option(
        "verilator",
        help="The simulator.",
        noun="simulator",
        choices=SIMULATORS,
        always_replayed=True,
    )
    seed: int = option(
        0,
        metavar="N",
        help="0 is the plain schedule; others skew and stall.",
        limits=(0, (1 << 32) - 1),
        always_replayed=True,
    )
    late: tuple[str, ...] = option(
        (),
        metavar="WHO@FILE:LINE=CYCLES",
        help="Hold a host, core, pipe, queue or link back, as in pe1.aiv0@k.py:40=5000.",
        noun="delay",
    )
    params: Mapping[str, object] = option(
        {}, "-p", "--param", metavar="NAME=VALUE", help="Set a parameter of the program's main."
    )
    timing: str = option(
        "default",
        metavar="PROFILE|FILE",
        help="A timing profile, or a TOML file.",
        is_path=_is_timing_file,
    )
    timing_values: Mapping[str, object] = option(
        {}, "-t", "--timing-key", metavar="KEY=N", help="Set one timing key."
    )
    traffic: str | None = option(
        None,
        metavar="OPERATION:BYTES",
        help="What the program moves, such as allgather:size, for sweep's bandwidths.",
    )
    topology: str = option(
        "board",
        help="How the PEs are joined: as in the chip's own servers, or all through one switch.",
        choices=("board", "switch"),
    )
    rtl: Mapping[str, object] = option(
        {}, metavar="UNIT.FIELD=N", help="Set a parameter of the RTL; `list` shows them."
    )
    replace: Mapping[str, object] = option(
        {}, metavar="UNIT=PATH", help="Take a unit from a Verilog file, or a folder of them."
    )
    compare: tuple[str, ...] = option(
        (),
        metavar="UNIT[=REVISION]",
        help="Run a reference beside the unit: ours if it is replaced, or else git's HEAD.",
    )
    max_cycles: int | None = option(
        None,
        metavar="N",
        help="End as a deadlock after this many cycles.",
        noun="cycle limit",
        limits=_LIMITS,
    )
    poll_limit: int | None = option(
        None,
        metavar="N",
        help="Stop a loop after this many reads while nothing else can change.",
        limits=_LIMITS,
    )
    include: tuple[str, ...] = option(
        (), "-I", "--include", metavar="DIR", help="C++: look for headers here.", is_path=True
    )
    define: tuple[str, ...] = option(
        (), "-D", "--define", metavar="NAME[=VALUE]", help="C++: define a macro.", noun="macro"
    )
    compile_commands: str | None = option(
        None,
        metavar="FILE|DIR",
        help="C++: take each source's include folders and macros from this compile_commands.json.",
        is_path=True,
    )
    args: str | None = option(
        None,
        metavar="TEXT",
        help="C++: the arguments of main. {pe}, {pes} and the {NAME} of each -p are filled in.",
        noun="arguments",
    )
    env: tuple[str, ...] = option(
        (),
        metavar="NAME=VALUE",
        help="C++: an environment variable of main's, filled in as the arguments are.",
        noun="environment variable",
    )
    workdir: str | None = option(
        None,
        metavar="DIR",
        help="C++: the folder that main runs in.  [default: the current one]",
        noun="working folder",
        is_path=True,
    )
    launch: str | None = option(
        None,
        help="C++: whether main runs on each PE, or once, with device N as PE N.  "
        "[default: once if it starts threads or processes, and is not given {pe}]",
        choices=("per-pe", "once"),
    )
    gtest_filter: str | None = option(
        None,
        "--gtest_filter",
        "--gtest-filter",
        metavar="PATTERN",
        help="C++: which tests of a googletest suite to run.",
    )
    ratio: tuple[str, ...] = option(
        (),
        metavar="[KERNEL=]C:V",
        help="C++: the cube and vector cores of kernels that declare none.  [default: 1:2]",
    )
    library: tuple[str, ...] = option(
        (),
        metavar="DIR",
        help="C++: a device library's headers. Findings name the line that calls into it.",
        is_path=True,
    )
    flag: tuple[str, ...] = option(
        (), metavar="FILE:LINE|FUNCTION", help="C++: the accesses made there are those of a flag."
    )
    check: bool = option(True, help="Look for races and stale data.")
    pdb: bool = option(False, help="Debug in the frame of the first error.", interactive=True)
    gdb: int | None = option(
        None, metavar="PE", help="C++: run this PE under gdb.", noun="PE to debug", interactive=True
    )

    @classmethod
    def spelt_out(cls, keywords: Mapping[str, object]) -> Mapping[str, object]:
        """From Python, ``timing`` and ``define`` may also be mappings, and ``args`` a list."""
        if isinstance(macros := keywords.get("define"), Mapping):
            keywords = {**keywords, "define": [_macro(*each) for each in macros.items()]}
        if isinstance(words := keywords.get("args"), list | tuple):
            keywords = {**keywords, "args": shlex.join(map(str, words))}
        if isinstance(keys := keywords.get("timing"), Mapping):
            others = keywords.get("timing_values")
            values = {**keys, **others} if isinstance(others, Mapping) else keys
            return {**keywords, "timing": None, "timing_values": values}
        return keywords
