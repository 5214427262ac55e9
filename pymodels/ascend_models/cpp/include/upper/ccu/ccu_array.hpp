#include "cosim/ccu/values.h"
