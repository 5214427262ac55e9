#include <ccu/ccu_primitives.hpp>

#include "cosim/ccu_setup.h"

#ifndef FROM_THE_CHECKOUT
#error "our wrappers have shadowed the user's"
#endif

int stores_the_device_type(const cosim::CcuSetup& setup) {
    AscendC::ccu::Variable buffer, token, value;
    CcuLoadArg(buffer.handle, 0);
    CcuLoadArg(token.handle, 1);
    CcuLoadArg(value.handle, 2);
    int type = 0;
    HcclGetDeviceType(type);
    DlogRecord(HCCL, DLOG_INFO, "dropped");
    if (type == 0) {
        DlogRecord(HCCL, DLOG_DEBUG, "%p", setup);  // GCC lets an object through, and HCCL has one.
    }
    DlogRecord(HCCL, DLOG_ERROR, "the type is %d", type);
    CcuVariableAssignImm(value.handle, type);
    return CcuStoreVarToVarAddr(buffer.handle, value.handle, 1);
}

int squares(const cosim::CcuSetup&) {
    AscendC::ccu::Variable value;
    value.Square();  // squares
    return 0;
}
