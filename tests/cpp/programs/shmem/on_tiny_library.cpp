// Runs on tiny_shmem. The fourth argument is the bug that the library is to have.
#include "job.h"
#include "shmemi_host_common.h"

constexpr int kRounds = 5;

// Each PE hands its word to the next, again and again, and adds up what it gets.
ACLSHMEM_GLOBAL_VECTOR void relay(__gm__ uint64_t* own, __gm__ uint64_t* inbox,
                                  __gm__ uint64_t* sum, Ring ring, tiny::Bug bug) {
    tiny::bug = bug;
    for (int round = 0; round < kRounds; round++) {
        aclshmem_putmem(inbox, own, sizeof *own, ring.next);
        aclshmem_barrier(ACLSHMEM_TEAM_WORLD);
        st_dev(ld_dev(sum, 0) + ld_dev(inbox, 0), sum, 0);
        aclshmem_barrier(ACLSHMEM_TEAM_WORLD);
    }
}

// The first put moves the ring on by one block, so that a later WQE lies across its end.
ACLSHMEM_GLOBAL_VECTOR void signal_and_add(__gm__ uint64_t* own, __gm__ uint64_t* words, Ring ring,
                                           tiny::Bug bug) {
    tiny::bug = bug;
    aclshmem_putmem(words, own, sizeof *own, ring.next);
    tiny_put_signal(words + 8, own, sizeof *own, words + 16, 77, ring.next);
    tiny_fetch_add(words + 24, 5, ring.next);
    const uint64_t seen = tiny_peek(words + 24, ring.previous);
    st_dev(seen == 0 || seen == 5, words + 32, 0);
}

__global__ __aicore__ void mixed_pass(__gm__ uint64_t* seen) {
    if (g_coreType == AscendC::AIV && AscendC::GetBlockIdx() == 1) {
        st_dev(tiny_is_built_for_mixed_kernels(), seen, 0);
    }
}

ACLSHMEM_GLOBAL_VECTOR void vector_pass(__gm__ uint64_t* seen, aclshmem_team_t team) {
    if (team != ACLSHMEM_TEAM_INVALID) {
        aclshmem_barrier(team);
    }
    st_dev(10 * aclshmem_my_pe() + tiny_is_built_for_mixed_kernels(), seen, 0);  // before-init
}

ACLSHMEM_GLOBAL_VECTOR void by_roce() {
    aclshmemx_roce_quiet(0);  // roce
}

void host_calls(Job& job, uint64_t* own, uint64_t* words) {
    aclshmem_putmem(words, own, sizeof *own, job.ring.next);
    job.meet();
    EXPECT(download(words) == 100u + job.ring.previous);
    EXPECT(g_state.mype == job.ring.me && g_state.topo_list[2] == 9);
    aclshmemx_handle_wait({ACLSHMEM_TEAM_WORLD}, job.stream);
    aclshmem_team_t ends;
    aclshmem_team_split_strided(ACLSHMEM_TEAM_WORLD, 0, 2, 2, &ends);
    vector_pass<<<1, nullptr, job.stream>>>(words + 8, ends);
    mixed_pass<<<1, nullptr, job.stream>>>(words + 16);
    job.meet();
    EXPECT(download(words + 8) == 10u * job.ring.me && download(words + 16) == 1);
}

void run(Job& job, tiny::Bug bug) {
    job.start();
    uint64_t *own = upload<uint64_t>({100u + job.ring.me}), *inbox = zeros<uint64_t>(1);
    uint64_t* words = zeros<uint64_t>(40);
    job.meet();
    if (job.runs("host-calls")) {
        host_calls(job, own, words);
    } else if (job.runs("roce")) {
        by_roce<<<1, nullptr, job.stream>>>();
        job.meet();
    } else if (job.runs("signal")) {
        signal_and_add<<<1, nullptr, job.stream>>>(own, words, job.ring, bug);
        job.meet();
        EXPECT(download(words + 8) == 100u + job.ring.previous && download(words + 16) == 77);
        EXPECT(download(words + 24) == 5 && download(words + 32) == 1);
    } else {
        relay<<<1, nullptr, job.stream>>>(own, inbox, words, job.ring, bug);
        job.meet();
        EXPECT(download(words) == kRounds * (100u + job.ring.previous));
    }
}

int main(int, char** argv) {
    Job job(argv);
    job.attributes.option_attr.data_op_engine_type = ACLSHMEM_DATA_OP_UDMA;
    if (job.runs("before-init")) {
        vector_pass<<<1, nullptr, job.stream>>>(nullptr, ACLSHMEM_TEAM_INVALID);
        aclrtSynchronizeStream(job.stream);
    } else if (job.runs("again")) {
        run(job, tiny::kNone);
        aclshmem_finalize();
    }
    run(job, static_cast<tiny::Bug>(atoi(argv[4])));
    return job.finish();
}
