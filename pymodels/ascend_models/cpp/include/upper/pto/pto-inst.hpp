// Of PTO, SYNCALL and the types that it takes. docs/api/pto.md says what it does.
#pragma once

#include <stdint.h>

#define AICORE __aicore__
#define PTO_INLINE inline
#define PTO_INTERNAL AICORE PTO_INLINE
#define PTO_INST PTO_INTERNAL
#define PTO_STATIC_ASSERT(...) static_assert(__VA_ARGS__)

// These give a kernel its ratio through a record in the device binary. To ignore one would run the
// kernel on the wrong cores.
#define COSIM_NO_KERNEL_META(MACRO)                            \
    static_assert(false, "ascend-cosim does not model " #MACRO \
                         "; give the kernel [[bisheng::core_ratio]], or use --ratio")
#define PTO_SYNCALL_AIV_KERNEL_META(...) COSIM_NO_KERNEL_META(PTO_SYNCALL_AIV_KERNEL_META)
#define PTO_SYNCALL_AIC_KERNEL_META(...) COSIM_NO_KERNEL_META(PTO_SYNCALL_AIC_KERNEL_META)
#define PTO_SYNCALL_MIX_AIC_KERNEL_META(...) COSIM_NO_KERNEL_META(PTO_SYNCALL_MIX_AIC_KERNEL_META)

#if __NPU_ARCH__ == 3510
#define PTO_NPU_ARCH_A5
#elif __NPU_ARCH__ == 2201
#define PTO_NPU_ARCH_A2A3
#endif

#include "cosim/pto/holders.h"
#include "cosim/pto/syncall.h"
