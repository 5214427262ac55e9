#include "cosim/pto/engines.h"
