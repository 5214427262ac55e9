"""What the figures should be."""

__all__ = ["goal_of"]

_AT_LEAST = {
    "vs_conventional": 25,
    "vs_limit": 0.75,
    "put_64k_link_use": 0.95,
    "put_1m_link_use": 0.95,
    "broadcast_link_use": 0.9,
}
_AT_MOST = {
    "cycles_per_queued_put": 4,
    "doorbell_to_flit_less_memory": 24,
    "cycles_per_instruction_one_mission": 4,
    "cycles_per_instruction_all_missions": 1,
    "worst_fitted_error": 0.25,
    "worst_held_out_error": 0.25,
    "worst_nominal_error": 0.25,
    "worst_checker_cost": 1.5,
    "help_seconds": 0.3,
    "slowest_workload_seconds": 3,
    "cpp_build_seconds": 10,
    "cpp_cached_seconds": 3,
    "ascend_c_build_seconds": 10,
    "ffts_edit_cpu_seconds": 15,
    "udma_edit_cpu_seconds": 15,
    "allgather_mb": 1000,
    "allgather_64_build_seconds": 600,
    "allgather_64_seconds": 60,
}


def goal_of(name: str, value: float) -> tuple[str, bool] | None:
    """The figure's goal in words, and whether the value meets it."""
    if name in _AT_LEAST:
        return f"at least {_AT_LEAST[name]}", value >= _AT_LEAST[name]
    if name in _AT_MOST:
        return f"at most {_AT_MOST[name]}", value <= _AT_MOST[name]
    return None
