// The second file of ordinary.cpp's program. Each of the two has a static kernel called `mark`.
#include "device.h"

__aicore__ int tripled(int number) { return 3 * number; }

static __global__ __aicore__ void mark(__gm__ int* out) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    out[0] += 2;
    write_back();
}

void launch_other_mark(int* out, void* stream) { mark<<<1, nullptr, stream>>>(out); }
