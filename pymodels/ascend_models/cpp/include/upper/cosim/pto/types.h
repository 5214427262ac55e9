// PTO's macros, and the choices that its tiles and instructions take.
#pragma once

#include <stdint.h>

#define AICORE __aicore__
#define PTO_INLINE inline
#define PTO_INTERNAL AICORE PTO_INLINE
#define PTO_INST PTO_INTERNAL
#define PTO_STATIC_ASSERT(...) static_assert(__VA_ARGS__)

#if __NPU_ARCH__ == 3510
#define PTO_NPU_ARCH_A5
#elif __NPU_ARCH__ == 2201
#define PTO_NPU_ARCH_A2A3
#endif

namespace pto {

constexpr int DYNAMIC = -1;

enum class TileType { Vec, Mat, Left, Right, Acc, Bias, Scaling, ScaleLeft, ScaleRight, Ctrl };
enum class BLayout { RowMajor, ColMajor };
enum class SLayout { NoneBox, RowMajor, ColMajor };
enum class Layout { ND, DN, NZ };
enum class PadValue : uint64_t { Null, Zero, Max, Min };
enum class CompactMode { Null, Normal, RowPlusOne, RowAlignedPadding };
enum class AtomicType : uint8_t { AtomicNone, AtomicAdd };

namespace GlobalTensorDim {
constexpr int DIM_0 = 0, DIM_1 = 1, DIM_2 = 2, DIM_3 = 3, DIM_4 = 4, TOTAL_DIM = 5;
}

namespace TileConfig {
constexpr int alignedSize = 32, fractalABSize = 512;
}

// What an instruction returns. The events that it could be assigned to are not modelled.
struct RecordEvent {};

}  // namespace pto
