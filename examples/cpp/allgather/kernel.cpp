// Each PE pushes its own slice to the same place on every other PE, by UDMA.
#include "kernel_operator.h"
#include "shmem.h"

extern "C" [[bisheng::core_ratio(0, 1)]] __global__ __aicore__ void all_gather(
    __gm__ uint8_t* slices, uint32_t size) {
    AscendC::TPipe pipe;
    AscendC::TBuf<AscendC::TPosition::VECCALC> request;  // Each put builds its WQE here.
    pipe.InitBuffer(request, 128);
    auto* staging = reinterpret_cast<__ubuf__ uint8_t*>(request.Get<uint8_t>().GetPhyAddr());

    const int me = aclshmem_my_pe(), pes = aclshmem_n_pes();
    __gm__ uint8_t* own = slices + uint64_t{size} * me;
    for (int step = 1; step < pes; step++) {
        aclshmemx_udma_put_nbi(own, own, staging, size, (me + step) % pes);
    }
    // A barrier does not wait for UDMA, so each queue is emptied first.
    for (int step = 1; step < pes; step++) {
        aclshmemx_udma_quiet((me + step) % pes);
    }
    aclshmemx_barrier_all_vec();
}

void launch_all_gather(void* stream, uint8_t* slices, uint32_t size) {
    all_gather<<<1, nullptr, stream>>>(slices, size);
}
