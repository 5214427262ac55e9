// What a CCU kernel computes with.
//
// As with the vendor's classes, constructing an object allocates, and a copy of one is another name
// for it. Assigning emits an instruction, except that a temporary hands over its name.
#pragma once

#include <vector>

#include "cosim/ccu/statement_calls.h"

namespace AscendC::ccu {

namespace detail {

// For the constructors that name what is allocated already.
struct Named {
    uint64_t handle;
};

// An addition that waits for its destination, which is a `Result`.
template <typename Result>
struct Sum {
    CcuResult (*add)(uint64_t, uint64_t, uint64_t);
    uint64_t left, right;
};

}  // namespace detail

struct CondExpr {
    CcuVariableHandle variable;
    uint64_t value;
    CcuConditionType comparison;
};

#define COSIM_ONLY_V2(Result, op, ...)                                \
    Result operator op(__VA_ARGS__) const {                           \
        cosim::hcomm::refuse_v2("operator" #op "(" #__VA_ARGS__ ")"); \
    }
#define COSIM_ONLY_V2_ARITHMETIC(op, Operand) \
    COSIM_ONLY_V2(Sum, op, Operand) COSIM_ONLY_V2(void, op## =, Operand)
#define COSIM_COMPARISON(op, code)                                         \
    CondExpr operator op(uint64_t value) { return {handle, value, code}; } \
    COSIM_ONLY_V2(CondExpr, op, Variable)

class Variable final {
    using Sum = detail::Sum<Variable>;

public:
    Variable() { CcuVariableAlloc(&handle); }
    explicit Variable(detail::Named name) : handle(name.handle) {}
    Variable(const Variable&) = default;

    void operator=(Variable&& other) { handle = other.handle; }
    void operator=(const Variable& value) const { CcuVariableAssignVar(handle, value.handle); }
    void operator=(uint64_t value) const { CcuVariableAssignImm(handle, value); }
    void operator=(Sum sum) const { sum.add(handle, sum.left, sum.right); }
    Sum operator+(const Variable& other) const {
        return {CcuVariableAddVarToVar, handle, other.handle};
    }
    void operator+=(const Variable& other) const { *this = *this + other; }

    COSIM_COMPARISON(==, CCU_CONDITION_EQ)
    COSIM_COMPARISON(!=, CCU_CONDITION_NE)
    COSIM_COMPARISON(<, CCU_CONDITION_LT)
    COSIM_COMPARISON(<=, CCU_CONDITION_LE)
    COSIM_COMPARISON(>, CCU_CONDITION_GT)
    COSIM_COMPARISON(>=, CCU_CONDITION_GE)

    COSIM_ONLY_V2_ARITHMETIC(+, uint16_t)
    COSIM_ONLY_V2_ARITHMETIC(-, uint16_t)
    COSIM_ONLY_V2_ARITHMETIC(*, uint16_t)
    COSIM_ONLY_V2_ARITHMETIC(-, Variable)
    COSIM_ONLY_V2_ARITHMETIC(*, Variable)
    COSIM_ONLY_V2_ARITHMETIC(&, Variable)
    COSIM_ONLY_V2_ARITHMETIC(|, Variable)
    COSIM_ONLY_V2_ARITHMETIC(^, Variable)
    COSIM_ONLY_V2_ARITHMETIC(<<, Variable)
    COSIM_ONLY_V2_ARITHMETIC(>>, Variable)
    COSIM_ONLY_V2(Sum, ~, void)

    CcuVariableHandle handle = 0;
};

class Address final {
    using Sum = detail::Sum<Address>;

public:
    Address() { CcuAddressAlloc(&handle); }
    explicit Address(detail::Named name) : handle(name.handle) {}
    Address(const Address&) = default;

    void operator=(Address&& other) { handle = other.handle; }
    void operator=(const Address& value) const { CcuAddressAssignAddr(handle, value.handle); }
    void operator=(const Variable& value) const { CcuAddressAssignVar(handle, value.handle); }
    void operator=(uint64_t value) const { CcuAddressAssignImm(handle, value); }
    void operator=(Sum sum) const { sum.add(handle, sum.left, sum.right); }
    Sum operator+(const Address& other) const {
        return {CcuAddressAddAddrToAddr, handle, other.handle};
    }
    Sum operator+(const Variable& other) const {
        return {CcuAddressAddVarToAddr, handle, other.handle};
    }
    friend Sum operator+(const Variable& left, const Address& right) { return right + left; }
    void operator+=(const Address& other) const { *this = *this + other; }
    void operator+=(const Variable& other) const { CcuAddressAddAssignVar(handle, other.handle); }
    COSIM_ONLY_V2(Sum, +, uint16_t)

    CcuAddressHandle handle = 0;
};

#undef COSIM_COMPARISON
#undef COSIM_ONLY_V2_ARITHMETIC
#undef COSIM_ONLY_V2

namespace detail {

// An address with its token.
template <auto Allocate>
struct Place {
    Place() { Allocate(&handle, &addr.handle, &token.handle); }
    Place(const Place&) = default;
    Place& operator=(Place&&) = default;
    Place& operator=(const Place&) = default;

    Address addr{Named{}};
    Variable token{Named{}};
    uint64_t handle = 0;
};

// What can be named and handed over, but not assigned.
template <auto Allocate>
struct Resource {
    Resource() { Allocate(&handle); }
    explicit Resource(Named name) : handle(name.handle) {}
    Resource(const Resource&) = default;
    Resource& operator=(Resource&&) = default;

    uint64_t handle = 0;
};

}  // namespace detail

struct LocalAddr final : detail::Place<CcuLocalAddrAlloc> {};
struct RemoteAddr final : detail::Place<CcuRemoteAddrAlloc> {};
struct Event final : detail::Resource<CcuEventAlloc> {
    using Resource::Resource;
};
struct CcuBuffer final : detail::Resource<CcuBufferAlloc> {
    using Resource::Resource;
};

// Variables, events or buffers that are neighbours.
template <typename T>
class Array final {
public:
    explicit Array(uint32_t count) {
        std::vector<uint64_t> handles(count);
        if (count > 0) {
            Allocate(static_cast<T*>(nullptr))(handles.data(), count);
        }
        for (uint64_t handle : handles) {
            items_.emplace_back(detail::Named{handle});
        }
    }
    Array(Array&&) = default;
    Array& operator=(Array&&) = default;

    T& operator[](uint32_t index) { return items_[Checked(index)]; }
    const T& operator[](uint32_t index) const { return items_[Checked(index)]; }
    T* data() { return items_.data(); }
    const T* data() const { return items_.data(); }
    uint32_t size() const { return items_.size(); }

private:
    static auto Allocate(Variable*) { return CcuBlockVariableAlloc; }
    static auto Allocate(Event*) { return CcuBlockEventAlloc; }
    static auto Allocate(CcuBuffer*) { return CcuBlockBufferAlloc; }

    uint32_t Checked(uint32_t index) const {
        if (index >= size()) {
            cosim::refuse("this index is past the end of its ccu::Array");
        }
        return index;
    }

    std::vector<T> items_;
};

template <typename T>
T GetResByChannel(ChannelHandle channel, uint32_t slot) {
    static_assert(std::is_same_v<T, Variable>, "a channel has only variables to give");
    T variable{detail::Named{}};
    CcuVariableCreateByChannel(channel, slot, &variable.handle);
    return variable;
}

}  // namespace AscendC::ccu
