// Takes a core back to an earlier moment. It has no heap, so its stack is nearly all of its state.
#include "runtime.h"

namespace cosim {
namespace {

alignas(16) char spare_stack[1 << 16];
const Checkpoint* wanted = nullptr;

size_t unused_bytes(const Checkpoint& checkpoint) {
    const greg_t top = checkpoint.registers.uc_mcontext.gregs[REG_RSP];
    return reinterpret_cast<const char*>(top) - running->stack.start;
}

void restore() {
    Context& core = *running;
    const size_t unused = unused_bytes(*wanted);
    wanted->stack.copy(const_cast<char*>(core.stack.start) + unused, std::string::npos);
    memset(core.in_local, false, unused);
    wanted->in_local.copy(core.in_local + unused, std::string::npos);
    wanted->block_locals.copy(const_cast<char*>(block_locals().start), std::string::npos);
    std::copy(wanted->of_stack.begin(), wanted->of_stack.end(), core.labels.of_stack + unused);
    core.labels.of_block_locals = wanted->of_block_locals;
    core.labels.pairs.resize(wanted->pairs);
    core.labels.pairs_sent = wanted->pairs_sent;
    core.labels.has_any = wanted->has_labels;
    clear_passed_labels();
    setcontext(&wanted->registers);
}

}  // namespace

void save(Checkpoint& checkpoint) {
    const Context& core = *running;
    const size_t unused = unused_bytes(checkpoint), size = core.stack.size();
    checkpoint.stack.assign(core.stack.start + unused, core.stack.end);
    checkpoint.in_local.assign(core.in_local + unused, core.in_local + size);
    checkpoint.block_locals.assign(block_locals().start, block_locals().end);
    checkpoint.of_stack.assign(core.labels.of_stack + unused, core.labels.of_stack + size);
    checkpoint.of_block_locals = core.labels.of_block_locals;
    checkpoint.pairs = core.labels.pairs.size();
    checkpoint.pairs_sent = core.labels.pairs_sent;
    checkpoint.has_labels = core.labels.has_any;
}

// The core may be standing on its stack, or on that of a signal's handler, so it takes a third.
void prepare_return(Context& core, const Checkpoint& checkpoint) {
    wanted = &checkpoint;
    getcontext(&core.registers);
    core.registers.uc_stack = {spare_stack, 0, sizeof spare_stack};
    core.registers.uc_link = nullptr;
    makecontext(&core.registers, restore, 0);
}

}  // namespace cosim
