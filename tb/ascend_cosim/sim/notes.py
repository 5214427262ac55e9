"""Notes: text that Python puts into the waves, such as the call that a core is in."""

__all__ = ["NOTE_CHARACTERS", "agent_slots"]

NOTE_CHARACTERS = 56


def agent_slots(blocks: int) -> dict[str, int]:
    """The agents that have a signal, each with its number. No agent has 0."""
    cores = [f"aic{n}" for n in range(blocks)] + [f"aiv{n}" for n in range(2 * blocks)]
    return {name: slot for slot, name in enumerate(["host", *cores], 1)}
