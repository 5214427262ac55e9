#include "ccu/ccu_res.h"
