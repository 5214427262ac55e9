#include "cosim/ccu/control.h"
