#include "cosim/ccu/types.h"
