// What the CCU's C functions share. A call that the vendor's would refuse is a finding, so they
// return success.
#pragma once

#include "cosim/ccu/types.h"
#include "cosim/linked/linkage.h"

namespace cosim::hcomm {

inline CcuResult carry_out(const char* name, std::initializer_list<Value> values = {}) {
    tell(name, values);
    return CCU_SUCCESS;
}

template <typename T>
T& needed(T* pointer) {
    if (pointer == nullptr) {
        refuse("a pointer that this call needs is null");
    }
    return *pointer;
}

template <typename T>
CcuResult fetch(T* result, const char* name, std::initializer_list<Value> values = {}) {
    needed(result) = ask<T>(name, values);
    return CCU_SUCCESS;
}

// An array of handles or of launch arguments, as a tuple.
inline Value words(const void* first, size_t count) {
    return {Kind::tuple, count == 0 ? "" : &needed(static_cast<const char*>(first)), 8 * count};
}

[[noreturn]] inline void refuse_v2(const char* what) {
    tell("ccu_statements.refuse_v2", {text(what)});
    __builtin_unreachable();
}

}  // namespace cosim::hcomm
