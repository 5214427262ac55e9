// Makes one Verilated unit, in its wrapper, into a library that can be instanced at will.
#include "Visland.h"
#if VM_TRACE
#include "verilated_fst_c.h"
#endif

// Takes the place of Verilator's own, which writes to every row of every RAM: megabytes for a CCU.
// A page that is only read costs no memory.
WDataOutP VL_ZERO_RESET_W(int bits, WDataOutP words) VL_MT_SAFE {
    for (int index = 0; index < VL_WORDS_I(bits); index++)
        if (words[index]) words[index] = 0;
    return words;
}

extern "C" {

// `outgoing` gets the place of the nets to other units.
void *model_create(const char *name, int index, void *waves, void **outgoing) {
    auto *model = new Visland(name);
    model->index = index;
    model->clocks = model->changed = model->load = 0;
    *outgoing = &model->outgoing;
#if VM_TRACE
    if (waves) model->trace(static_cast<VerilatedFstC *>(waves), 99);
#endif
    model->eval();
    return model;
}

// Sets the clocks, has it fetch the runs of nets that have `changed`, and returns which domains are busy.
int model_step(void *handle, int clocks, uint64_t changed) {
    auto *model = static_cast<Visland *>(handle);
    model->clocks = clocks;
    model->changed = changed;
    model->load ^= changed != 0;
    model->eval();
    return model->active;
}
}
