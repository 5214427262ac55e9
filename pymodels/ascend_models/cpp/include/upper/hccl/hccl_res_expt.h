#include "cosim/ccu/communicator.h"
