// Ordinary C++17 on the cores. The host checks each result with `assert`.
#include <algorithm>
#include <array>
#include <cstring>
#include <iostream>
#include <map>
#include <new>
#include <numeric>
#include <string>
#include <tuple>
#include <vector>

#include "device.h"

__aicore__ int tripled(int number);  // In ordinary_more.cpp, as is the launch below.
void launch_other_mark(int* out, void* stream);

#define VECTOR_KERNEL [[bisheng::core_ratio(0, 1)]] __global__ __aicore__

struct Small {
    int16_t a;
    float b;
    int64_t c;
};
struct Large {
    int8_t sign;
    int64_t offsets[5];
    __gm__ int64_t* out;
};
struct Empty {};
enum class Colour : uint8_t { red = 1, blue = 200 };
struct Fields {
    uint32_t low : 3, middle : 13, high : 8;
    uint8_t neighbour;
};

template <typename T, int Scale>
VECTOR_KERNEL void arguments(__gm__ T* out, Small small, Empty, Large large, bool yes,
                             Colour colour, half h, bfloat16_t b, double d, int, int8_t last) {
    out[0] = Scale * (small.a + small.b + small.c);
    out[1] = yes ? static_cast<T>(colour) : 0;
    out[2] = static_cast<float>(h) + static_cast<float>(b) + d + last;
    *large.out = large.sign * large.offsets[4];
    write_back();
}

// Each core changes its own copy of the argument, and of the block-local variable.
__BLOCK_LOCAL__ int visits = 10;
VECTOR_KERNEL void own_copies(__gm__ int* out, Small small) {
    small.a += block_idx;
    visits += get_block_idx();
    out[16 * block_idx + 1] = out[16 * block_idx];  // A load, at which the other cores get a turn.
    out[16 * block_idx] = 1000 * small.a + visits + 100 * block_num;
    write_back();
}

class Shape {
public:
    __aicore__ virtual int corners() const { return 0; }
};
class Square : public Shape {
public:
    __aicore__ int corners() const override { return 4; }
};

__aicore__ inline int64_t by_value(Large large) { return large.offsets[1]; }
__aicore__ inline Small made(int16_t a) { return {a, 1.5f, 7}; }
constexpr int kPrimes[] = {2, 3, 5, 7};

VECTOR_KERNEL __attribute__((aligned(64))) void language(__gm__ int* out, __gm__ Large* large,
                                                         __gm__ Small* smalls) {
    std::array<int, 4> squares{};
    int count = 0;
    const auto square = [&count](auto n) { return ++count, n * n; };
    for (int i = 0; i < 4; i++) {
        squares[i] = square(kPrimes[i]);
    }
    const auto [first, second] = std::make_pair(squares[3], std::max(count, out[15]));
    const Square shape;
    const Shape& any = shape;
    int (*function)(int) = tripled;
    using std::min;
    out[0] = min(first, 99) + max(second, int64_t{0});
    out[1] = any.corners() + function(5);
    out[2] = by_value(*large);
    out[3] = "abc"[count - 2];
    smalls[1] = made(9);
    smalls[0] = smalls[1];
    new (out + 4) int(44);
    const float one = 1;
    std::memcpy(out + 5, &one, sizeof one);
    std::memset(out + 6, 1, 8);
    write_back();
}

// UB has not been written, and a bit-field's store loads its word first.
VECTOR_KERNEL void bit_fields(__gm__ Fields* out) {
    auto* fields = reinterpret_cast<__ubuf__ Fields*>(0);
    fields->low = 5;
    fields->middle = 4000;
    fields->high = 200;
    fields->neighbour = 77;
    out->low = fields->low;
    out->middle = fields->middle + 1;
    out->high = fields->high;
    auto* plain = (uint8_t*)&fields->neighbour;
    out->neighbour = *plain + *(__ubuf__ uint8_t*)plain + *(uint8_t*)(__ubuf__ uint8_t*)3;
    write_back();
}

VECTOR_KERNEL void narrow_floats(__gm__ half* halves, __gm__ bfloat16_t* brains) {
    halves[1] = halves[0] * static_cast<half>(3) + static_cast<half>(2049);
    brains[1] = static_cast<bfloat16_t>(static_cast<float>(brains[0]) + 257.0f);
    write_back();
}

