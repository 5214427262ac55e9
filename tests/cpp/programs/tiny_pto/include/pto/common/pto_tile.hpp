#pragma once

namespace pto {

template <typename T>
constexpr bool is_global = false;
#ifdef __CCE_AICORE__
template <typename T>
constexpr bool is_global<__gm__ T> = true;
#endif

struct Extent {
    int64_t values[5];
    PTO_INTERNAL Extent(int64_t last) : values{1, 1, 1, 1, last} {}
};

template <typename T>
struct Row {
    struct Shape {
        static constexpr int64_t staticShape[5] = {1, 1, 1, 1, DYNAMIC};
    };
    using Stride = Extent;
    using RawDType = T;
    static constexpr Layout layout = Layout::ND;
    static const Extent defaultShape;
    static const Extent defaultStride;

    __gm__ T* start;
    AICORE __gm__ T* data() { return start; }
    AICORE int64_t GetShape(int dim) { return defaultShape.values[dim]; }
    AICORE int64_t GetStride(int dim) { return defaultStride.values[dim]; }
};

template <typename T>
const Extent Row<T>::defaultShape{8};
template <typename T>
const Extent Row<T>::defaultStride{1};

}  // namespace pto
