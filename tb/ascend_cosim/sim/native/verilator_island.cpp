// Makes one Verilated unit, in its wrapper, into a library that can be instanced at will.
#include <sys/mman.h>

#include <new>

#include "Visland.h"
#if VM_TRACE
#include "verilated_fst_c.h"
#endif

// A CCU has megabytes of RAM, and Verilator zeroes every row. So a model gets fresh pages, which
// are zeros already and cost nothing until they are touched. No model is ever deleted.
static char *fresh, *fresh_end;

void *operator new(size_t size, std::align_val_t) {
    void *pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    fresh_end = (fresh = static_cast<char *>(pages)) + size;
    return pages;
}

WDataOutP VL_ZERO_RESET_W(int bits, WDataOutP words) VL_MT_SAFE {
    char *first = reinterpret_cast<char *>(&words[0]);
    if (first < fresh || first >= fresh_end) memset(first, 0, VL_WORDS_I(bits) * sizeof(EData));
    return words;
}

extern "C" {

// `outgoing` gets the place of the nets to other units.
void *model_create(const char *name, int index, void *waves, void **outgoing) {
    auto *model = new Visland(name);
    fresh = fresh_end = nullptr;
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
