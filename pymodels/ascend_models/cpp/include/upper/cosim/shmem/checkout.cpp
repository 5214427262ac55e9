// The part of our host library that is built against a checkout of SHMEM, whose shmem.h this is.
// ascend_models/cpp/shmem_checkout.py is the rest.
#include "kernel_operator.h"
#include "shmem.h"

#ifdef ACLSHMEM_RELAY_SUPPORT
#error "ascend-cosim does not model relayed UDMA"
#endif

#include "cosim/shmem/layout.h"

#if !defined(__DAV_VEC__) && !defined(__DAV_CUBE__)
#define COSIM_HOST extern "C"
#include "cosim/shmem/host_library.h"
// This needs the library.
#include "cosim/shmem/host_state.h"
#endif

namespace cosim::shmem {

__aicore__ inline void describe_constant(const char* name, uint64_t value) {
    tell("shmem_state.describe_constant", {text(name), value});
}

template <typename Record>
__aicore__ inline void describe_blank(const char* name, const Record& blank) {
    tell("shmem_state.describe_blank", {text(name), bytes(&blank, sizeof blank)});
}

__aicore__ inline void describe_barriers() {
    using State = aclshmem_device_host_state_t;
    COSIM_FIELD(State, sync_pool), COSIM_FIELD(State, sync_counter);
    COSIM_FIELD(State, core_sync_pool), COSIM_FIELD(State, core_sync_counter);
    describe_constant("teams", ACLSHMEM_MAX_TEAMS);
    describe_constant("team_flags", SYNC_ARRAY_SIZE);
    describe_constant("team_counter", SYNC_COUNTER_SIZE);
    describe_constant("core_flags", ACLSHMEM_CORE_SYNC_POOL_SIZE);
    describe_constant("core_counter", ACLSHMEM_CORE_SYNC_COUNTER_SIZE);
}

__aicore__ inline void describe_udma() {
    using State = aclshmem_device_host_state_t;
    COSIM_FIELD(State, qp_info);
    describe_constant("udma_pointer", SMEM_SHM_DEVICE_META_ADDR + SMEM_SHM_DEVICE_GLOBAL_META_SIZE +
                                          SMEM_SHM_DEVICE_META_QP_INFO_OFFSET);
    describe_constant("sq_depth", shm::UDMA_SQ_BASKBLK_CNT);
    describe_constant("cq_depth", shm::UDMA_CQ_DEPTH_DEFAULT);

    using Udma = aclshmemi_aiv_udma_info_t;
    COSIM_FIELD(Udma, direct.sq_ptr), COSIM_FIELD(Udma, direct.rq_ptr);
    COSIM_FIELD(Udma, direct.scq_ptr), COSIM_FIELD(Udma, direct.rcq_ptr);
    COSIM_FIELD(Udma, direct.mem_ptr);
    Udma udma{};
    udma.qp_num = 1;
    describe_blank("Udma", udma);

    using SendQueue = aclshmemi_udma_wq_ctx_t;
    COSIM_FIELD(SendQueue, wqn), COSIM_FIELD(SendQueue, buf_addr), COSIM_FIELD(SendQueue, wqe_size);
    COSIM_FIELD(SendQueue, depth), COSIM_FIELD(SendQueue, db_addr),
        COSIM_FIELD(SendQueue, amo_addr);
    SendQueue send{};
    send.db_mode = decltype(send.db_mode)::SW_DB;
    describe_blank("SendQueue", send);

    using DoneQueue = aclshmemi_udma_cq_ctx_t;
    COSIM_FIELD(DoneQueue, cqn), COSIM_FIELD(DoneQueue, buf_addr), COSIM_FIELD(DoneQueue, cqe_size);
    COSIM_FIELD(DoneQueue, depth), COSIM_FIELD(DoneQueue, db_addr);
    DoneQueue done{};
    done.db_mode = send.db_mode;
    describe_blank("DoneQueue", done);

    using Region = aclshmemi_ubmem_info_t;
    COSIM_FIELD(Region, tpn), COSIM_FIELD(Region, tid), COSIM_FIELD(Region, rmt_token_value);
    COSIM_FIELD(Region, len), COSIM_FIELD(Region, addr), COSIM_FIELD(Region, eid_addr);
    Region region{};
    region.token_value_valid = true;
    region.rmt_jetty_type = 1;
    describe_blank("Region", region);
}

// It runs for the host, on no core, so it must not touch device memory.
ACLSHMEM_GLOBAL_VECTOR void describe_checkout() {
    describe_constant("state", reinterpret_cast<uint64_t>(aclshmemi_get_extra_context_addr(0)));
    describe_state();
    describe_barriers();
    describe_udma();
}

// Python's DeviceCall.
enum class Call : uint64_t { kBarrier, kBarrierVec, kUdmaQuiet, kPut, kPutNbi, kGet, kGetNbi };

// `number` is a team or a PE.
__aicore__ inline void make_call(Call call, int number, __gm__ void* dst, __gm__ void* src,
                                 uint64_t size) {
    switch (call) {
        case Call::kBarrier:
            return aclshmem_barrier(number);
        case Call::kBarrierVec:
            return aclshmemx_barrier_vec(number);
        case Call::kUdmaQuiet:
            return aclshmemx_udma_quiet(number);
        case Call::kPut:
            return aclshmem_putmem(dst, src, size, number);
        case Call::kPutNbi:
            return aclshmem_putmem_nbi(dst, src, size, number);
        case Call::kGet:
            return aclshmem_getmem(dst, src, size, number);
        case Call::kGetNbi:
            return aclshmem_getmem_nbi(dst, src, size, number);
    }
}

ACLSHMEM_GLOBAL_VECTOR void call_on_vector_core(Call call, int64_t number, __gm__ void* dst,
                                                __gm__ void* src, uint64_t size) {
    make_call(call, number, dst, src, size);
}

__mix__(1, 2) __global__ void call_on_block(Call call, int64_t number, __gm__ void* dst,
                                            __gm__ void* src, uint64_t size) {
    make_call(call, number, dst, src, size);
}

}  // namespace cosim::shmem
