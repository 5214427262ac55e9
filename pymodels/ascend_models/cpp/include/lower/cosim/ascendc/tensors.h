// LocalTensor and GlobalTensor.
#pragma once

#include "cosim/ascendc/basics.h"

namespace AscendC {

enum class TPosition : uint8_t {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    LCM = VECCALC,
    SPM,
    TSCM,
    MAX
};
using QuePosition = TPosition;

enum class CacheMode {
    CACHE_MODE_DISABLE,
    CACHE_MODE_NORMAL,
    CACHE_MODE_LAST,
    CACHE_MODE_PERSISTENT = 4
};
enum class CacheRwMode { READ = 1, WRITE, RW };

using TBufHandle = uint8_t*;  // Ours is the number of a tile: see cpp/ascendc/tiles.py.

struct TBuffAddr {
    uint32_t dataLen = 0;     // In bytes.
    uint32_t bufferAddr = 0;  // The offset in UB or L1.
    TBufHandle bufferHandle = nullptr;
    uint8_t logicPos = static_cast<uint8_t>(TPosition::GM);
};

}  // namespace AscendC

namespace cosim {

constexpr bool is_in_ub(AscendC::TPosition position) {
    return AscendC::TPosition::VECIN <= position && position <= AscendC::TPosition::VECCALC;
}

constexpr bool is_in_l1(AscendC::TPosition position) {
    using P = AscendC::TPosition;
    return position == P::A1 || position == P::B1 || position == P::C1;
}

}  // namespace cosim

namespace AscendC {

template <typename T>
class LocalTensor {
public:
    using PrimType = T;
    TBuffAddr address_;

    __aicore__ LocalTensor() {}
    __aicore__ LocalTensor(TPosition position, uint32_t address, uint32_t count)
        : address_{static_cast<uint32_t>(count * sizeof(T)), address, nullptr,
                   static_cast<uint8_t>(position)},
          tile_(cosim::ask<uint32_t>("ascendc.tiles.place_tensor",
                                     {cosim::is_in_l1(position), address, address_.dataLen})),
          anchor_(address) {}

    __aicore__ void SetAddr(const TBuffAddr& address) {
        address_ = address;
        tile_ = reinterpret_cast<uint64_t>(address.bufferHandle);
        anchor_ = address.bufferAddr;
    }
    __aicore__ void SetSize(uint32_t count) { SetBufferLen(count * sizeof(T)); }
    __aicore__ void SetBufferLen(uint32_t size) {
        address_.dataLen = size;
        tile_ = reinterpret_cast<uint64_t>(address_.bufferHandle);  // A buffer's bounds stay.
    }
    __aicore__ uint32_t GetSize() const { return address_.dataLen / sizeof(T); }
    __aicore__ uint32_t GetLength() const { return address_.dataLen; }
    __aicore__ int32_t GetPosition() const { return address_.logicPos; }
    __aicore__ TBufHandle GetBufferHandle() const { return address_.bufferHandle; }

    // Wherever the result is used as a number, the compiler driver takes its tag off.
    __aicore__ uint64_t GetPhyAddr(uint32_t index = 0) const { return tagged(index); }

    __aicore__ T GetValue(uint32_t index) const {
        if constexpr (cosim::kIsCube) {
            require_ub();
            return T{};
        } else {
            return *element(index, kLoad);
        }
    }
    template <typename Number>
    __aicore__ void SetValue(uint32_t index, Number value) const {
        if constexpr (cosim::kIsCube) {
            require_ub();
        } else {
            *element(index, kStore) = static_cast<T>(value);
        }
    }
    __aicore__ __ubuf__ T& operator()(uint32_t index) const { return *element(index, kStore); }

    __aicore__ LocalTensor operator[](uint32_t index) const {
        LocalTensor rest = *this;
        rest.address_.bufferAddr += index * sizeof(T);
        rest.address_.dataLen -= index * sizeof(T);
        rest.anchor_ += index * sizeof(T);
        return rest;
    }

    template <typename Other>
    __aicore__ LocalTensor<Other> ReinterpretCast() const {
        LocalTensor<Other> other;
        other.address_ = address_;
        other.tile_ = tile_;
        other.anchor_ = anchor_;
        return other;
    }

    // The rest is ours, and not the vendor's.
    __aicore__ bool is_in_l1() const { return cosim::is_in_l1(TPosition{address_.logicPos}); }
    __aicore__ cosim::Value operand() const {
        if (!is_in_l1()) {
            require_ub();
        }
        return {cosim::element_code<T>(), (is_in_l1() ? cosim::kL1 : cosim::kUb) + tagged(0)};
    }

private:
    template <typename>
    friend class LocalTensor;

