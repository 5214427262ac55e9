"""Published figures, each with a probe of its pattern. docs/calibration.md has the sources."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ascend_models import Program

from . import probes
from .tiled_all_reduce import tiled_all_reduce

__all__ = ["FIGURES", "Figure"]

KIB = 1024
_A2, _A3, _950 = "910B1", "910_9391", "950PR_9589"
_MATRIX_BYTES, _PITCH = 2 * 12288 * 12288, 2 * 12288
_VECTOR_BYTES = 2 * 8192 * 8192

Use = Literal["fitted", "held out", "nominal", "not modelled", "application"]


@dataclass(frozen=True)
class Figure:
    """A time on a device. The model's is that of one round of the probe, times ``scale``."""

    what: str
    source: str
    chip: str
    use: Use
    us: float
    probe: Program
    params: Mapping[str, object] = field(default_factory=dict)
    scale: float = 1
    rounds: int = 2
    """The probe runs for so many and for twice as many, which cancels its start. 0 is one run."""
    pes: int = 1


def _reads(chip: str, l1: bool, *cases: tuple[str, Use, float, int, int, int]) -> Iterator[Figure]:
    """Each case ends with its tile's rows, their bytes, and by how much the pitch is short."""
    cores = {_A2: 48, _950: 64}[chip] // (1 + l1)
    for what, use, us, rows, length, short in cases:
        params = {"cores": cores, "rows": rows, "length": length, "pitch": _PITCH - short, "l1": l1}
        title = f"{cores} cores read 302 MB into {'L1' if l1 else 'UB'}, {what}"
        scale = _MATRIX_BYTES / (cores * rows * length)
        yield Figure(title, "COPY", chip, use, us, probes.read_rows, params, scale, 4)


def _adds(chip: str, *cases: tuple[str, Use, float, int, int, int, int]) -> Iterator[Figure]:
    """Each case ends with its cores, its tile's bytes, the source's vector time and its buffers."""
    for what, use, us, cores, tile, compute, buffers in cases:
        params = {"cores": cores, "tile": tile, "compute": compute, "buffers": buffers}
        scale = _VECTOR_BYTES / (cores * tile)
        yield Figure(
            f"Add of 64 Mi halves: {what}", "ADD", chip, use, us, probes.add, params, scale, 6
        )


def _pipes() -> Iterator[Figure]:
    """The source gives each path's peak in GiB/s, and the size at which half of it is reached."""
    fits = {"to UB": (247.16, 30643), "from UB": (28.19, 1755), "to L1": (28.61, 1107)}
    for path, (peak, half) in (fits | {"from L0C": (41.25, 29104)}).items():
        for size in (2 * KIB, 64 * KIB):
            us, params = (size + half) / (peak * 2**30) * 1e6, {"path": path, "size": size}
            what = f"One copy of {size // KIB} KiB {path}"
            yield Figure(what, "FIT", "910B3", "fitted", us, probes.one_copy, params)


def _gets() -> Iterator[Figure]:
    """The source counts ticks, which we take for those of the 50 MHz counter."""
    for size, ticks in {4: 36.28, 16: 149.98, 64: 579.62, 256: 2409.72, 1024: 9317.93}.items():
        what, params = (
            f"One core gets {size} KiB from a peer",
            {"size": size * KIB, "tile": 4 * KIB},
        )
        use: Use = "fitted" if size == 4 else "held out"
        yield Figure(what, "TGET", _A2, use, ticks / 50, probes.get, params, rounds=1, pes=2)


def _link(
    what: str, source: str, chip: str, use: Use, rate: float, pes: int, gets: bool = False
) -> Figure:
    """As the time of 1 MB. In an application every PE sends, and otherwise one does."""
    cores, tile, busy_pes = 14, 8 * KIB, pes if use == "application" else 1
    params = {"cores": cores, "tile": tile, "busy_pes": busy_pes, "gets": gets}
    title, scale = f"1 MB {what}, at {rate} GB/s", 1e6 / (cores * tile)
    return Figure(title, source, chip, use, 1000 / rate, probes.fill_links, params, scale, 24, pes)


def _all_reduce(chip: str, pes: int, us: float) -> Figure:
    """The source pads its matrix to 43 rows of tiles."""
    what, params = f"All-reduce of 5416 x 1408 halves on {pes} PEs", {"tiles_down": 43}
    return Figure(
        what, "GEMM", chip, "application", us, tiled_all_reduce, params, rounds=0, pes=pes
    )


