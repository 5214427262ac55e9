// Hand-made flags with no annotation. The argument says how many signals each wait should ask for.
#include <cstdio>
#include <cstdlib>

#include "device.h"

constexpr int kFlag = 128, kRow = 8;

__aicore__ void post(__gm__ int32_t* flag, int value) {
    auto* tile = reinterpret_cast<__ubuf__ int32_t*>(0);
    tile[0] = value;
    pipe_barrier(PIPE_ALL);
    copy_ubuf_to_gm(flag, tile, 0, 1, 1, 0, 0);
    pipe_barrier(PIPE_ALL);
}

struct Waiter {
    __gm__ int32_t* flag;
    int last = 0;

    __aicore__ void fetch() {
        auto* tile = reinterpret_cast<__ubuf__ int32_t*>(0);
        copy_gm_to_ubuf(tile, flag, 0, 1, 1, 0, 0);
        pipe_barrier(PIPE_ALL);
        last = tile[0];
    }
    __aicore__ bool has_reached(int least) {
        fetch();
        return last - least >= 0;
    }
};

[[bisheng::core_ratio(0, 1)]] __global__ __aicore__ void work(__gm__ int32_t* data, int least) {
    __gm__ int32_t* flag = data + kFlag;
    if (block_idx == 0) {
        post(flag, 1);
        st_dev(5, data, 0);  // here
        dsb(DSB_DDR);
        post(flag, 2);
        return;
    }
    for (int i = 0; i < 50 && block_idx < 4; i++) {
        ld_dev(flag + 4 * kRow, 0);
    }
    if (block_idx == 1) {
        for (Waiter waiter{flag}; !waiter.has_reached(least);) {
        }
        ld_dev(data, 0);  // here
    } else if (block_idx == 2) {
        int tries = 0;
        do {
            assert(++tries < 100000);
            dcci(flag, SINGLE_CACHE_LINE);
        } while (*flag < least);
        ld_dev(data, 0);  // here
    } else if (block_idx == 3) {
    again:
        if (ld_dev(flag, 0) < least) {
            goto again;
        }
        ld_dev(data, 0);  // here
    } else {              // This one comes early, and really goes round.
        for (Waiter waiter{flag}; !waiter.has_reached(2);) {
        }
        assert(ld_dev(data, 0) == 5);
    }
}

int main(int, char** argv) {
    Device device;
    int32_t* data = device.zeros<int32_t>(256);
    work<<<5, nullptr, device.stream>>>(data, atoi(argv[1]));
    while (device.read(data + kFlag) != 2) {
    }
    FILE* log = fopen(argv[2], "a");
    assert(log != nullptr);
    fprintf(log, "%d\n", device.read(data));
    fclose(log);
    device.wait();
}
