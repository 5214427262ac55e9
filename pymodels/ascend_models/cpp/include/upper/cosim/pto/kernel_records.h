// The macros that give an `extern "C"` kernel its ratio, by a record that the build reads.
#pragma once

#include <stdint.h>

namespace cosim {

struct RatioRecord {
    struct {
        uint16_t type, length;
    } head;
    uint16_t cubes, vectors;
};

}  // namespace cosim

#define PTO_SYNCALL_MIX_AIC_KERNEL_META(KERNEL, CUBES, VECTORS) \
    static const cosim::RatioRecord cosim_ratio_of_##KERNEL     \
        __attribute__((used, section(".ascend.meta." #KERNEL))) = {{3, 4}, CUBES, VECTORS}
#define PTO_SYNCALL_AIV_KERNEL_META(KERNEL) PTO_SYNCALL_MIX_AIC_KERNEL_META(KERNEL, 0, 1)
#define PTO_SYNCALL_AIC_KERNEL_META(KERNEL) PTO_SYNCALL_MIX_AIC_KERNEL_META(KERNEL, 1, 0)
