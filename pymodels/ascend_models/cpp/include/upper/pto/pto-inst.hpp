// Of PTO, SYNCALL and communication, with the tiles that they take. docs/api/pto.md has the rules.
#pragma once

#include "cosim/pto/comm.h"
#include "cosim/pto/syncall.h"

// These give a kernel its ratio through a record in the device binary. To ignore one would run the
// kernel on the wrong cores.
#define COSIM_NO_KERNEL_META(MACRO)                            \
    static_assert(false, "ascend-cosim does not model " #MACRO \
                         "; give the kernel [[bisheng::core_ratio]], or use --ratio")
#define PTO_SYNCALL_AIV_KERNEL_META(...) COSIM_NO_KERNEL_META(PTO_SYNCALL_AIV_KERNEL_META)
#define PTO_SYNCALL_AIC_KERNEL_META(...) COSIM_NO_KERNEL_META(PTO_SYNCALL_AIC_KERNEL_META)
#define PTO_SYNCALL_MIX_AIC_KERNEL_META(...) COSIM_NO_KERNEL_META(PTO_SYNCALL_MIX_AIC_KERNEL_META)
