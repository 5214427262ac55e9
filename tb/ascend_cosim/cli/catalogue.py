"""What ``list`` shows."""

from collections.abc import Iterator

from rich.text import Text

from ascend_hdl.config import ASCEND_910B, ASCEND_950
from ascend_hdl.config.fields import unit_configs
from ascend_models import workloads
from ascend_models.settings.chips import CHIPS, find_chip
from ascend_models.settings.option_model import plain_value
from ascend_models.settings.options import Options
from ascend_models.settings.profiles import profile_values
from ascend_models.settings.timing import KEYS

from ..runs.target import find_target

__all__ = ["describe", "everything"]


def describe(given: str) -> Text:
    target = find_target(given)
    with target.load(Options()) as program:
        chips = f"a chip with {' and '.join(program.needs).upper()}" if program.needs else "any"
        rows = [(f"--chip {program.chip}", chips), (f"--pes {program.pes}", str(program.pe_range))]
        for name, parameter in program.parameters.items():
            default = "VALUE" if parameter.required else plain_value(parameter.default)
            valid = "; ".join(filter(None, (parameter.valid, parameter.about)))
            rows.append((f"-p {name}={default}", valid))
        text = Text.assemble((target.name, "bold cyan"), f"  {program.about}".rstrip())
    for setting, valid in rows:
        text.append(f"\n    {setting:<22} ").append(valid, "dim")
    return text


def _rtl_fields() -> Iterator[Text]:
    yield Text(f"\n{'Field, for --rtl':<25}{'950':>6}{'910B':>6}  range", "bold")
    on_910b = unit_configs(ASCEND_910B)
    for unit, config in unit_configs(ASCEND_950).items():
        for name, limits in config.limits().items():
            other = int(getattr(on_910b[unit], name)) if unit in on_910b else "-"
            row = f"{f'{unit}.{name}':<25}{int(getattr(config, name)):>6}{other:>6}  {limits}.  "
            yield Text.assemble(row, (limits.about, "dim"))


def everything() -> Iterator[Text]:
    yield Text("Workloads, with their defaults", "bold")
    yield from map(describe, workloads.names())

    yield Text(f"\n{'Chip':<12} {'cube':>5} {'vector':>7}  units", "bold")
    for chip in CHIPS:
        yield Text(f"{chip.name:<12} {chip.cubes:>5} {chip.vectors:>7}  {', '.join(chip.units)}")

    yield from _rtl_fields()
    yield from _timing_table()


def _timing_table() -> Iterator[Text]:
    chips = [find_chip(name) for name in ("910B", "910_9391", "950")]
    columns = {"default, 950": profile_values("default", chips[-1])}
    columns |= {f"device, {chip.family}": profile_values("device", chip) for chip in chips}
    yield Text(f"\n{'Timing key':<18}" + "".join(f"{name:>15}" for name in columns), "bold")
    for key, (about, _) in KEYS.items():
        values = (column[key] for column in columns.values())
        cells = "".join(f"{number:>13} {basis[0]}" for number, basis in values)
        yield Text.assemble(f"{key:<18}{cells}  ", (about, "dim"))
    yield Text("m: measured on a device; n: nominal; c: chosen", "dim")
