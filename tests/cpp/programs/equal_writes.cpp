// Two cores store equal values to the same words, from input that is all ones. With an argument of
// 16 each has its own input, and the marked stores are equal only by luck. With 0 they share it.
#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "device.h"

using Words = __gm__ int32_t*;

[[block_local]] int kept;

__aicore__ bool is_positive(Words source) {
    if (source[0] > 0) {
        return true;
    }
    return false;
}

__aicore__ std::pair<int, int> and_seven(int value) { return {value, 7}; }
__aicore__ std::pair<long, long> and_eight(long value) { return {value, 8}; }

struct Tally {
    int total = 0, round = 0, most = 0;

    __aicore__ void take(int value) {
        total += value;
        round++;
        if (value > most) {
            most = value;
        }
    }
};

__aicore__ void count_if(int& count, bool holds) {
    if (holds) {
        count++;
    }
}

__aicore__ void by_luck(Words out, Words source) {
    st_dev(ld_dev(source, 0), out++, 0);  // here
    int total = 0;
    Tally tally;
    for (int i = 0; i < 4; i++) {
        total += source[i];
        tally.take(source[i]);
    }
    st_dev(total, out++, 0);                               // here
    st_dev(tally.most, out++, 0);                          // here
    st_dev(source[0] > 0 ? 1 : 0, out++, 0);               // here
    st_dev(source[0] > 0 && source[1] > 0, out++, 0);      // here
    st_dev(is_positive(source), out++, 0);                 // here
    st_dev(std::max(total, 9), out++, 0);                  // here
    st_dev(and_seven(total).first, out++, 0);              // here
    st_dev(and_eight(total).first, out++, 0);              // here
    st_dev(static_cast<int>(source[0] * 0.5f), out++, 0);  // here
    int found = -1, count = 0, kind = 0;
    for (int i = 0; i < 4; i++) {
        if (source[i] == 5) {
            found = i;
            break;
        }
    }
    st_dev(found, out++, 0);  // here
    count_if(count, source[0] == 0);
    st_dev(count, out++, 0);  // here
    switch (source[0]) {
        case 1:
            kind = 3;
            break;
        case 2:
            kind = 4;
    }
    st_dev(kind, out++, 0);  // here
    const int table[] = {5, 6, 7};
    st_dev(table[source[0]], out++, 0);  // here
    kept = total;
    st_dev(kept, out++, 0);  // here
    __ubuf__ int32_t* tile = nullptr;
    tile[0] = total + 1;
    tile[0] += 2;
    st_dev(tile[0], out++, 0);  // here
}

__aicore__ void for_any_input(Words out, Words source, Words shared, int argument) {
    if (ld_dev(source, 0) == 1) {
        st_dev(1, out, 0);
    }
    int value = source[0];
    st_dev(argument < 0 ? value : argument, ++out, 0);
    st_dev(and_seven(value).second, ++out, 0);
    st_dev(and_eight(value).second, ++out, 0);
    value = 0;
    st_dev(value, ++out, 0);
    Tally own, common;
    for (int round = 0; round < source[0] + 2; round++) {
        if (source[round] == 0) {
            continue;
        }
        st_dev(round, out + 1 + round, 0);
    }
    out += 4;
    int most = 0;
    for (int i = 0; i < 4; i++) {
        own.take(source[i]);
        const int next = shared[(i + get_block_idx()) % 4];
        common.take(next);
        most = std::max(most, next);
    }
    st_dev(own.round, out++, 0);
    st_dev(common.total, out++, 0);
    st_dev(common.most, out++, 0);
    st_dev(most, out++, 0);
}

[[bisheng::core_ratio(0, 1)]] __global__ __aicore__ void work(Words out, Words input, int stride) {
    Words source = input + stride * get_block_idx();
    by_luck(out, source);
    for_any_input(out + 32, source, input, stride);
}

int main(int, char** argv) {
    Device device;
    int32_t *out = device.zeros<int32_t>(64), *input = device.zeros<int32_t>(64);
    const std::vector<int32_t> ones(64, 1);
    aclrtMemcpy(input, 256, ones.data(), 256, ACL_MEMCPY_HOST_TO_DEVICE);
    work<<<2, nullptr, device.stream>>>(out, input, atoi(argv[1]));
    device.wait();
}
