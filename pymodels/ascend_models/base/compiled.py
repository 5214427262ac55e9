"""Marks the classes that a simulator runs as native code. docs/checker.md has the rules."""

__all__ = ["MODULES", "Compiled", "Index"]

MODULES = (
    "aicore.announcer",
    "base.compiled",
    "base.ranges",
    "check.accesses",
    "check.backlog",
    "check.checker",
    "check.clocks",
    "check.flags",
    "check.holdings",
    "check.pipe_events",
    "check.posted",
    "check.provenance",
    "check.semaphores",
    "check.shadow",
    "check.tables",
    "frontends.python.inputs",
    "frontends.python.source",
    "journal",
)
"""Those that Cython translates. Each also runs as it is, with the same results."""

Index = int
"""A position in a list. Compiled code keeps it in a machine word."""


class Compiled:
    """As the first base of a class in ``MODULES``, it makes the attributes the fields of a struct.

    Other compiled code reaches them directly, through any name that is annotated with the class.
    """

    __slots__ = ()
