#include "cosim/ccu/control.h"
#include "cosim/ccu/operations.h"
