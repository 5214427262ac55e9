// Runs a twin's poll on at native speed, for a look-ahead that only asks whether it ends.
//
// Memory stays as it is meanwhile. So once Python has answered some turns, a message that comes
// again gets the same reply. A reply that changes is the clock's, which goes on at its rate.
#include <unordered_map>

#include "runtime.h"

namespace cosim {
namespace {

constexpr uint64_t kMessagesToLearn = 512;

struct Reply {
    std::string bytes;
    uint64_t first = 0, last = 0, learnt = 0, repeated = 0;
};

std::unordered_map<std::string, Reply>* replies = nullptr;
uint64_t messages = 0, messages_left = 0;

uint64_t word_of(const std::string& bytes) {
    uint64_t word = 0;
    memcpy(&word, bytes.data(), std::min(sizeof word, bytes.size()));
    return word;
}

// Calls that are still in the queue go along, which makes the next message an unknown one.
uint64_t tell_python(uint64_t messages_so_far, std::string& reply) {
    const Word word = number(messages_so_far);
    queue_call({}, "rehearse", &word, 1);
    exchange_calls();
    return word_of(reply);
}

}  // namespace

void start_rehearsal() {
    replies = new std::unordered_map<std::string, Reply>;
    running->labels.is_off = true;  // Each load has a new label, so no message would repeat.
    running->labels.has_any = false;
}

bool is_rehearsing() { return replies != nullptr; }

void rehearse(const Frames& frames, const char* name, const Word* words, size_t count,
              std::string& reply) {
    if (++messages == kMessagesToLearn) {
        messages_left = tell_python(messages, reply);
    } else if (messages_left > 0 && --messages_left == 0) {
        tell_python(0, reply);
    }
    queue_call(frames, name, words, count);
    const std::string message(queued_calls());
    const auto known = replies->find(message);
    if (messages_left > 0 && known != replies->end() && known->second.learnt > 1) {
        Reply& same = known->second;
        drop_calls();
        reply = same.bytes;
        if (same.last != same.first) {
            const uint64_t ticks = same.last - same.first + 1;  // Rather fast than slow.
            const uint64_t now = same.last + ++same.repeated * ticks / (same.learnt - 1);
            memcpy(reply.data(), &now, std::min(sizeof now, reply.size()));
        }
        return;
    }
    exchange_calls();
    if (messages < kMessagesToLearn) {
        Reply& same = (*replies)[message];
        same.bytes = reply;
        same.last = word_of(reply);
        same.first = same.learnt++ == 0 ? same.last : same.first;
    }
}

}  // namespace cosim
