"""Measures how well the RTL is verified: testplans, coverage, proofs, mutants and synthesis."""

from .plan import Bench, Proof, Signoff

__all__ = ["Bench", "Proof", "Signoff"]