FIGURES = (
    *_reads(
        _A2,
        False,
        ("in tiles of 128 KiB", "fitted", 202.657, 64, 2048, 0),
        ("in tiles of 8 KiB", "held out", 220.772, 64, 128, 0),
        ("128 B at a time", "fitted", 548.161, 1, 128, 0),
        ("with misaligned rows", "fitted", 259.047, 64, 2048, 2),
    ),
    *_reads(
        _A2,
        True,
        ("in tiles of 32 KiB", "held out", 214.519, 64, 512, 0),
        ("in tiles of 8 KiB", "fitted", 283.508, 64, 128, 0),
        ("with misaligned rows", "fitted", 422.515, 64, 512, 32),
    ),
    *_reads(
        _950,
        False,
        ("in tiles of 128 KiB", "fitted", 185.66, 64, 2048, 0),
        ("in tiles of 8 KiB", "held out", 205.99, 64, 128, 0),
        ("128 B at a time", "fitted", 881.13, 1, 128, 0),
        ("with misaligned rows", "held out", 189.16, 64, 2048, 2),
    ),
    *_reads(
        _950,
        True,
        ("in tiles of 32 KiB", "held out", 187.19, 64, 512, 0),
        ("in tiles of 8 KiB", "held out", 241.56, 64, 128, 0),
        ("with misaligned rows", "held out", 202.97, 64, 512, 32),
    ),
    *_reads(_A2, False, ("with 75% hits in L2", "not modelled", 354.56 / 4, 64, 2048, 0)),
    *_reads(_950, False, ("with 67% hits in L2", "not modelled", 354.19 / 4, 64, 2048, 0)),
    *_adds(
        _A2,
        ("one core", "fitted", 6909.6, 1, 8192, 86, 1),
        ("48 cores, tiles of 8 KiB", "held out", 306.58, 48, 8192, 86, 1),
        ("tiles of 32 KiB", "held out", 268.5, 48, 32768, 278, 1),
        ("two buffers", "held out", 264.02, 48, 32768, 278, 2),
        ("reads that bypass L2", "not modelled", 187.68, 48, 32768, 278, 2),
    ),
    *_adds(
        _950,
        ("one core", "fitted", 8924.021, 1, 8192, 95, 1),
        ("64 cores, tiles of 8 KiB", "held out", 310.489, 64, 8192, 100, 1),
        ("tiles of 42.5 KiB", "held out", 251.684, 64, 43520, 381, 1),
        # The source's six buffers need 7 KiB more UB than a kernel has here.
        ("two buffers", "held out", 247.665, 64, 40960, 354, 2),
        ("reads that bypass L2", "not modelled", 182.04, 64, 40960, 354, 2),
    ),
    Figure(
        "One copy of 8 KiB from UB",
        "ADD",
        _A2,
        "fitted",
        2613.205 / 16384,
        probes.one_copy,
        {"path": "from UB", "size": 8 * KIB},
    ),
    *_pipes(),
    Figure(
        "An empty kernel of 1 block",
        "GRID",
        _950,
        "fitted",
        1.221,
        probes.empty,
        {"cores": 1},
        rounds=0,
    ),
    Figure(
        "An empty kernel of 32 blocks",
        "GRID",
        _950,
        "held out",
        1.557,
        probes.empty,
        {"cores": 32},
        rounds=0,
    ),
    Figure(
        "An empty kernel of 64 blocks",
        "GRID",
        _950,
        "fitted",
        2.173,
        probes.empty,
        {"cores": 64},
        rounds=0,
    ),
    Figure(
        "A store and its dcci: 0.15 to 0.3", "MMIO", _A2, "fitted", 0.225, probes.store_and_dcci
    ),
    *_gets(),
    _link("from one peer", "FABRIC", _A3, "fitted", 166.5, 2, gets=True),
    _link("to one peer", "FABRIC", _A3, "held out", 138, 2),
    _link("from one peer", "HIXL", _A2, "held out", 26.8, 2, gets=True),
    _link("to one peer", "HIXL", _A2, "held out", 20.3, 2),
    _link("to one peer", "ARCH", _A2, "nominal", 28, 2),
    _link("to seven peers", "ARCH", _A2, "nominal", 196, 8),
    _link("through the switch", "ARCH", _A3, "nominal", 196, 2),
    _link("to one peer", "COST", _950, "nominal", 56, 2),
    _link("in HCCL's mesh", "COST", _950, "nominal", 47, 2),
    _link("of an MoE dispatch among 8", "DEEP", _A3, "application", 146, 8),
    _link("of an MoE combine among 8", "DEEP", _A3, "application", 125, 8),
    _link("of an MoE dispatch among 64", "DEEP", _A3, "application", 81, 64),
    _link("of an MoE combine among 64", "DEEP", _A3, "application", 91, 64),
    _link("of HCCL's all-gather among 2", "TORCH", _A2, "application", 19, 2),
    _link("of HCCL's all-gather among 8", "TORCH", _A2, "application", 130, 8),
    _all_reduce(_A2, 8, 437.3),
    _all_reduce(_950, 2, 530.8),
)
