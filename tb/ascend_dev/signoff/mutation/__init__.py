"""Plants single faults in a unit's netlist, and counts how many its benches notice."""

from .campaign import check_mutants, total_of

__all__ = ["check_mutants", "total_of"]
