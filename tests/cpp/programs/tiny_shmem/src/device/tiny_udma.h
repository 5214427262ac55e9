// Builds WQEs word by word, as docs/hardware/udma.md lays them out.
#pragma once

#include "tiny_state.h"

constexpr uint64_t SMEM_SHM_DEVICE_META_ADDR = 0x17FF'0000'0000;
constexpr uint64_t SMEM_SHM_DEVICE_GLOBAL_META_SIZE = 0, SMEM_SHM_DEVICE_META_QP_INFO_OFFSET = 8;

// The rings are short, so that a test goes round them.
namespace shm {
constexpr uint32_t UDMA_SQ_BASKBLK_CNT = 4, UDMA_CQ_DEPTH_DEFAULT = 4;
}

enum class DoorbellMode { SW_DB };

struct aclshmemi_udma_wq_ctx_t {
    uint64_t db_addr, amo_addr, buf_addr;
    uint32_t posted_wqes, posted_blocks, depth, wqe_size, wqn;
    DoorbellMode db_mode;
};

struct aclshmemi_udma_cq_ctx_t {
    uint64_t db_addr, buf_addr;
    uint32_t read, depth, cqe_size, cqn;
    DoorbellMode db_mode;
};

struct aclshmemi_ubmem_info_t {
    uint64_t* eid_addr;
    uint64_t addr, len, rmt_token_value, tid, tpn;
    uint32_t rmt_jetty_type : 2, token_value_valid : 1;
};

struct aclshmemi_aiv_udma_info_t {
    struct {
        aclshmemi_ubmem_info_t* mem_ptr;
        aclshmemi_udma_cq_ctx_t *rcq_ptr, *scq_ptr;
        aclshmemi_udma_wq_ctx_t *rq_ptr, *sq_ptr;
    } direct;
    uint32_t qp_num;
};

namespace tiny {

enum Opcode : uint64_t { kWrite = 3, kWriteWithNotify = 5, kRead = 6, kFetchAdd = 11 };

ACLSHMEM_DEVICE auto& tables() {
    const uint64_t place = SMEM_SHM_DEVICE_META_ADDR + SMEM_SHM_DEVICE_META_QP_INFO_OFFSET;
    return (*reinterpret_cast<__gm__ aclshmemi_aiv_udma_info_t**>(place))->direct;
}

// `rest` is all that follows the header.
template <size_t Words>
ACLSHMEM_DEVICE void post(Opcode opcode, __gm__ void* remote, int pe,
                          const uint64_t (&rest)[Words]) {
    __gm__ aclshmemi_udma_wq_ctx_t& queue = tables().sq_ptr[pe];
    const aclshmemi_ubmem_info_t keys = tables().mem_ptr[pe];
    const uint64_t owner = (queue.posted_blocks & queue.depth) == 0, wants_cqe = 1 << 21;
    uint64_t wqe[16] = {
        wants_cqe | keys.token_value_valid << 28 | keys.rmt_jetty_type << 29 | owner << 31 |
            opcode << 40,
        keys.tpn | 1 << 24 | keys.tid << 32,
        keys.eid_addr[0],
        keys.eid_addr[1],
        keys.rmt_token_value + (bug == kWrongToken),
        reinterpret_cast<uint64_t>(aclshmem_ptr(remote, pe)),
    };
    memcpy(wqe + 6, rest, sizeof rest);
    for (size_t block = 0; 8 * block < 6 + Words; block++) {
        const uint64_t slot = queue.posted_blocks++ % queue.depth;
        auto* line = reinterpret_cast<__gm__ char*>(queue.buf_addr + slot * queue.wqe_size);
        memcpy(line, wqe + 8 * block, 64);
        if (bug != (block == 0 ? kNoDcciOfWqe : kNoDcciOfSecondBlock)) {
            dcci(line, SINGLE_CACHE_LINE);
        }
    }
    queue.posted_wqes++;
    st_dev(queue.posted_blocks, reinterpret_cast<__gm__ uint32_t*>(queue.db_addr), 0);
}

}  // namespace tiny

ACLSHMEM_DEVICE void aclshmemx_udma_quiet(int pe) {
    __gm__ aclshmemi_udma_cq_ctx_t& queue = tiny::tables().scq_ptr[pe];
    if (queue.read == tiny::tables().sq_ptr[pe].posted_wqes) {
        return;
    }
    for (; queue.read != tiny::tables().sq_ptr[pe].posted_wqes; queue.read++) {
        auto* cqe = (__gm__ uint32_t*)(queue.buf_addr + queue.read % queue.depth * queue.cqe_size);
        const uint32_t stale_owner = queue.read / queue.depth % 2;
        while ((ld_dev(cqe, 0) >> 2 & 1) == stale_owner) {
        }
        if (ld_dev(cqe, 0) >> 24 != 0) {  // Like the vendor's, it gives up at an error.
            return;
        }
    }
    if (tiny::bug != tiny::kNoCqDoorbell) {
        st_dev(queue.read, reinterpret_cast<__gm__ uint32_t*>(queue.db_addr), 0);
    }
}

ACLSHMEM_DEVICE void aclshmem_putmem_nbi(__gm__ void* dst, __gm__ void* src, uint32_t size,
                                         int pe) {
    tiny::post(tiny::kWrite, dst, pe, {size + (tiny::bug == tiny::kLongWqe) * 8, (uint64_t)src});
}

ACLSHMEM_DEVICE void aclshmem_getmem_nbi(__gm__ void* dst, __gm__ void* src, uint32_t size,
                                         int pe) {
    tiny::post(tiny::kRead, src, pe, {size, (uint64_t)dst});
}

ACLSHMEM_DEVICE void aclshmem_putmem(__gm__ void* dst, __gm__ void* src, uint32_t size, int pe) {
    aclshmem_putmem_nbi(dst, src, size, pe);
    aclshmemx_udma_quiet(pe);
}

ACLSHMEM_DEVICE void aclshmem_getmem(__gm__ void* dst, __gm__ void* src, uint32_t size, int pe) {
    aclshmem_getmem_nbi(dst, src, size, pe);
    aclshmemx_udma_quiet(pe);
}

ACLSHMEM_DEVICE void tiny_put_signal(__gm__ void* dst, __gm__ void* src, uint32_t size,
                                     __gm__ uint64_t* signal, uint64_t value, int pe) {
    const aclshmemi_ubmem_info_t keys = tiny::tables().mem_ptr[pe];
    const uint64_t token = keys.tid | keys.rmt_token_value << 32;
    const auto word = reinterpret_cast<uint64_t>(aclshmem_ptr(signal, pe));
    tiny::post(tiny::kWriteWithNotify, dst, pe, {token, word, value, 0, size, (uint64_t)src});
    aclshmemx_udma_quiet(pe);
}

ACLSHMEM_DEVICE uint64_t tiny_fetch_add(__gm__ uint64_t* word, uint64_t value, int pe) {
    const uint64_t result = tiny::tables().sq_ptr[pe].amo_addr;
    tiny::post(tiny::kFetchAdd, word, pe, {sizeof value, result, value});
    aclshmemx_udma_quiet(pe);
    return ld_dev(reinterpret_cast<__gm__ uint64_t*>(result), 0);
}

// The first step of an atomic that is built on compare-and-swap.
ACLSHMEM_DEVICE uint64_t tiny_peek(__gm__ uint64_t* word, int pe) {
    auto* result = reinterpret_cast<__gm__ uint64_t*>(tiny::tables().sq_ptr[pe].amo_addr);
    aclshmem_getmem(result, word, sizeof *word, pe);
    return ld_dev(result, 0);
}
