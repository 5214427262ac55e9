// The parts of the library's insides that its own examples and tests use.
#include "job.h"
#include "opdev/bfloat16.h"
#include "opdev/fp16_t.h"
#include "shmemi_host_common.h"
#include "utils/prof/shmemi_prof.h"

// SHMEM's examples do this before they declare their device functions.
#define inline inline attribute((always_inline))

ACLSHMEM_DEVICE int64_t offset_in_heap(__gm__ void* pointer, __gm__ void* heap) {
    return static_cast<uint32_t>((__gm__ char*)pointer - (__gm__ char*)heap);
}

ACLSHMEM_GLOBAL_VECTOR void read_state(__gm__ int64_t* seen, aclshmem_team_t team) {
    __gm__ aclshmem_device_host_state_t* state = aclshmemi_get_state();
    seen[0] = state->mype * 10 + state->npes;
    seen[1] = state->mte_config.aclshmem_ub + state->mte_config.ub_size + state->mte_config.sync_id;
    seen[2] = state->topo_list[0];
    seen[3] = offset_in_heap(seen, state->heap_base);
    seen[4] = team < 0 ? -1 : state->team_pools[team]->pe_mapping[0];
    seen[5] = state->team_pools[1] != nullptr;
    aclshmem_quiet();
}

// Each core passes a word on to the next, between two marks of the profile.
ACLSHMEM_GLOBAL_VECTOR void relay(__gm__ int64_t* lines) {
    const int64_t core = AscendC::GetBlockIdx();
    SHMEMI_PROF_START(3);
    lines[8 * core] = 100 + core;
    aclshmem_quiet();
    aclshmemi_barrier_core_soft();
    lines[24 + 8 * core] = lines[8 * ((core + 1) % 3)];
    aclshmem_quiet();
    SHMEMI_PROF_END(3);
}

ACLSHMEM_GLOBAL_VECTOR void past_l2(__gm__ int8_t* bytes, int pe) {
    aclshmemx_mte_put_nbi(bytes + 1, bytes, 1, pe, false);
    aclshmem_quiet();
    aclshmemx_mte_get_nbi(bytes + 2, bytes, (__ubuf__ int8_t*)64, 32, 1, pe, 0, false);
    aclshmem_quiet();
}

ACLSHMEM_GLOBAL_VECTOR void pass_on(__gm__ int8_t* bytes, int pe) {
    aclshmem_int8_put(bytes + 1, bytes, 1, pe);
}

void state(Job& job) {
    job.start();
    auto* seen = zeros<int64_t>(6);
    EXPECT(g_state.mype == job.ring.me && g_state.heap_size == (1 << 20) + ACLSHMEM_EXTRA_SIZE);
    EXPECT(g_state.p2p_device_heap_base[job.ring.me] == aclshmemx_get_heap_base());
    read_state<<<1, nullptr, g_state_host.default_stream>>>(seen, ACLSHMEM_TEAM_WORLD);
    job.meet();
    EXPECT(download(seen) == job.ring.me * 10 + 2 && download(seen + 1) == 16 << 10);
    EXPECT(download(seen + 2) == ACLSHMEM_TRANSPORT_MTE && download(seen + 3) == 0x52'0200);

    aclshmem_team_t team;
    aclshmem_team_split_strided(ACLSHMEM_TEAM_WORLD, 1, 1, 1, &team);
    aclshmemx_set_mte_config(512, 64, 2);
    EXPECT(g_state.mte_config.ub_size == 64 && (g_state.team_pools[1] != nullptr) == (team == 1));
    read_state<<<1, nullptr, job.stream>>>(seen, team);
    job.meet();
    EXPECT(download(seen + 1) == 578 && download(seen + 4) == (job.ring.me == 1 ? 1 : -1));

    aclshmem_team_destroy(team);
    read_state<<<1, nullptr, job.stream>>>(seen, ACLSHMEM_TEAM_WORLD);
    job.meet();
    EXPECT(download(seen + 5) == 0);
}

void profile(Job& job) {
    setenv("SHMEM_CYCLE_PROF_PE", "1", 1);
    job.start();
    auto* lines = zeros<int64_t>(48);
    for (int round = 0; round < 2; round++) {
        relay<<<3, nullptr, job.stream>>>(lines);
    }
    job.meet();
    EXPECT(download(lines + 24) == 101 && download(lines + 40) == 100);
    aclshmem_prof_pe_t* kept = nullptr;
    aclshmemx_get_prof(&kept, false);
    EXPECT((kept != nullptr) == (job.ring.me == 1));
    if (kept != nullptr) {
        EXPECT(kept->block_prof[2].ccount[3] == 2 && kept->block_prof[2].cycles[3] > 0);
        EXPECT(kept->pe_id == 1 && kept->block_prof[3].ccount[3] == 0);
    }
}

void short_floats_past_l2(Job& job) {
    op::fp16_t sum = 2048;
    sum += op::fp16_t(1.0F);
    EXPECT(sum == 2048 && op::fp16_t(-2).val == 0xC000 && op::bfloat16(257) == 256);
    job.start();
    int8_t* bytes = upload<int8_t>({static_cast<int8_t>(7 + job.ring.me), 0, 0});
    job.meet();
    past_l2<<<1, nullptr, job.stream>>>(bytes, job.ring.next);
    job.meet();
    EXPECT(download(bytes + 1) == 7 + job.ring.previous &&
           download(bytes + 2) == 7 + job.ring.next);
}

// Each start has a heap, teams and queues of its own.
void again(Job& job) {
    job.attributes.option_attr.data_op_engine_type = ACLSHMEM_DATA_OP_UDMA;
    for (int8_t round = 1; round <= 3; round++) {
        aclshmem_finalize();
        job.attributes.local_mem_size = round << 20;
        job.start();
        EXPECT(aclshmem_malloc((round << 20) - 64) != nullptr && aclshmem_team_n_pes(1) == -1);
        aclshmem_team_t team;
        aclshmem_team_split_strided(ACLSHMEM_TEAM_WORLD, 0, 1, 2, &team);
        int8_t* bytes = upload<int8_t>({round, 0});
        job.meet();
        pass_on<<<1, nullptr, job.stream>>>(bytes, job.ring.next);
        job.meet();
        EXPECT(download(bytes + 1) == round);
    }
}

int main(int, char** argv) {
    Job job(argv);
    (job.runs("state")     ? state
     : job.runs("profile") ? profile
     : job.runs("again")   ? again
                           : short_floats_past_l2)(job);
    return job.finish();
}
