// The types of hcomm's CCU interface. Their values and layouts are the vendor's.
#pragma once

#include <stdint.h>

enum CcuResult {
    CCU_SUCCESS = 0,
    CCU_E_PARA = 1,
    CCU_E_PTR = 2,
    CCU_E_INTERNAL = 4,
    CCU_E_NOT_SUPPORT = 5,
    CCU_E_NOT_FOUND = 6,
    CCU_E_UNAVAIL = 7,
    CCU_E_RUNTIME = 15,
};

enum CcuConditionType {
    CCU_CONDITION_EQ,
    CCU_CONDITION_NE,
    CCU_CONDITION_LT,
    CCU_CONDITION_LE,
    CCU_CONDITION_GT,
    CCU_CONDITION_GE,
};

enum HcommCcuResType {
    HCOMM_CCU_RES_TYPE_INVALID = -1,
    HCOMM_CCU_RES_TYPE_LOOP,
    HCOMM_CCU_RES_TYPE_CCU_BUF,
    HCOMM_CCU_RES_TYPE_VARIABLE,
    HCOMM_CCU_RES_TYPE_ADDRESS,
    HCOMM_CCU_RES_TYPE_EVENT,
    HCOMM_CCU_RES_TYPE_CCU_THREAD,
    HCOMM_CCU_RES_TYPE_INSTRUCTION,
};

using ChannelHandle = uint64_t;
using ThreadHandle = uint64_t;
using HcommCcuResDescHandle = uint64_t;
using CcuInsHandle = uint64_t;
using CcuKernelHandle = uint64_t;
using CcuVariableHandle = uint64_t;
using CcuAddressHandle = uint64_t;
using CcuEventHandle = uint64_t;
using CcuBufferHandle = uint64_t;
using CcuLocalAddrHandle = uint64_t;
using CcuRemoteAddrHandle = uint64_t;
using CcuLoop = uint64_t;
using CcuLoopGroup = uint64_t;
using CcuLoopExecutors = uint64_t;
using CcuKernelArg = void*;

struct CcuLoopConfig {
    uint64_t addrOffset, iterNum;
};
struct CcuLoopGroupConfig {
    uint32_t cloneNum, cloneLoopOffset, addrOffset, ccuBufferOffset, eventOffset;
};

// The same two, in the form that later versions can add to.
struct CcuCfgHeader {
    uint32_t magic, version, size, reserved;
};
struct CcuLoopCfg {
    CcuCfgHeader header;
    uint64_t addrOffset, iterNum, reserved[4];
};
struct CcuLoopGroupCfg {
    CcuCfgHeader header;
    uint32_t cloneNum, cloneLoopOffset, addrOffset, ccuBufferOffset, eventOffset, varOffset;
    uint32_t reserved[8];
};

inline void CcuLoopCfgInit(CcuLoopCfg* cfg) { cfg->header = {0xCC0CF000, 1, sizeof *cfg, 0}; }
inline void CcuLoopGroupCfgInit(CcuLoopGroupCfg* cfg) {
    cfg->header = {0xCC0CF000, 1, sizeof *cfg, 0};
}
