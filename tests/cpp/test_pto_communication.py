"""PTO's communication from C++, with the MPI and HCCL calls that set it up."""

import pytest

from tests.cpp.harness import PROGRAMS, passes, run

PROGRAM = PROGRAMS / "pto" / "communication.cpp"


def test_each_instruction_moves_its_data_through_the_windows(cosim):
    passes(cosim, PROGRAM, chip="950", pes=3, args="right")


def test_on_910b_a_ping_pong_reduction_of_three_ranks_is_a_warning(cosim):
    result = run(cosim, PROGRAM, pes=3, args="right")
    assert result.passed, result.summary()
    [warning] = result.findings
    assert "no pipe_barrier(PIPE_V)" in warning.message


@pytest.mark.parametrize("case", ["mpi_barrier", "allgather", "broadcast_from_writer"])
def test_a_host_collective_orders_what_its_sources_did_before(cosim, case):
    passes(cosim, PROGRAM, pes=3, args=case)


@pytest.mark.parametrize(
    ("case", "kind", "text"),
    [
        ("no_pipe_barrier", "data-race", "no pipe_barrier(PIPE_ALL) between TPUT"),
        ("broadcast_from_another", "data-race", "HCCL's input window"),
        ("unawaited_barrier", "data-race", "HCCL's input window"),
        ("early_destroy", "access-fault", "HCCL's input window"),
        ("absent_rank", "deadlock", "in HcclBarrier for the ranks that never arrived: 1"),
        ("before_init", "misuse", "MPI_Barrier must come between MPI_Init and MPI_Finalize"),
        ("two_roots", "misuse", "MPI_Bcast has the root"),
        ("two_sizes", "misuse", "MPI_Bcast expects"),
        ("unsent_root_info", "misuse", "not from HcclGetRootInfo"),
        ("destroyed", "misuse", "was never made, or was destroyed"),
        ("unplaced_tile", "misuse", "a Tile has no address"),
        ("other_mpi_call", "misuse", "does not model MPI_Allreduce"),
        ("sdma", "misuse", "does not model PTO's SdmaWorkspaceManager"),
    ],
)
def test_a_fault_is_named_at_the_programs_line(cosim, case, kind, text):
    result = run(cosim, PROGRAM, chip="950", pes=3, args=case)
    assert {each.kind for each in result.findings} == {kind}, result.summary()
    assert text in result.findings[0].message, result.summary()
    assert str(PROGRAM) in {site.file for site in result.findings[0].sites}
