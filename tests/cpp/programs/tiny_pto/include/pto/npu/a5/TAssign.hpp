#include "cosim/pto/tile.h"
