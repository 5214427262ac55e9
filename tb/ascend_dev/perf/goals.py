"""What the figures should be."""

from fnmatch import fnmatch
from operator import ge, le

__all__ = ["goal_of"]

_AT_LEAST = {
    "vs_conventional": 25,
    "allgather_vs_release": 2,
    "ccu_allreduce_vs_release": 2,
    "scalar_copy_vs_release": 3,
    "reread_vs_release": 3,
    "wide_barriers_vs_release": 3,
    "cpp_copy_vs_release": 20,
    "*_with_2_threads": 1.6,
    "put_64k_link_use": 0.95,
    "put_1m_link_use": 0.95,
    "broadcast_link_use": 0.95,
}
_AT_MOST = {
    "cycles_per_queued_put": 4,
    "doorbell_to_flit_less_memory": 24,
    "cycles_per_instruction_one_mission": 4,
    "cycles_per_instruction_all_missions": 1,
    "worst_fitted_error": 0.25,
    "worst_held_out_error": 0.25,
    "worst_nominal_error": 0.25,
    "worst_checker_cost_without_start_up": 1.5,
    "*_checker_time": 1.5,
    "*_checker_memory": 2,
    "*_tenfold_*": 10,
    "worst_over_release": 1,
    "moe_in_cpp_seconds": 60,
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
    for goals, words, meets in ((_AT_LEAST, "at least", ge), (_AT_MOST, "at most", le)):
        for pattern, goal in goals.items():
            if fnmatch(name, pattern):
                return f"{words} {goal}", meets(value, goal)
    return None
