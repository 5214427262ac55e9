#include "ccu/ccu_launch.h"
