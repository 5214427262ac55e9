"""Puts the findings that only follow from an error under that error, or leaves them out."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from textwrap import indent

from .findings import Finding, Kind, Severity
from .origin import Origin, call_path

__all__ = ["FLUSHES", "NO_REFETCH", "without_consequences"]

FLUSHES = "The queue flushes every later WQE"
NO_REFETCH = "never fetches it again: a poll needs a dcci before each load"
_LOSING_A_SIGNAL = (Kind.LOST_SIGNAL, Kind.FLAG_OVERFLOW, Kind.LOST_WRITE)
_ECHOES = (Kind.LEFTOVER, Kind.UNINITIALISED_READ)


def without_consequences(found: Sequence[Finding], unrelated: Collection[Finding]) -> list[Finding]:
    """Errors first. No other error can explain one of ``unrelated``, such as a misspelt name."""
    errors = [each for each in found if each.severity is Severity.ERROR]
    counted = [each for each in errors if each.waived is None]
    followers: dict[int, list[Finding]] = {}
    for effect in counted:
        cause = next((each for each in counted if _explains(each, effect)), None)
        if cause is not None and effect not in unrelated:
            followers.setdefault(id(cause), []).append(effect)
            errors.remove(effect)
    errors = [each for each in errors if not _is_at_a_blind_poll(each, errors)]
    failed = {line for each in counted if FLUSHES in each.message for line in _lines(each)}
    errors = [each for each in errors if not _is_race_of(each, failed)]
    # What a line leaves behind or finds unwritten, if it is part of an error, has the same cure.
    faulty = {line for each in counted for line in _lines(each)}
    warnings = [
        each
        for each in found
        if each.severity is Severity.WARNING
        and not (each.kind in _ECHOES and each.waived is None and _lines(each) <= faulty)
    ]
    return [_followed_by(each, followers.get(id(each), ())) for each in errors] + warnings


def _explains(cause: Finding, effect: Finding) -> bool:
    """A race is found at its second access, which may come after the check that it has broken."""
    if effect.kind is Kind.DEADLOCK:
        return cause.kind in _LOSING_A_SIGNAL and not _cores(cause).isdisjoint(_cores(effect))
    if effect.kind is not Kind.CHECK_FAILED or cause.kind in (Kind.CHECK_FAILED, Kind.DEADLOCK):
        return False
    share_a_pe = not {site.pe for site in cause.sites}.isdisjoint(site.pe for site in effect.sites)
    return share_a_pe or (cause.cycle or 0) <= (effect.cycle or 0)


def _is_at_a_blind_poll(race: Finding, errors: Sequence[Finding]) -> bool:
    """A poll with no dcci is no wait, so its flag races. The deadlock has the cure for both."""
    hangs = (each for each in errors if each.kind is Kind.DEADLOCK and NO_REFETCH in each.message)
    return race.kind is Kind.DATA_RACE and any(_lines(race) & _lines(each) for each in hangs)


def _is_race_of(race: Finding, failed_wqes: set[Hashable]) -> bool:
    """A library's quiet may give up at an error CQE. It then orders nothing, but is not missing."""
    is_pair = race.kind in (Kind.DATA_RACE, Kind.ACCESS_FAULT) and len(race.sites) > 1
    return is_pair and any(
        site.agent == "udma" and call_path(site) in failed_wqes for site in race.sites
    )


def _followed_by(cause: Finding, effects: Sequence[Finding]) -> Finding:
    message = cause.message
    for effect in effects:
        message += f"\nprobably as a result, {effect.kind}{_where(effect)}:\n"
        message += indent(effect.message.partition("\nTraceback")[0].rstrip(), "  ")
    return replace(cause, message=message)


def _where(effect: Finding) -> str:
    site = effect.sites[0] if effect.kind is Kind.CHECK_FAILED and effect.sites else None
    return f" at {Origin(site.file, site.line).place}" if site and site.file else ""


def _cores(finding: Finding) -> set[tuple[int, str]]:
    """A pipe counts as its core."""
    return {(site.pe, site.agent.partition(".")[0]) for site in finding.sites}


def _lines(finding: Finding) -> set[Hashable]:
    return set(map(call_path, finding.sites))
