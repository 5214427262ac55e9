"""The PEs split into interleaved teams, and each team gathers its members' data by gets."""

from typing import Annotated

import numpy as np

from ascend_models import Pointer, Range, Settings, UsageError, acl, cce, kernel, program, shmem

from ._checks import Guarded, SliceSize, expect, limit_gathered_bytes, pattern


@kernel(ratio=(1, 2))
def gather(ffts: int, team: int, gathered: Pointer, source: Pointer, size: int) -> None:
    shmem.util_set_ffts_config(ffts)
    shmem.barrier(team)
    if cce.is_vector():
        for rank in range(cce.get_subblockid(), shmem.team_n_pes(team), cce.get_subblockdim()):
            pe = shmem.team_translate_pe(team, rank, shmem.TEAM_WORLD)
            shmem.getmem(gathered + rank * size, source, size, pe)
    shmem.barrier(team)  # Each source may be reused after this.


def check_settings(settings: Settings) -> None:
    limit_gathered_bytes(settings)
    if (teams := settings.params["teams"]) > settings.pes:
        raise UsageError(f"teams must be 1 to {settings.pes} with {settings.pes} PEs, not {teams}")


@program(chip="950", pes=8, pe_range=(2, 32), validate=check_settings)
def main(size: SliceSize = 256, teams: Annotated[int, Range(1, 32), "how many"] = 2) -> None:
    me, pes = shmem.my_pe(), shmem.n_pes()
    splits = [
        shmem.team_split_strided(shmem.TEAM_WORLD, first, teams, len(range(first, pes, teams)))
        for first in range(teams)
    ]
    (team,) = (each for each in splits if each != shmem.TEAM_INVALID)
    members = range(me % teams, pes, teams)
    source, gathered = Guarded(shmem.malloc, size), Guarded(acl.malloc, len(members) * size)
    acl.write(source.data, pattern(size, me))

    gather[1](shmem.util_get_ffts_config(), team, gathered.data, source.data, size)
    acl.synchronize_stream()
    acl.write(source.data, np.zeros(size, np.uint8))

    for rank, pe in enumerate(members):
        expect(gathered.data + rank * size, pattern(size, pe), f"the slice of rank {rank}")
    gathered.check_guards()
    source.check_guards()
    shmem.team_destroy(team)
