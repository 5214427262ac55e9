// Set-up, the heap, and what each answers at its edges. The other parts each make one mistake.
#include "job.h"

// Programs do declare the library's calls for themselves.
extern void aclshmem_barrier_all();
extern "C" void* aclshmem_malloc(size_t size);

ACLSHMEM_GLOBAL_VECTOR void quiet() {
    aclshmem_quiet();  // kernel-before-init
}

void edges(Job& job) {
    EXPECT(aclshmem_my_pe() == -1 && aclshmem_n_pes() == -1 && util_get_ffts_config() == 0);
    EXPECT(aclshmemx_init_status() == ACLSHMEM_STATUS_NOT_INITIALIZED);
    EXPECT(aclshmem_finalize() == ACLSHMEM_SUCCESS);
    int major = 0, minor = 0;
    char name[ACLSHMEM_MAX_NAME_LEN];
    aclshmem_info_get_version(&major, &minor);
    aclshmem_info_get_name(name);
    EXPECT(major == 1 && minor == 1 && strcmp(name, "ACLSHMEM v1.1.1") == 0);

    aclshmem_team_t early;
    EXPECT(aclshmem_team_split_strided(ACLSHMEM_TEAM_WORLD, 0, 1, 1, &early) ==
           ACLSHMEM_INVALID_PARAM);

    aclshmemx_uniqueid_t id = ACLSHMEM_UNIQUEID_INITIALIZER;
    aclshmemx_init_attr_t attributes;
    EXPECT(aclshmemx_set_conf_store_tls(false, nullptr, 0) == 0 &&
           aclshmemx_get_uniqueid(&id) == 0);
    EXPECT(aclshmemx_set_attr_uniqueid_args(0, 1, -1, &id, &attributes) == ACLSHMEM_INVALID_VALUE);
    aclshmemx_set_attr_uniqueid_args(job.ring.me, job.pes, 1 << 20, &id, &attributes);
    EXPECT(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_UNIQUEID, &attributes) == ACLSHMEM_SUCCESS);
    EXPECT(aclshmemx_init_status() == ACLSHMEM_STATUS_IS_INITIALIZED);

    EXPECT(aclshmem_malloc(0) == nullptr && aclshmem_calloc(4, 0) == nullptr);
    EXPECT(aclshmem_malloc(4 << 20) == nullptr && aclshmem_malloc(SIZE_MAX) == nullptr);
    EXPECT(aclshmem_calloc(SIZE_MAX / 2 + 2, 2) == nullptr);
    EXPECT(aclshmem_align(48, 64) == nullptr && aclshmem_align(0, 64) == nullptr);
    aclshmem_free(nullptr);
    auto* first = static_cast<int32_t*>(aclshmemx_malloc(4));
    aclrtMemset(first, 4, 0xFF, 4);
    aclshmemx_free(first);
    auto* cleared = static_cast<int32_t*>(aclshmemx_calloc(1, 4));
    EXPECT(download(cleared) == 0);
    EXPECT(reinterpret_cast<uintptr_t>(aclshmemx_align(4096, 8)) % 4096 == 0);

    EXPECT(aclshmem_ptr(cleared, job.ring.me) == cleared);
    void* theirs = aclshmem_ptr(cleared, job.ring.next);
    EXPECT(theirs != nullptr && theirs != cleared);
    EXPECT(aclshmem_ptr(cleared, job.pes) == nullptr && aclshmem_ptr(&major, 0) == nullptr);

    aclshmem_team_t team = 0, other = 0;
    EXPECT(aclshmem_team_split_strided(ACLSHMEM_TEAM_WORLD, 1, 1, 2, &team) ==
           ACLSHMEM_INVALID_PARAM);
    EXPECT(team == ACLSHMEM_TEAM_INVALID);
    EXPECT(aclshmem_team_split_2d(team, 1, &team, &other) == ACLSHMEM_INVALID_PARAM);
    EXPECT(other == ACLSHMEM_TEAM_INVALID);
    EXPECT(aclshmem_team_split_strided(ACLSHMEM_TEAM_WORLD, 0, 1, 2, nullptr) ==
           ACLSHMEM_INVALID_PARAM);
    aclshmem_team_destroy(17);
    EXPECT(aclshmemx_set_udma_config(0, 64, 0) == ACLSHMEM_INVALID_VALUE);
    EXPECT(aclshmemx_set_udma_config(0, 128, 0) == 0 && aclshmemx_set_mte_config(256, 64, 1) == 0);

    EXPECT(aclshmemx_finalize(0) == ACLSHMEM_SUCCESS);
    EXPECT(aclshmemx_init_status() != ACLSHMEM_STATUS_IS_INITIALIZED);
    EXPECT(aclshmem_my_pe() == job.ring.me && aclshmem_n_pes() == job.pes);
}

void misuse(Job& job) {
    aclshmemx_init_attr_t& attributes = job.attributes;
    aclshmemx_bootstrap_t bootstrap = ACLSHMEMX_INIT_WITH_DEFAULT;
    if (job.runs("malloc-before-init")) {
        aclshmem_malloc(64);  // malloc-before-init
    } else if (job.runs("kernel-before-init")) {
        quiet<<<1, nullptr, job.stream>>>();
        aclrtSynchronizeStream(job.stream);
        return;
    } else if (job.runs("wrong-count")) {
        attributes.n_pes = 8;
    } else if (job.runs("roce")) {
        attributes.option_attr.data_op_engine_type = ACLSHMEM_DATA_OP_ROCE;
    } else if (job.runs("no-address")) {
        strcpy(attributes.ip_port, "127.0.0.1:8998");
    } else if (job.runs("no-id")) {
        bootstrap = ACLSHMEMX_INIT_WITH_UNIQUEID;
    }
    aclshmemx_init_attr(bootstrap, &attributes);  // wrong-count roce no-address no-id
    if (job.runs("init-twice")) {
        aclshmemx_init_attr(bootstrap, &attributes);  // init-twice
    } else if (job.runs("host-heap")) {
        aclshmemx_malloc(64, HOST_SIDE);  // host-heap
    } else if (job.runs("result-on-host")) {
        int result;
        aclshmem_int32_test(zeros<int32_t>(1), ACLSHMEM_CMP_EQ, 0, &result);  // result-on-host
    }
    aclshmem_finalize();
    aclshmem_barrier_all();  // after-finalize
}

int main(int, char** argv) {
    Job job(argv);
    (job.runs("edges") ? edges : misuse)(job);
    return job.finish();
}
