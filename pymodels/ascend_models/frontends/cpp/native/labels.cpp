// Follows which loads each byte of a core's own memory depends on. The checker needs that to tell
// two stores that are equal for any input from two that are equal by luck.
//
// ascend_cosim/cpp/labels.py puts the calls in, and frontends/cpp/labels.py reads the result.
// Labels are kept off the core's stack, whose hash has to repeat when a poll does.
#include <algorithm>
#include <cstdarg>
#include <cstdlib>
#include <utility>

#include "runtime.h"

// Only the labels of these bytes are used: 16 for each of a call's 32 arguments, for its result,
// and for the address of a load.
extern "C" {
char __cosim_passed[16 * 34];
}

namespace cosim {
namespace {

constexpr size_t kMostPairs = 1 << 20;
constexpr Label kTooMany = 0xFFFF'FFFE;

Label passed[sizeof __cosim_passed];

// Null for memory that has no labels, such as the constants.
Label* labels_of(const void* pointer, size_t size) {
    const auto* byte = static_cast<const char*>(pointer);
    if (running->stack.holds(byte, size)) {
        return running->labels.of_stack + (byte - running->stack.start);
    }
    if (Range{__cosim_passed, std::end(__cosim_passed)}.holds(byte, size)) {
        return passed + (byte - __cosim_passed);
    }
    if (running->is_core() && block_locals().holds(byte, size)) {
        return running->labels.of_block_locals.data() + (byte - block_locals().start);
    }
    return nullptr;
}

bool includes(Label whole, Label part) {
    if (part == 0 || part == whole || whole == kTooMany) {
        return true;
    }
    if (whole == 0 || whole % 2 == 1) {
        return false;
    }
    const auto& [first, second] = running->labels.pairs[whole / 2 - 1];
    return first == part || second == part;
}

Label both(Label first, Label second) {
    if (includes(first, second)) {
        return first;
    }
    if (includes(second, first)) {
        return second;
    }
    auto& pairs = running->labels.pairs;
    if (pairs.size() == kMostPairs) {
        return kTooMany;
    }
    if (pairs.empty() || pairs.back() != std::pair(first, second)) {  // Each byte asks in turn.
        pairs.emplace_back(first, second);
    }
    return 2 * pairs.size();
}

Label label_of(const void* pointer, size_t size, Label label) {
    const Label* labels = labels_of(pointer, size);
    for (size_t i = 0; labels != nullptr && i < size; i++) {
        if (labels[i] != 0 && (i == 0 || labels[i] != labels[i - 1])) {
            label = both(label, labels[i]);
        }
    }
    return label;
}

}  // namespace

void reset_labels(Context& core) {
    free(core.labels.of_stack);
    core.labels = {};
    core.labels.of_stack = static_cast<Label*>(calloc(core.stack.size(), sizeof(Label)));
    core.labels.of_block_locals.resize(block_locals().size());
}

void set_labels(const void* pointer, size_t size, Label label) {
    if (Label* labels = labels_of(pointer, size)) {
        std::fill_n(labels, size, label);
    }
}

void copy_labels(const void* to, const void* from, size_t size, Label more) {
    Label* target = labels_of(to, size);
    const Label* source = labels_of(from, size);
    if (target == nullptr || source == nullptr) {
        return set_labels(to, size, more);
    }
    memmove(target, source, size * sizeof(Label));
    for (size_t i = 0; more != 0 && i < size; i++) {
        target[i] = both(target[i], more);
    }
}

Label take_address_label() {
    const char* address = std::end(__cosim_passed) - 16;
    const Label label = label_of(address, sizeof address, 0);
    set_labels(address, sizeof address, 0);
    return label;
}

void clear_passed_labels() { std::fill(std::begin(passed), std::end(passed), 0); }

Label label_of_value(const void* value, size_t size, Label more) {
    return running->labels.has_any ? label_of(value, size, more) : 0;
}

void announce_label(Label label) {
    if (label != 0) {
        end_run();
        announce_pairs();
        const Word word = number(label);
        queue_call({}, "label", &word, 1);
    }
}

void announce_pairs() {
    Labels& labels = running->labels;
    const size_t sent = std::exchange(labels.pairs_sent, labels.pairs.size());
    if (const size_t size = (labels.pairs.size() - sent) * 2 * sizeof(Label)) {
        const Word words[] = {number(sent), bytes(labels.pairs.data() + sent, size)};
        queue_call({}, "pairs", words, std::size(words));
    }
}

}  // namespace cosim

using namespace cosim;

extern "C" {

// `to` gets a value that is made from `count` others, each given as an address and a size.
void __cosim_flow(const void* to, uint64_t size, uint64_t count, ...) {
    if (!running->labels.has_any) {
        return;
    }
    va_list sources;
    va_start(sources, count);
    Label label = 0;
    const void* same_size = nullptr;  // Then the fields of a struct keep their own labels.
    for (uint64_t i = 0; i < count; i++) {
        const void* from = va_arg(sources, const void*);
        const uint64_t from_size = va_arg(sources, uint64_t);
        if (from_size == size && (count == 1 || (i == 0 && from == to))) {
            same_size = from;
        } else {
            label = label_of(from, from_size, label);
        }
    }
    va_end(sources);
    copy_labels(to, same_size, size, label);
}

}  // extern "C"
