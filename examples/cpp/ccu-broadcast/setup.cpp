// Fills in the kernel's argument struct for from_python.py.
#include "cosim/ccu_setup.h"
#include "kernel.h"

CcuResult broadcast(const cosim::CcuSetup& setup) {
    auto arg = setup.with_channels<BroadcastArg>();
    arg.rank = setup.rank;
    arg.root = setup["root"];
    return Broadcast(&arg);
}
