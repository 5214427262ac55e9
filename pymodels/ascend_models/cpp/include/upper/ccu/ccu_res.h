#include "cosim/ccu/host.h"
