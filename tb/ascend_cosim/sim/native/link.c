/* The cables between a PE and the switch, one each way. Each takes half of a hop's latency, and
 * under a seed the one towards the switch reorders whole packets.
 *
 * A cable holds flits and trades credits with both ends itself, as a retimer would. So a long latency
 * needs no deeper buffers in the RTL.
 */
#include <string.h>

#include "runtime.h"

enum { FLIT_LAST = 1 << 1, SPARE_FLITS = 96, LONG_DELAY = 256 };

static uint64_t packet_delay(Channel *cable, bool to_switch) {
    uint64_t hop = cosim_state.link_latency, delay = hop < 2 ? 1 : (hop + to_switch) / 2;
    if (!cosim_state.seed || !to_switch) return delay;
    /* Now and then, long enough for a notify to pass the data that was sent before it. */
    uint64_t spread = random_below(&cable->random, 4) ? 2 * delay : 8 * delay + LONG_DELAY;
    return delay + random_below(&cable->random, spread);
}

/* The flit after which a packet that is due then belongs, or NULL for the front. */
static Item *place_for(const Channel *cable, uint64_t due) {
    if (!cosim_state.seed) return cable->tail;
    Item *after = NULL;
    for (Item *flit = cable->head; flit && !(flit->tag && flit->due > due); flit = flit->next) after = flit;
    return after;
}

void link_receive(int pe, int far_end, const uint32_t *words) {
    Channel *cable = channel_at(pe, far_end);
    bool first = !cable->link.arriving;
    if (first) cable->link.delay = packet_delay(cable, far_end / SLOTS >= PE_DOMAINS);
    Item *flit = item_new(cosim_state.now + cable->link.delay, first);
    memcpy(flit->words, words, sizeof flit->words);
    channel_insert(pe, far_end, first ? place_for(cable, flit->due) : cable->link.newest, flit);
    cable->link.newest = flit;
    if (!first) {
        if (!cable->link.payload_flits++) cable->link.first_payload = cosim_state.now;
        cable->link.last_payload = cosim_state.now;
    }
    cable->link.arriving = !(words[channel_beat_bytes(far_end) / 4] & FLIT_LAST);
    cable->link.stored++;
    cable->link.credits_owed++;
}

bool link_can_send(const Channel *cable) {
    bool awaits_rest_of_packet = cable->link.arriving && !cable->link.newest;
    return !awaits_rest_of_packet && cable->link.credits_held < (int)cosim_state.link_credits;
}

void link_sent(Channel *cable) {
    if (cable->link.newest == cable->head) cable->link.newest = NULL;
    cable->link.stored--;
    cable->link.credits_held++;
}

void link_settle(int pe, int near_end) {
    Channel *cable = channel_at(pe, channel_partner(near_end));
    int capacity = cosim_state.link_latency + SPARE_FLITS;
    while (cable->link.credits_owed && cable->link.stored - cable->link.credits_owed < capacity) {
        cable->link.credits_owed--;
        channel_append(pe, near_end + 1, item_new(cosim_state.now + 1, 0));
    }
}

/* Called by Python: how many payload flits a cable has taken, and over how many cycles. */
void cosim_link_use(int pe, int far_end, uint64_t *figures) {
    const Channel *cable = channel_at(pe, far_end);
    figures[0] = cable->link.payload_flits;
    figures[1] = cable->link.last_payload - cable->link.first_payload + 1;
}
