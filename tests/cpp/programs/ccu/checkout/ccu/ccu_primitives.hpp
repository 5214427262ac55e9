// Stands for a checkout's wrappers. As HCCL's do, it declares the C functions weak.
#pragma once

#include <stdint.h>

#include "base/log_types.h"

#define FROM_THE_CHECKOUT

#pragma clang attribute push(__attribute__((weak)), apply_to = function)
extern "C" {
int CcuVariableAlloc(uint64_t*);
int CcuLoadArg(uint64_t, uint32_t);
int CcuVariableAssignImm(uint64_t, uint64_t);
int CcuVariableMulVarToVar(uint64_t, uint64_t, uint64_t);
int CcuStoreVarToVarAddr(uint64_t, uint64_t, uint32_t);
int HcclGetDeviceType(int&);
void DlogRecord(int32_t, int32_t, const char*, ...);
}
#pragma clang attribute pop

namespace AscendC::ccu {

struct Variable {
    Variable() { CcuVariableAlloc(&handle); }
    void Square() { CcuVariableMulVarToVar(handle, handle, handle); }
    uint64_t handle;
};

}  // namespace AscendC::ccu
