// The CCU's C functions, for a checkout's headers. They are weak, so a program's own come first.
#include <dlfcn.h>

#include <cstdarg>
#include <cstdio>

#define COSIM_LINKED extern "C" __attribute__((weak))

#include "base/log_types.h"
#include "cosim/ccu/control_calls.h"
#include "cosim/ccu/host.h"
#include "cosim/ccu/statement_calls.h"
#include "cosim/ccu_setup.h"

// A checkout declares these weak, so without a definition a call would be a jump to address 0.
#define ONLY_V2(name) \
    COSIM_LINKED void name() { cosim::hcomm::refuse_v2(#name); }
#define NOT_MODELLED(name) \
    COSIM_LINKED void name() { cosim::refuse("ascend-cosim does not model " #name); }

ONLY_V2(CcuAddressAddImmToAddr)
ONLY_V2(CcuDoWhileEndVar)
ONLY_V2(CcuIfBeginVar)
ONLY_V2(CcuLoopGroupAddLoopFromVarV2)
ONLY_V2(CcuLoopGroupCreateFromVarV2)
ONLY_V2(CcuVariableAddImmToVar)
ONLY_V2(CcuVariableAndVarToVar)
ONLY_V2(CcuVariableMulImmToVar)
ONLY_V2(CcuVariableMulVarToVar)
ONLY_V2(CcuVariableNotVar)
ONLY_V2(CcuVariableOrVarToVar)
ONLY_V2(CcuVariableShlVarToVar)
ONLY_V2(CcuVariableShrVarToVar)
ONLY_V2(CcuVariableSubImmToVar)
ONLY_V2(CcuVariableSubVarToVar)
ONLY_V2(CcuVariableXorVarToVar)
ONLY_V2(CcuWhileBeginVar)
NOT_MODELLED(CcuEventGetByIndex)
NOT_MODELLED(CcuVariableGetByIndex)
NOT_MODELLED(HcommCcuEventAlloc)
NOT_MODELLED(HcommCcuEventGetAddr)
NOT_MODELLED(HcommCcuKernelQueryResReq)
NOT_MODELLED(HcommCcuVariableAlloc)
NOT_MODELLED(HcommCcuVariableGetAddr)

// What HCCL's kernels ask of the rest of HCCL, which a user then need not build.

enum class HcclDevType { DEV_TYPE_910B = 2, DEV_TYPE_950 = 6 };

COSIM_LINKED HcclResult HcclGetDeviceType(HcclDevType& type) {
    type = __NPU_ARCH__ == 3510 ? HcclDevType::DEV_TYPE_950 : HcclDevType::DEV_TYPE_910B;
    return HCCL_SUCCESS;
}
COSIM_LINKED bool HcommIsSupportCcuV2() { return false; }
__attribute__((weak)) bool IsErrorToWarn() { return false; }
__attribute__((weak)) bool HcclCheckLogLevel(int level, int) { return level >= DLOG_ERROR; }

// The toolkit's log. Errors go to the PE's stderr, and the rest is dropped.

COSIM_LINKED int32_t dlog_getlevel(int32_t, int32_t*) { return DLOG_ERROR; }

COSIM_LINKED void DlogRecord(int32_t, int32_t level, const char* format, ...) {
    if (level >= DLOG_ERROR) {
        va_list values;
        va_start(values, format);
        vfprintf(stderr, format, values);
        va_end(values);
        fputc('\n', stderr);
    }
}

// Stands in for `main` under a Python host. Each turn runs the function that ccu.register was
// given.
extern "C" int __cosim_serve_ccu_setups() {
    for (;; cosim::tell("end")) {
        char symbol[1024] = {};
        cosim::ask_into(symbol, sizeof symbol - 1, "ccu_setup.symbol");
        const auto function =
            reinterpret_cast<CcuResult (*)(const cosim::CcuSetup&)>(dlsym(RTLD_DEFAULT, symbol));
        if (function == nullptr) {
            cosim::tell("ccu_setup.refuse_name");
        }
        uint64_t numbers[4];
        cosim::ask_into(numbers, sizeof numbers, "ccu_setup.describe");
        cosim::CcuSetup setup{uint32_t(numbers[0]), uint32_t(numbers[1]), uint32_t(numbers[2]),
                              std::vector<uint64_t>(numbers[3])};
        cosim::ask_into(setup.channels.data(), 8 * setup.channels.size(), "ccu_setup.channels");
        cosim::tell("ccu_setup.returned", {function(setup)});
    }
}
