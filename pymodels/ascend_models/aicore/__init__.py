"""An AI core: its scalar unit, cache, pipes and flags."""
