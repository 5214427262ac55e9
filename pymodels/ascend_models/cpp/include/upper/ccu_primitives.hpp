#include "ccu/ccu_primitives.hpp"
