// A running sum travels from PE 0 to the last PE. Each hop is one put with a signal behind it, and
// no barrier is needed. The kernel and its host share this file. Arguments: PES PE.
#include <array>
#include <iostream>
#include <string>

#include "acl/acl.h"
#include "kernel_operator.h"
#include "shmem.h"

constexpr int kCount = 16;  // One cache line of floats.

struct alignas(64) Mailbox {
    float sums[kCount];
    uint64_t arrived;  // In a line of its own, so that a write-back of the sums cannot erase it.
};

[[bisheng::core_ratio(0, 1)]] __global__ __aicore__ void add_and_pass_on(__gm__ Mailbox* box) {
    const int me = aclshmem_my_pe();
    if (me > 0) {
        aclshmem_uint64_wait_until(&box->arrived, ACLSHMEM_CMP_EQ, 1);
    }
    for (int i = 0; i < kCount; i++) {
        box->sums[i] += i * (me + 1);
    }
    // UDMA reads memory, and not this core's cache.
    dcci(box->sums, SINGLE_CACHE_LINE);
    dsb(DSB_DDR);
    if (me + 1 < aclshmem_n_pes()) {
        aclshmemx_udma_put_signal_nbi(box->sums, box->sums, kCount, &box->arrived, 1, me + 1);
        aclshmemx_udma_quiet(me + 1);
    }
}

int main(int, char** argv) {
    const int pes = std::stoi(argv[1]), pe = std::stoi(argv[2]);
    aclrtSetDevice(pe % 8);
    aclshmemx_init_attr_t attributes{pe, pes, "tcp://127.0.0.1:8998", 1 << 30};
    attributes.option_attr.data_op_engine_type = ACLSHMEM_DATA_OP_UDMA;
    aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attributes);

    // calloc clears the mailbox before the PEs meet, so no peer's put can come first.
    auto* box = static_cast<Mailbox*>(aclshmem_calloc(1, sizeof(Mailbox)));
    add_and_pass_on<<<1, nullptr, nullptr>>>(box);
    aclrtSynchronizeStream(nullptr);

    std::array<float, kCount> sums;
    aclrtMemcpy(sums.data(), sizeof sums, box->sums, sizeof sums, ACL_MEMCPY_DEVICE_TO_HOST);
    int wrong = 0;
    for (int i = 0; i < kCount; i++) {
        wrong += sums[i] != i * (pe + 1) * (pe + 2) / 2;
    }
    std::cout << "the last sum is " << sums.back() << ", and " << wrong << " are wrong\n";
    aclshmem_free(box);
    aclshmem_finalize();
    return wrong;
}
