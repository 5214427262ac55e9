"""Which bits toggle coverage counts: each once in its module, unless it is a constant."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from ascend_cosim.sim.compilers import digest
from ascend_cosim.sim.verilog import hand_written
from ascend_cosim.support import cache

from .yosys import require_yosys

__all__ = ["FLAGS", "Declaration", "constant_bits", "counted_signals", "instrumentation"]

_HEADER = "wide_toggles.h"
FLAGS = ("--coverage-toggle", "--coverage-max-width", "65536", "--compiler-include", _HEADER)

_WIDE_TOGGLES = """\
// In a signal of over 64 bits, Verilator 5.052 credits each word's toggles to all higher words.
#pragma once
#include "verilated.h"
#include "verilated_cov.h"

template <class Counter, class Now, class Before>
void count_wide_toggles(int width, Counter* counters, const Now& now, const Before& before) {
    for (int bit = 0; bit < width; bit += 32) {
        if (now[bit / 32] == before[bit / 32]) continue;
        const int bits = width - bit < 32 ? width - bit : 32;
        VL_COV_TOGGLE_CHG_ST_I(bits, counters + 2 * bit, now[bit / 32], before[bit / 32]);
    }
}
#define VL_COV_TOGGLE_CHG_ST_W count_wide_toggles
"""

_DECLARED = re.compile(
    r"  (?:input|output|wire|reg) (?:signed )?(?:\[-?\d+:0\] )?\\?([^\s;]+)\s*(\[\d+:0\];)?"
)
_MODULE = re.compile(r"module \\?([^\s(]+)")
_TEMPORARY = re.compile(r"(port)?\$\d")
"""A net between two operators of one expression. It is no signal of the design."""
_LAST_FIELD = re.compile(r"(\.[^.\[]+|\[\d+\])$")
_PROPAGATE = ("opt -fine -noff -mux_undef", "opt_dff", "opt_mem", "wreduce -mux_undef")
"""Yosys makes the data of a write X while it is not enabled, so a choice of X is no choice."""
_ROUNDS = 8
"""A round takes a constant through one register or RAM."""


class Declaration(NamedTuple):
    """A signal of the generated Verilog."""

    module: str
    name: str


Signals = dict[tuple[str, int], Declaration]
"""By file and line."""


def _declarations(files: Mapping[str, str]) -> Iterator[tuple[tuple[str, int], Declaration, bool]]:
    """Each with its place, and whether it is a RAM."""
    for file, text in files.items():
        module = ""
        for number, line in enumerate(text.splitlines(), 1):
            if opened := _MODULE.match(line):
                module = opened[1]
            elif found := _DECLARED.match(line):
                yield (file, number), Declaration(module, found[1]), bool(found[2])


def counted_signals(files: Mapping[str, str], is_own: Callable[[str, int], bool]) -> Signals:
    """A record counts by its fields, which Amaranth declares beside it, and a RAM by its ports."""
    declared = list(_declarations(files))
    records = {
        (signal.module, signal.name[: field.start()])
        for _, signal, _ in declared
        if (field := _LAST_FIELD.search(signal.name))
    }
    return {
        place: signal
        for place, signal, is_ram in declared
        if is_own(*place) and not (is_ram or signal in records or _TEMPORARY.match(signal.name))
    }


def instrumentation(files: Mapping[str, str], counted: Signals) -> dict[str, str]:
    """The files that go with ``FLAGS``. Verilator is much quicker with only these to count."""
    others = (place for place, _, _ in _declarations(files) if place not in counted)
    lines = [f'coverage_off -file "{file}" -lines {number}' for file, number in others]
    config = ["`verilator_config", 'coverage_off -file "bench.sv"', *lines, ""]
    return {"toggles.vlt": "\n".join(config), _HEADER: _WIDE_TOGGLES}


def constant_bits(
    files: Mapping[str, str], top: str, counted: Signals
) -> set[tuple[Declaration, int]]:
    """Those that Yosys reduces to 0 or 1 in every instance, whatever comes in at ``top``."""
    marked = {file: text.splitlines() for file, text in files.items()}
    for (file, number), signal in counted.items():
        line = marked[file][number - 1]
        marked[file][number - 1] = f'(* keep, counted = "{" ".join(signal)}" *){line}'
    commands = [f"read_verilog -sv {'-lib' * (file in hand_written())} {file}" for file in files]
    commands += [f"hierarchy -top {top}", "proc -norom", "flatten"]
    commands += [*_PROPAGATE * _ROUNDS, "opt_clean", "delete c:*", "write_json nets.json"]

    def propagate(folder: Path) -> None:
        for file, lines in marked.items():
            (folder / file).write_text("\n".join(lines))
        require_yosys(folder, "constants", commands)

    folder = cache.entry("constants", digest([marked, commands, version("pyosys")]), propagate)
    constant: dict[tuple[Declaration, int], bool] = {}
    for net in json.loads((folder / "nets.json").read_text())["modules"][top]["netnames"].values():
        if name := net["attributes"].get("counted"):
            for index, bit in enumerate(net["bits"]):
                key = Declaration(*name.split()), index
                constant[key] = constant.get(key, True) and bit in ("0", "1")
    return {key for key, is_constant in constant.items() if is_constant}
