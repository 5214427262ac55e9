#pragma once

#include "kernel_operator.h"

namespace tiny {

enum Bug {
    kNone,
    kNoDcciOfWqe,
    kNoDcciOfSecondBlock,
    kWrongToken,
    kLongWqe,
    kNoCqDoorbell,
    kBarrierSkipsPeer,
    kNoDcciOfFlag
};
[[block_local]] inline Bug bug;

}  // namespace tiny

ACLSHMEM_DEVICE __gm__ void* aclshmemi_get_extra_context_addr(uint32_t) {
    return reinterpret_cast<__gm__ void*>(0x17FF'0001'0000);
}

ACLSHMEM_DEVICE __gm__ aclshmem_device_host_state_t& tiny_state() {
    return *static_cast<__gm__ aclshmem_device_host_state_t*>(aclshmemi_get_extra_context_addr(0));
}

ACLSHMEM_DEVICE int aclshmem_my_pe() { return tiny_state().mype; }

ACLSHMEM_DEVICE __gm__ char* aclshmem_ptr(__gm__ void* pointer, int pe) {
    const uint64_t offset = (uint64_t)pointer - (uint64_t)tiny_state().heap_base;
    return (__gm__ char*)((uint64_t)tiny_state().p2p_device_heap_base[pe] + offset);
}

ACLSHMEM_DEVICE void aclshmemx_roce_quiet(int) { dsb(DSB_ALL); }

ACLSHMEM_DEVICE bool tiny_is_built_for_mixed_kernels() {
#ifdef __CCE_AICORE_ENABLE_MIX__
    return true;
#else
    return false;
#endif
}
