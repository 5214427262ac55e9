"""Makes cocotb's ``Force``, ``Freeze`` and ``Release`` use the flags of ``visibility``."""

from typing import Any

from cocotb.handle import Force, Freeze, Immediate, Release, ValueObjectBase

from .visibility import FLAG_PREFIX

__all__ = ["force_through_flags"]


def force_through_flags(top: Any) -> None:
    """For the rest of this process, which runs a visible build of Verilator's."""
    plain: Any = vars(ValueObjectBase)["value"]

    def flag_of(signal: Any) -> Any:
        scope = signal._path.removeprefix(f"{top._path}.").removesuffix(signal._name)  # noqa: SLF001
        return top._get(f"{scope}{FLAG_PREFIX}{signal._name}")  # noqa: SLF001 - cocotb documents these.

    def write(signal: Any, action: Any) -> None:
        flag = flag_of(signal) if isinstance(action, Force | Freeze | Release) else None
        if flag is None:
            plain.fset(signal, action)
            return
        if isinstance(action, Force):
            plain.fset(signal, Immediate(action.value))
        plain.fset(flag, Immediate(int(not isinstance(action, Release))))

    ValueObjectBase.value = plain.setter(write)  # type: ignore[method-assign]
