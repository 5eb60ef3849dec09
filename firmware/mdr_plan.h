/* Reads a mote's plan: the generated description of its links, in flash. Only mdr_radio.c includes
 * this. Each part is a run of 16-bit words, and motes in like places share theirs in one pool.
 *
 *   plan      where the sensors are in the pool; the number of slots; then for each slot a
 *             neighbour's id less this mote's, and where its two payloads are in the pool. A
 *             neighbour whose sensors travel in several packets has several slots.
 *   sensors   their number; then for each one its number of states, and its flags
 *   payload   whether it is pushed or requested; the low and the high half of its hash; the number
 *             of its sensors; their indices. A slot's inward payload comes before its outward one.
 *
 * `hashes` has a 32-bit word for each owner. The hash in a packet is that XOR the payload's. A
 * fleet's image keeps it at place_of(node). An agent's own C has this mote's, then each slot's. */
#ifndef MDR_PLAN_H
#define MDR_PLAN_H

#include <stddef.h>

#include "mdr_port.h"
#include "mdr_radio.h"

#define MDR_PAYLOAD_COUNT 3u
#define MDR_PAYLOAD_SENSORS 4u
#define MDR_PAYLOAD_NONE 0u
#define MDR_PAYLOAD_PUSHED 1u

#define MDR_SENSOR_OWN 0x8000u
#define MDR_SENSOR_VITAL 0x4000u /* the model lets it be silent only if its whole reply is lost */
#define MDR_SENSOR_STATES 0x1FFFu

MDR_HELPER unsigned mdr_radio_word(const uint16_t *words, unsigned index)
{
    return (unsigned)MDR_READ(16, &words[index]);
}

static inline unsigned mdr_radio_slots(const mdr_radio *radio)
{
    return (radio->plan == NULL) ? 0u : mdr_radio_word(radio->plan, 1u);
}

static inline uint16_t mdr_radio_id(const mdr_radio *radio, unsigned slot)
{
    return (uint16_t)(radio->node + mdr_radio_word(radio->plan, 2u + (slot << 1)));
}

static inline const uint16_t *mdr_radio_inward(const mdr_radio *radio, unsigned slot)
{
    return &radio->pool[mdr_radio_word(radio->plan, 3u + (slot << 1))];
}

static inline const uint16_t *mdr_radio_outward(const mdr_radio *radio, unsigned slot)
{
    const uint16_t *inward = mdr_radio_inward(radio, slot);

    return &inward[MDR_PAYLOAD_SENSORS + mdr_radio_word(inward, MDR_PAYLOAD_COUNT)];
}

MDR_HELPER unsigned mdr_radio_sensor(const uint16_t *payload, unsigned field)
{
    return mdr_radio_word(payload, MDR_PAYLOAD_SENSORS + field);
}

/* A sensor's number of states, and its flags. */
static inline unsigned mdr_radio_about(const mdr_radio *radio, unsigned sensor)
{
    return mdr_radio_word(&radio->pool[mdr_radio_word(radio->plan, 0u)], 1u + sensor);
}

/* `owner` is 0 for this mote, or a slot's number plus 1. */
static inline uint32_t mdr_radio_hash(const mdr_radio *radio, const uint16_t *payload,
                                      unsigned owner)
{
    const uint32_t high = mdr_radio_word(payload, 2u);
    const uint32_t own = mdr_radio_word(payload, 1u) | (high << 16);
    unsigned index = owner;

    if (radio->place_of != NULL) {
        index = radio->place_of((owner == 0u) ? radio->node : mdr_radio_id(radio, owner - 1u));
    }
    return own ^ (uint32_t)MDR_READ(32, &radio->hashes[index]);
}

static inline int mdr_radio_carries(const uint16_t *payload, unsigned sensor)
{
    for (unsigned i = 0u; i < mdr_radio_word(payload, MDR_PAYLOAD_COUNT); i++) {
        if (mdr_radio_sensor(payload, i) == sensor) {
            return 1;
        }
    }
    return 0;
}

#endif
