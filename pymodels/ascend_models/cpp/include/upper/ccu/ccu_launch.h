#include "cosim/ccu/host.h"
#include "hccl/hccl_res.h"
