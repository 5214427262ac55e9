"""The parts that can be simulated. Core counts and sizes are the vendor's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ascend_hdl.config.chip import ASCEND_910B, ASCEND_950, ChipConfig
from ascend_hdl.config.fields import with_fields

from ..base.errors import UsageError

__all__ = ["CHIPS", "Chip", "find_chip"]

KIB = 1024


@dataclass(frozen=True)
class Chip:
    """One part number: its cores, its clock and the sizes of its memories."""

    name: str
    config: ChipConfig
    """The RTL of its family."""
    cubes: int
    core_mhz: int
    l1_bytes: int = 512 * KIB
    cache_bytes: int = 32 * KIB
    """Of each core's scalar data cache."""

    @property
    def vectors(self) -> int:
        return 2 * self.cubes

    @property
    def is_950(self) -> bool:
        """Whether the cores are of the A5 architecture, and not A2 or A3."""
        return self.config.name == ASCEND_950.name

    @property
    def family(self) -> str:
        """``910B``, ``910_93`` or ``950``: the parts that share a kind of server and a timing."""
        return next(each for each in ("910B", "910_93", "950") if self.name.startswith(each))

    @property
    def ub_bytes(self) -> int:
        return (248 if self.is_950 else 192) * KIB

    @property
    def l0c_bytes(self) -> int:
        return (256 if self.is_950 else 128) * KIB

    @property
    def counter_mhz(self) -> int:
        """The rate of the counter that ``get_system_cycle`` reads."""
        return 1000 if self.is_950 else 50

    def bytes_a_cycle(self, gigabytes_a_second: float) -> float:
        return gigabytes_a_second * 1000 / self.core_mhz

    @property
    def units(self) -> tuple[str, ...]:
        names = ("ffts", "transport", "udma", "ccu")
        return tuple(name for name in names if getattr(self.config, name) is not None)

    def with_rtl(self, values: Mapping[str, object]) -> "Chip":
        """With these fields of the RTL. It has no more cores than its FFTS serves."""
        try:
            config = with_fields(self.config, values)
        except ValueError as error:
            raise UsageError(str(error)) from None
        return replace(self, config=config, cubes=min(self.cubes, config.ffts.blocks))


CHIPS = (
    Chip("910B1", ASCEND_910B, 24, 1850),
    Chip("910B2", ASCEND_910B, 24, 1800),
    Chip("910B3", ASCEND_910B, 20, 1800),
    Chip("910B4", ASCEND_910B, 20, 1500),
    Chip("910_9362", ASCEND_910B, 20, 1500),
    Chip("910_9372", ASCEND_910B, 20, 1800),
    Chip("910_9382", ASCEND_910B, 24, 1800),
    Chip("910_9391", ASCEND_910B, 24, 1850),
    Chip("910_9392", ASCEND_910B, 24, 1850),
    Chip("950PR_9579", ASCEND_950, 28, 1650),
    Chip("950PR_9589", ASCEND_950, 32, 1650),
    Chip("950PR_9599", ASCEND_950, 36, 1800),
    Chip("950DT_9591", ASCEND_950, 36, 1800),
)

_ALIASES = {"910b": "910B1", "950": "950PR_9599", "950pr": "950PR_9599", "950dt": "950DT_9591"}


def _plain(name: str) -> str:
    return name.strip().lower().replace("-", "").replace("_", "").removeprefix("ascend")


def find_chip(name: str) -> Chip:
    """Look a chip up, ignoring case, ``-``, ``_`` and a leading ``Ascend``."""
    wanted = _plain(str(name))
    wanted = _plain(_ALIASES.get(wanted, wanted))
    for chip in CHIPS:
        if _plain(chip.name) == wanted:
            return chip
    names = ", ".join(chip.name for chip in CHIPS)
    raise UsageError(f"unknown chip {name!r}; choose from {names}, or 950 for 950PR_9599")
