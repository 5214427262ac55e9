/* AXI4 subordinates in front of the memory. The payload layouts are those of ascend_hdl.lib.axi. */
#include <string.h>

#include "runtime.h"

enum { DECERR = 3, READ_LAST = 1 << 2 };

static uint64_t burst_address(const uint32_t *words) { return words[0] | (uint64_t)(words[1] & 0xffff) << 32; }
static int burst_beats(const uint32_t *words) { return (words[1] >> 16 & 0xff) + 1; }

/* A response that is due at an edge is taken at the next. */
static uint64_t response_due(Channel *port) {
    uint64_t latency = cosim_state.memory_latency;
    if (cosim_state.seed) latency += random_below(&port->random, latency + 1);
    return cosim_state.now + (latency > 2 ? latency - 1 : 1);
}

void axi_request(int pe, int channel, const uint32_t *words) {
    if (channel_kind(channel) != AXI_AR) {
        Item *item = item_new(NEVER, 0); /* Held for axi_settle_writes; `tag` counts beats done. */
        memcpy(item->words, words, sizeof item->words);
        channel_append(pe, channel, item);
        return;
    }
    uint64_t due = response_due(channel_at(pe, channel));
    for (int index = 0, beats = burst_beats(words); index < beats; index++) {
        Item *beat = item_new(due, burst_address(words) + index * BEAT_BYTES);
        beat->words[BEAT_WORDS] = index == beats - 1 ? READ_LAST : 0;
        channel_append(pe, channel + 1, beat);
    }
}

void axi_fill_read_beat(int pe, Item *beat) {
    if (!memory_read(pe, beat->tag, beat->words)) beat->words[BEAT_WORDS] |= DECERR;
}

void axi_settle_writes(int pe, int aw) {
    Channel *bursts = channel_at(pe, aw), *beats = channel_at(pe, aw + 1);
    while (bursts->head && beats->head) {
        Item *burst = bursts->head;
        uint64_t strobes, address = burst_address(burst->words) + burst->tag++ * BEAT_BYTES;
        memcpy(&strobes, beats->head->words + BEAT_WORDS, sizeof strobes);
        bursts->burst_failed |= !memory_write(pe, address, beats->head->words, strobes);
        channel_drop(pe, aw + 1);
        if ((int)burst->tag == burst_beats(burst->words)) {
            Item *response = item_new(response_due(bursts), 0);
            response->words[0] = bursts->burst_failed ? DECERR : 0;
            bursts->burst_failed = false;
            channel_append(pe, aw + 2, response);
            channel_drop(pe, aw);
        }
    }
}
