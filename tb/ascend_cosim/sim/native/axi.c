/* AXI4 subordinates in front of the memory. The payload layouts are those of ascend_hdl.lib.axi. */
#include <string.h>

#include "runtime.h"

enum { DECERR = 3, READ_LAST = 1 << 2, SLOW_WRITE_ODDS = 16, SLOW_WRITE_HOPS = 16 };

static uint64_t burst_address(const uint32_t *words) { return words[0] | (uint64_t)(words[1] & 0xffff) << 32; }
static int burst_beats(const uint32_t *words) { return (words[1] >> 16 & 0xff) + 1; }

/* A response that is due at an edge is taken at the next. */
static uint64_t response_due(Channel *port) {
    uint64_t latency = cosim_state.memory_latency;
    if (cosim_state.seed) latency += random_below(&port->random, latency + 1);
    return this_step() + (latency > 2 ? latency - 1 : 1);
}

/* Now and then, long enough for a peer to hear of a write that was reported too early, and to act. */
static uint64_t write_delay(int pe, int aw) {
    uint64_t *random = &channel_at(pe, aw + 1)->random;
    if (!cosim_state.seed || random_below(random, SLOW_WRITE_ODDS)) return 0;
    return random_below(random, SLOW_WRITE_HOPS * (cosim_state.link_latency + 1));
}

void axi_request(int pe, int channel, const uint32_t *words) {
    if (channel_kind(channel) != AXI_AR) {
        Item *item = item_new(NEVER, 0); /* Held for axi_settle_writes; `tag` counts beats done. */
        memcpy(item->words, words, sizeof item->words);
        channel_append(pe, channel, item);
        channel_unsettle(pe, channel - (channel_kind(channel) == AXI_W));
        return;
    }
    uint64_t due = response_due(channel_at(pe, channel));
    int bytes = channel_beat_bytes(channel);
    for (int index = 0, beats = burst_beats(words); index < beats; index++) {
        Item *beat = item_new(due, burst_address(words) + index * bytes);
        beat->words[bytes / 4] = index == beats - 1 ? READ_LAST : 0;
        channel_append(pe, channel + 1, beat);
    }
}

void axi_fill_read_beat(int pe, int channel, Item *beat) {
    int bytes = channel_beat_bytes(channel);
    if (!memory_read(pe, beat->tag, beat->words, bytes)) beat->words[bytes / 4] |= DECERR;
}

void axi_answer_write(int pe, int aw) {
    channel_at(pe, aw)->writes.answered++;
    channel_unsettle(pe, aw);
}

/* The oldest of the beats that memory has taken becomes visible. Returns whether it ends a burst. */
static bool show_beat(int pe, Channel *bursts, int bytes) {
    Item *beat = bursts->writes.oldest;
    uint64_t strobes = 0;
    memcpy(&strobes, beat->words + bytes / 4, bytes / 8);
    memory_write(pe, beat->tag, beat->words, bytes, strobes);
    bursts->writes.oldest = beat->next;
    bool is_last = beat->due != NEVER;
    item_free(beat);
    return is_last;
}

/* At seed 0 a beat is visible at once. Under any other it is hidden for as long as AXI allows:
 * until the response of its burst goes out. */
void axi_settle_writes(int pe, int aw) {
    Channel *bursts = channel_at(pe, aw), *beats = channel_at(pe, aw + 1);
    int bytes = channel_beat_bytes(aw);
    while (cosim_state.seed && bursts->writes.answered) bursts->writes.answered -= show_beat(pe, bursts, bytes);
    while (bursts->head && beats->head) {
        Item *burst = bursts->head;
        Item *beat = item_new(NEVER, burst_address(burst->words) + burst->tag++ * bytes);
        memcpy(beat->words, beats->head->words, sizeof beat->words);
        channel_drop(pe, aw + 1);
        beat->next = NULL;
        *(bursts->writes.oldest ? &bursts->writes.newest->next : &bursts->writes.oldest) = beat;
        bursts->writes.newest = beat;
        bursts->writes.failed |= !memory_has(pe, beat->tag);
        if ((int)burst->tag == burst_beats(burst->words)) {
            beat->due = response_due(bursts) + write_delay(pe, aw);
            Item *response = item_new(beat->due, 0);
            response->words[0] = bursts->writes.failed ? DECERR : 0;
            bursts->writes.failed = false;
            channel_append(pe, aw + 2, response);
            channel_drop(pe, aw);
        }
        if (!cosim_state.seed) show_beat(pe, bursts, bytes);
    }
}

void axi_reset(Channel *bursts) {
    for (Item *beat; (beat = bursts->writes.oldest); item_free(beat)) bursts->writes.oldest = beat->next;
}