    // A tag also says that the vendor's compiler would order this access with the pipes.
    static constexpr uint64_t kLoad = uint64_t{ASCEND_COSIM_AUTO_SYNC} << 45, kStore = 2 * kLoad;

    uint32_t tile_ = 0;
    uint32_t anchor_ = 0;  // Code that points `address_` elsewhere by hand has left the tile.

    __aicore__ uint64_t tagged(uint32_t index) const {
        const uint64_t tile = anchor_ == address_.bufferAddr ? tile_ : 0;
        const int32_t offset = address_.bufferAddr + index * sizeof(T);
        return (tile << 32) + offset;
    }

    __aicore__ void require_ub() const {
        if (address_.logicPos == static_cast<uint8_t>(TPosition::GM)) {
            cosim::refuse("this LocalTensor has no memory: take one from a queue or a TBuf");
        } else if (!cosim::is_in_ub(TPosition{address_.logicPos})) {
            cosim::refuse("this call needs a LocalTensor in UB");
        }
    }

    __aicore__ __ubuf__ T* element(uint32_t index, uint64_t use) const {
        require_ub();
        return (__ubuf__ T*)(tagged(index) + use);
    }
};

template <typename T>
class GlobalTensor {
public:
    using PrimType = T;

    __aicore__ GlobalTensor() {}

    __aicore__ void SetGlobalBuffer(__gm__ T* start, uint64_t count = 0) {
        start_ = start;
        count_ = count;
    }
    __aicore__ uint64_t GetSize() const { return count_; }
    __aicore__ const __gm__ T* GetPhyAddr() const { return start_; }
    __aicore__ __gm__ T* GetPhyAddr(uint64_t index) const { return start_ + index; }

    __aicore__ T GetValue(uint64_t index) const { return start_[index]; }
    __aicore__ void SetValue(uint64_t index, T value) { start_[index] = value; }
    __aicore__ __gm__ T& operator()(uint64_t index) const { return start_[index]; }

    __aicore__ GlobalTensor operator[](uint64_t index) const {
        GlobalTensor rest;
        rest.SetGlobalBuffer(start_ + index, count_ > index ? count_ - index : 0);
        return rest;
    }

    template <typename Other>
    __aicore__ GlobalTensor<Other> ReinterpretCast() const {
        GlobalTensor<Other> other;
        other.SetGlobalBuffer((__gm__ Other*)start_, count_ * sizeof(T) / sizeof(Other));
        return other;
    }

    // L2 is coherent, so a hint changes nothing that a program can see.
    template <CacheRwMode = CacheRwMode::RW>
    __aicore__ void SetL2CacheHint(CacheMode) {}

    __aicore__ cosim::Value operand() const { return start_; }  // Ours, and not the vendor's.

private:
    __gm__ T* start_ = nullptr;
    uint64_t count_ = 0;
};

enum class Hardware : uint8_t { GM, UB, L1 };

// Makes tensors one after the other, with no TPipe.
template <Hardware Memory = Hardware::UB>
class LocalMemAllocator {
public:
    __aicore__ uint32_t GetCurAddr() const { return used_; }

    template <TPosition Position, typename T, uint32_t Count = 0>
    __aicore__ LocalTensor<T> Alloc(uint32_t count = Count) {
        const LocalTensor<T> tensor(Position, used_, count);
        used_ += count * sizeof(T);
        return tensor;
    }
    template <typename T, uint32_t Count = 0>
    __aicore__ LocalTensor<T> Alloc(uint32_t count = Count) {
        return Alloc<Memory == Hardware::UB ? TPosition::VECCALC : TPosition::A1, T>(count);
    }

private:
    uint32_t used_ = 0;
};

// What a core prints needs no workspace here.
constexpr uint32_t DUMP_UINTSIZE = 1024 * 1024;
__aicore__ inline void InitDump(bool /* is_mixed */, uint32_t /* size */) {}
__aicore__ inline void InitDump(bool /* is_mixed */, GM_ADDR, uint32_t /* size */) {}

template <template <typename> class Tensor, typename T>
__aicore__ inline void DumpTensor(const Tensor<T>& tensor, uint32_t label, uint32_t count) {
    if (!cosim::kIsCube || std::is_same_v<Tensor<T>, GlobalTensor<T>>) {
        cosim::tell("ascendc.dump.dump_tensor", {tensor.operand(), label, count});
    }
}

}  // namespace AscendC