// A static variable is in global memory, so it outlives the launch.
VECTOR_KERNEL void counted(__gm__ int* out) {
    static int launches = 40;
    *out = ++launches;
    write_back();
}

[[bisheng::core_ratio(0, 1)]] static __global__ __aicore__ void mark(__gm__ int* out) {
    out[0] = 1;
    write_back();
}

// Both kinds of core run one kernel, each as its own macros compiled it.
__global__[aicore] void kinds(__gm__ int* out) {
    if ASCEND_IS_AIC {
        out[0] = 100 + AscendC::GetBlockIdx();
    }
#if defined(__DAV_VEC__)
    out[16 + 16 * AscendC::GetBlockIdx()] = 200 + AscendC::GetSubBlockIdx();
#endif
    write_back();
}

std::map<std::string, int> seen = {{"launches", 0}};  // Each PE has its own.

int main(int, char** argv) {
    Device device;
    const auto ints = [&](size_t count) { return device.zeros<int>(count); };
    assert(seen["launches"]++ == 0);

    double* doubles = device.zeros<double>(8);
    int64_t* wide = device.zeros<int64_t>(8);
    arguments<double, 2><<<1, nullptr, device.stream>>>(doubles, {1, 0.5f, 10}, {},
                                                        {-1, {0, 0, 0, 0, 99}, wide}, true,
                                                        Colour::blue, 0.25f, 8.0f, 1e3, 0, -3);
    device.wait();
    assert(device.read(doubles) == 23 && device.read(doubles + 1) == 200);
    assert(device.read(doubles + 2) == 1005.25 && device.read(wide) == -99);

    int* out = ints(64);
    own_copies<<<3, nullptr, device.stream>>>(out, {5, 0, 0});
    device.wait();
    for (int block = 0; block < 3; block++) {
        assert(device.read(out + 16 * block) == 1000 * (5 + block) + 310 + block);
    }

    out = ints(16);
    const Large given = {0, {0, 31}, nullptr};
    Large* large = device.zeros<Large>(1);
    Small* smalls = device.zeros<Small>(2);
    aclrtMemcpy(large, sizeof given, &given, sizeof given, ACL_MEMCPY_HOST_TO_DEVICE);
    language<<<1, nullptr, device.stream>>>(out, large, smalls);
    device.wait();
    std::vector<int> got(8);
    aclrtMemcpy(got.data(), 32, out, 32, ACL_MEMCPY_DEVICE_TO_HOST);
    assert((got == std::vector<int>{53, 19, 31, 'c', 44, 0x3f800000, 0x01010101, 0x01010101}));
    assert(device.read(smalls).a == 9 && device.read(smalls).c == 7);

    Fields* fields = device.zeros<Fields>(1);
    bit_fields<<<1, nullptr, device.stream>>>(fields);
    device.wait();
    const Fields packed = device.read(fields);
    assert(packed.low == 5 && packed.middle == 4001 && packed.high == 200 &&
           packed.neighbour == 231);

    half* halves = device.zeros<half>(2);
    bfloat16_t* brains = device.zeros<bfloat16_t>(2);
    narrow_floats<<<1, nullptr, device.stream>>>(halves, brains);
    device.wait();
    assert(device.read(halves + 1) == 2048.0f && device.read(brains + 1) == 256.0f);

    out = ints(48);
    counted<<<1, nullptr, device.stream>>>(out);
    counted<<<1, nullptr, device.stream>>>(out);
    mark<<<1, nullptr, device.stream>>>(out + 16);
    launch_other_mark(out + 32, device.stream);
    device.wait();
    assert(device.read(out) == 42 && device.read(out + 16) == 1 && device.read(out + 32) == 2);

    kinds<<<1, nullptr, device.stream>>>(out);
    device.wait();
    assert(device.read(out) == 100 && device.read(out + 16) == 200 && device.read(out + 32) == 201);

    std::cout << "I am " << argv[1] << " of " << argv[2] << ", on an " << aclrtGetSocName()
              << "\nno newline";
    std::cerr << "and a complaint" << std::endl;
}
