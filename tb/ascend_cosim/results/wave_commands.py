"""Says how to look at a hardware fault."""

from dataclasses import replace

from ascend_models.base.findings import Finding, Kind

__all__ = ["with_wave_commands"]

_CYCLES_BEFORE, _CYCLES_AFTER = 500, 200


def with_wave_commands(findings: tuple[Finding, ...], replay: str) -> tuple[Finding, ...]:
    """Each hardware fault ends with the command that records the cycles round it."""

    def with_command(finding: Finding) -> Finding:
        if finding.kind is not Kind.HARDWARE_FAULT or finding.cycle is None:
            return finding
        cycles = f"{max(finding.cycle - _CYCLES_BEFORE, 0)}-{finding.cycle + _CYCLES_AFTER}"
        command = f"{replay} --waves --wave-cycles {cycles}"
        return replace(finding, message=f"{finding.message}\nwaves: {command}")

    return tuple(map(with_command, findings))
