// Makes one Verilated module, a PE or a switch plane, into a library that can be instanced at will.
#include "Visland.h"
#if VM_TRACE
#include "verilated_fst_c.h"
#endif

extern "C" {

void *island_create(const char *name, int index, void *waves) {
    auto *island = new Visland(name);
    island->index = index;
    island->clocks = 0;
#if VM_TRACE
    if (waves) island->trace(static_cast<VerilatedFstC *>(waves), 99);
#endif
    island->eval();
    return island;
}

// Sets the clocks, and returns which domains are busy afterwards.
int island_clock(void *handle, int clocks) {
    auto *island = static_cast<Visland *>(handle);
    island->clocks = clocks;
    island->eval();
    return island->active;
}
}
