// PTO's tensors and tiles, as far as SYNCALL needs them: each holds a pointer.
#pragma once

#include <stdint.h>

#include <type_traits>

namespace pto {

constexpr int DYNAMIC = -1;

enum class TileType { Vec, Mat, Left, Right, Acc, Bias, Scaling, ScaleLeft, ScaleRight, Ctrl };
enum class BLayout { RowMajor, ColMajor };
enum class Layout { ND, DN, NZ };

// Only instructions that are not modelled read a shape or a stride, so these hold no values.
template <int64_t = DYNAMIC, int64_t = DYNAMIC, int64_t = DYNAMIC, int64_t = DYNAMIC,
          int64_t = DYNAMIC>
struct Shape {
    Shape() = default;
    template <typename... Rest>
    __attribute__((unavailable("ascend-cosim does not model the values of a Shape"))) __aicore__
    Shape(int64_t, Rest...);
};

template <int64_t = DYNAMIC, int64_t = DYNAMIC, int64_t = DYNAMIC, int64_t = DYNAMIC,
          int64_t = DYNAMIC>
struct Stride {
    Stride() = default;
    template <typename... Rest>
    __attribute__((unavailable("ascend-cosim does not model the values of a Stride"))) __aicore__
    Stride(int64_t, Rest...);
};

template <typename Element, typename ShapeOf, typename StrideOf, Layout = Layout::ND>
class GlobalTensor {
public:
    using DType = __gm__ std::remove_cv_t<Element>;
    using Shape = ShapeOf;
    using Stride = StrideOf;

    __aicore__ GlobalTensor(DType* start = nullptr, const Shape& = {}, const Stride& = {})
        : start_(start) {}
    __aicore__ DType* data() { return start_; }

private:
    DType* start_;
};

template <TileType Where, typename Element, int RowCount, int ColumnCount,
          BLayout Order = BLayout::RowMajor, int ValidRows = RowCount,
          int ValidColumns = ColumnCount>
class Tile {
    static_assert(Where == TileType::Vec || Where == TileType::Mat,
                  "ascend-cosim does not model a Tile outside UB (Vec) and L1 (Mat)");
    static_assert(RowCount > 0 && ColumnCount > 0 && ValidRows <= RowCount &&
                      ValidColumns <= ColumnCount,
                  "a Tile has at least one row and column, and no more valid ones than it has");
    static_assert((Order == BLayout::RowMajor ? ColumnCount : RowCount) * sizeof(Element) % 32 == 0,
                  "a Tile's rows, or its columns if it is ColMajor, are multiples of 32 B");

public:
    using DType = Element;
    using TileDType =
        std::conditional_t<Where == TileType::Vec, __ubuf__ Element*, __cbuf__ Element*>;
    static constexpr TileType Loc = Where;
    static constexpr int Rows = RowCount, Cols = ColumnCount, Numel = Rows * Cols;

    __aicore__ Tile() {}
    __aicore__ TileDType& data() { return start_; }
    __aicore__ const TileDType& data() const { return start_; }

private:
    TileDType start_ = nullptr;
};

// Places a tile at an offset in its buffer.
template <typename TileData, typename Offset, typename Start = typename TileData::TileDType>
__aicore__ inline void TASSIGN(TileData& tile, Offset offset) {
    static_assert(std::is_integral_v<Offset>, "a Tile's address is an integer");
    tile.data() = (Start) static_cast<uint64_t>(offset);
}

template <typename Element, typename ShapeOf, typename StrideOf, Layout Form>
__aicore__ inline void TASSIGN(GlobalTensor<Element, ShapeOf, StrideOf, Form>& tensor,
                               __gm__ Element* start) {
    tensor = {start};
}

}  // namespace pto
