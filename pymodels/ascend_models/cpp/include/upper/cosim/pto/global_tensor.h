// PTO's view of global memory: a pointer, with a shape and strides in five dimensions.
#pragma once

#include <type_traits>

#include "cosim/pto/types.h"

namespace cosim {

// Fills in the dynamic ones of five numbers, given either all five or just those. Others are 1.
template <typename... Numbers>
constexpr void fill_dimensions(int64_t (&values)[5], const int64_t (&fixed)[5], Numbers... given) {
    const int64_t numbers[] = {static_cast<int64_t>(given)..., 1, 1, 1, 1, 1};
    for (int dim = 0, next = 0; dim < 5; dim++) {
        const bool is_dynamic = fixed[dim] == pto::DYNAMIC;
        values[dim] = is_dynamic ? numbers[next] : fixed[dim];
        next += is_dynamic || sizeof...(given) == 5;
    }
}

template <typename... Numbers>
using IfNumbers = std::enable_if_t<(std::is_convertible_v<Numbers, int64_t> && ...), int>;

}  // namespace cosim

namespace pto {

#define COSIM_DIMENSIONS(NAME, VALUES)                                                        \
    template <int64_t N0 = DYNAMIC, int64_t N1 = DYNAMIC, int64_t N2 = DYNAMIC,               \
              int64_t N3 = DYNAMIC, int64_t N4 = DYNAMIC>                                     \
    struct NAME {                                                                             \
        static constexpr int64_t static##NAME[5] = {N0, N1, N2, N3, N4};                      \
        int64_t VALUES[5] = {};                                                               \
        template <typename... Numbers, cosim::IfNumbers<Numbers...> = 0>                      \
        constexpr NAME(Numbers... given) {                                                    \
            constexpr int count = sizeof...(given),                                           \
                          dynamic = (N0 < 0) + (N1 < 0) + (N2 < 0) + (N3 < 0) + (N4 < 0);     \
            static_assert(count == 0 || count == 5 || count == dynamic,                       \
                          "a " #NAME " takes five numbers, or one for each that is DYNAMIC"); \
            cosim::fill_dimensions(VALUES, {N0, N1, N2, N3, N4}, given...);                   \
        }                                                                                     \
    };
COSIM_DIMENSIONS(Shape, shape)
COSIM_DIMENSIONS(Stride, stride)
#undef COSIM_DIMENSIONS

// The shape and the strides of one dense matrix.
template <typename T, int64_t Rows = DYNAMIC, int64_t Cols = DYNAMIC, Layout Form = Layout::ND>
struct TileShape2D : Shape<1, 1, 1, Rows, Cols> {
    static_assert(Form != Layout::NZ, "ascend-cosim does not model the layout NZ");
    using Parent = Shape<1, 1, 1, Rows, Cols>;
    using Parent::Parent;
    constexpr TileShape2D(int64_t rows, int64_t cols) : Parent(1, 1, 1, rows, cols) {}
};

template <int64_t Rows, int64_t Cols, bool ByRows,
          int64_t All = Rows == DYNAMIC || Cols == DYNAMIC ? DYNAMIC : Rows * Cols>
using DenseStride = Stride<All, All, All, ByRows ? Cols : 1, ByRows ? 1 : Rows>;

template <typename T, int64_t Rows = DYNAMIC, int64_t Cols = DYNAMIC, Layout Form = Layout::ND>
struct BaseShape2D : DenseStride<Rows, Cols, Form == Layout::ND> {
    static_assert(Form != Layout::NZ, "ascend-cosim does not model the layout NZ");
    using Parent = DenseStride<Rows, Cols, Form == Layout::ND>;
    constexpr BaseShape2D() = default;
    // Of the last two strides, the layout has fixed one at 1.
    constexpr BaseShape2D(int64_t rows, int64_t cols)
        : Parent(rows * cols, rows * cols, rows * cols, cols, rows) {}
};

template <typename Element, typename ShapeOf, typename StrideOf, Layout Form = Layout::ND>
class GlobalTensor {
public:
    using RawDType = std::remove_cv_t<Element>;
    using DType = __gm__ RawDType;
    using Shape = ShapeOf;
    using Stride = StrideOf;
    static constexpr Layout layout = Form;
    static constexpr const auto& staticShape = Shape::staticShape;
    static constexpr const auto& staticStride = Stride::staticStride;

    __aicore__ GlobalTensor(DType* start = nullptr, const Shape& shape = {},
                            const Stride& stride = {})
        : start_(start), shape_(shape), stride_(stride) {}

    __aicore__ DType* data() { return start_; }
    __aicore__ void SetAddr(DType* start) { start_ = start; }
    __aicore__ int64_t GetShape(int dim) { return 0 <= dim && dim < 5 ? shape_.shape[dim] : -1; }
    __aicore__ int64_t GetStride(int dim) { return 0 <= dim && dim < 5 ? stride_.stride[dim] : -1; }

    template <int Dim>
    static constexpr int64_t GetShape() {
        static_assert(Shape::staticShape[Dim] != DYNAMIC, "this dimension is DYNAMIC");
        return Shape::staticShape[Dim];
    }
    template <int Dim>
    static constexpr int64_t GetStride() {
        static_assert(Stride::staticStride[Dim] != DYNAMIC, "this stride is DYNAMIC");
        return Stride::staticStride[Dim];
    }

private:
    DType* start_;
    Shape shape_;
    Stride stride_;
};

template <typename Element, typename ShapeOf, typename StrideOf, Layout Form>
__aicore__ inline void TASSIGN(GlobalTensor<Element, ShapeOf, StrideOf, Form>& tensor,
                               __gm__ Element* start) {
    tensor.SetAddr(start);
}

}  // namespace pto
