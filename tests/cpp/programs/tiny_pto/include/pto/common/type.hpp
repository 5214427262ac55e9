#include "cosim/pto/types.h"
