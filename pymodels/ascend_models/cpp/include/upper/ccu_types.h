#include "ccu/ccu_types.h"
