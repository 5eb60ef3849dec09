/* The radio protocol: what a mote sends in a round, and what it does with each packet that it gets.
 * This one file serves every agent and a fleet's image. mdr_plan.h reads each mote's own links.
 *
 * Nothing is multiplied, or shifted by a variable: on an MSP430 that needs a runtime library. */

#include "mdr_radio.h"

#include "mdr_plan.h"

/* Where things are in a packet, and the values of its first byte. */
#define MDR_WIRE_FROM 1u
#define MDR_WIRE_TO 3u
#define MDR_WIRE_ROUND 5u
#define MDR_WIRE_HASH 9u
#define MDR_WIRE_FIELDS 13u
#define MDR_WIRE_PUSH 0x21u
#define MDR_WIRE_REQUEST 0x22u
#define MDR_WIRE_REPLY 0x23u

/* What has happened to a slot's two payloads in this round. */
#define MDR_LINK_TO_ASK 0x01u
#define MDR_LINK_EXPECTED 0x02u
#define MDR_LINK_HEARD 0x04u
#define MDR_LINK_SILENT 0x08u
#define MDR_LINK_PUSH_DUE 0x10u
#define MDR_LINK_TO_PUSH 0x20u
#define MDR_LINK_TO_REPLY 0x40u
#define MDR_LINK_REPLIED 0x80u
#define MDR_LINK_WAITING (MDR_LINK_TO_ASK | MDR_LINK_EXPECTED | MDR_LINK_PUSH_DUE)

/* The cached reading of an own sensor whose driver gave a state out of range. */
#define MDR_RADIO_BAD 0x7FFF

static uint16_t mdr_radio_get16(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] | ((unsigned)bytes[1] << 8));
}

static uint32_t mdr_radio_get32(const uint8_t *bytes)
{
    return mdr_radio_get16(bytes) | ((uint32_t)mdr_radio_get16(&bytes[2]) << 16);
}

static void mdr_radio_put16(uint8_t *bytes, uint16_t number)
{
    bytes[0] = (uint8_t)number;
    bytes[1] = (uint8_t)(number >> 8);
}

static void mdr_radio_put32(uint8_t *bytes, uint32_t number)
{
    mdr_radio_put16(bytes, (uint16_t)number);
    mdr_radio_put16(&bytes[2], (uint16_t)(number >> 16));
}

/* The length of a push or a reply. A field has room for the states, and for no reading. */
static unsigned mdr_radio_length(const mdr_radio *radio, const uint16_t *payload)
{
    unsigned bits = 7u;

    for (unsigned i = 0u; i < mdr_radio_word(payload, MDR_PAYLOAD_COUNT); i++) {
        const unsigned about = mdr_radio_about(radio, mdr_radio_sensor(payload, i));

        for (unsigned bit = 1u; bit <= (about & MDR_SENSOR_STATES); bit <<= 1) {
            bits++;
        }
    }
    return MDR_WIRE_FIELDS + (bits >> 3);
}

/* Reads an own sensor, unless this round has done so. */
static int mdr_radio_sample(mdr_radio *radio, unsigned sensor)
{
    if (radio->readings[sensor] == MDR_RADIO_PENDING) {
        const unsigned states = mdr_radio_about(radio, sensor) & MDR_SENSOR_STATES;
        int reading = radio->read(sensor, radio->user);

        if (reading >= (int)states) {
            reading = MDR_RADIO_BAD;
        }
        radio->readings[sensor] = (int16_t)((reading < 0) ? -1 : reading);
    }
    return radio->readings[sensor];
}

static void mdr_radio_pack(mdr_radio *radio, const uint16_t *payload, uint8_t *packet)
{
    unsigned at = MDR_WIRE_FIELDS - 1u;
    uint8_t mask = 0u;

    for (unsigned i = 0u; i < mdr_radio_word(payload, MDR_PAYLOAD_COUNT); i++) {
        const unsigned sensor = mdr_radio_sensor(payload, i);
        const unsigned states = mdr_radio_about(radio, sensor) & MDR_SENSOR_STATES;
        const unsigned reading = (unsigned)mdr_radio_sample(radio, sensor);
        const unsigned code = (reading < states) ? reading : states;

        for (unsigned bit = 1u; bit <= states; bit <<= 1) {
            if (mask == 0u) {
                at++;
                packet[at] = 0u;
                mask = 1u;
            }
            if ((code & bit) != 0u) {
                packet[at] |= mask;
            }
            mask = (uint8_t)(mask << 1);
        }
    }
}

/* Returns the link's next flags, or 0 for fields that no mote sends. Stores only if `keep`. */
static unsigned mdr_radio_unpack(mdr_radio *radio, const uint16_t *payload, const uint8_t *packet,
                                 int keep)
{
    unsigned flags = MDR_LINK_HEARD;
    unsigned at = MDR_WIRE_FIELDS;
    unsigned byte = 1u; /* the bits not yet taken, under a 1 that marks their end */

    for (unsigned i = 0u; i < mdr_radio_word(payload, MDR_PAYLOAD_COUNT); i++) {
        const unsigned sensor = mdr_radio_sensor(payload, i);
        const unsigned about = mdr_radio_about(radio, sensor);
        const unsigned states = about & MDR_SENSOR_STATES;
        unsigned code = 0u;

        for (unsigned bit = 1u; bit <= states; bit <<= 1) {
            if (byte == 1u) {
                byte = 0x100u | packet[at];
                at++;
            }
            if ((byte & 1u) != 0u) {
                code |= bit;
            }
            byte >>= 1;
        }
        if (code > states) {
            return 0u;
        }
        /* The table has no branch for this gap, but it has one for a lost reply. Without this, a
         * neighbour's broken sensor would leave the mote with no decision. */
        if ((code == states) && ((about & MDR_SENSOR_VITAL) != 0u)) {
            flags |= MDR_LINK_SILENT;
        }
        if (keep != 0) {
            radio->readings[sensor] = (int16_t)((code == states) ? -1 : (int)code);
        }
    }
    /* The padding is zeros, so only the mark may be left. */
    return ((byte & (byte - 1u)) == 0u) ? flags : 0u;
}

/* Ends the wait for a slot's readings, for good. */
static void mdr_radio_settle(mdr_radio *radio, unsigned slot, unsigned flags)
{
    const unsigned link = radio->links[slot];

    if ((link & MDR_LINK_TO_ASK) != 0u) {
        radio->unsent--;
    }
    radio->links[slot] = (uint8_t)((link & ~MDR_LINK_WAITING) | flags);
    if (radio->awaited == (slot + 1u)) {
        radio->awaited = 0u;
    }
}

/* A payload that is pushed can be asked for too: the asker may run other firmware. */
static mdr_verdict mdr_radio_take_request(mdr_radio *radio, unsigned slot)
{
    if ((radio->links[slot] & (MDR_LINK_TO_REPLY | MDR_LINK_REPLIED)) != 0u) {
        return MDR_PACKET_DUPLICATE;
    }
    radio->links[slot] |= MDR_LINK_TO_REPLY;
    radio->unsent++;
    return MDR_PACKET_ACCEPTED;
}

/* A payload that this mote would ask for is also taken if its owner pushes it. */
static mdr_verdict mdr_radio_take_readings(mdr_radio *radio, unsigned slot, const uint8_t *packet)
{
    const uint16_t *payload = mdr_radio_inward(radio, slot);
    const unsigned link = radio->links[slot];
    const unsigned flags = mdr_radio_unpack(radio, payload, packet, 0);

    if (flags == 0u) {
        return MDR_PACKET_MALFORMED;
    }
    if ((link & MDR_LINK_HEARD) != 0u) {
        return MDR_PACKET_DUPLICATE;
    }
    if ((link & MDR_LINK_SILENT) != 0u) {
        return MDR_PACKET_STALE;
    }
    if ((packet[0] == MDR_WIRE_REPLY) && ((link & MDR_LINK_EXPECTED) == 0u)) {
        return MDR_PACKET_UNASKED;
    }
    if ((packet[0] == MDR_WIRE_PUSH) && (mdr_radio_word(payload, 0u) == MDR_PAYLOAD_PUSHED) &&
        ((link & MDR_LINK_PUSH_DUE) == 0u)) {
        return MDR_PACKET_STALE;
    }
    if ((flags & MDR_LINK_SILENT) == 0u) {
        (void)mdr_radio_unpack(radio, payload, packet, 1);
    }
    mdr_radio_settle(radio, slot, flags);
    return MDR_PACKET_ACCEPTED;
}

void mdr_radio_start(mdr_radio *radio, uint32_t round, mdr_read_fn read, void *user)
{
    const unsigned sensors = mdr_radio_word(radio->pool, mdr_radio_word(radio->plan, 0u));

    radio->read = read;
    radio->user = user;
    radio->round = round;
    radio->awaited = 0u;
    radio->unsent = 0u;
    for (unsigned sensor = 0u; sensor < sensors; sensor++) {
        radio->readings[sensor] = MDR_RADIO_PENDING;
    }
    for (unsigned slot = 0u; slot < mdr_radio_slots(radio); slot++) {
        unsigned link = 0u;

        if (mdr_radio_word(mdr_radio_inward(radio, slot), 0u) == MDR_PAYLOAD_PUSHED) {
            link = MDR_LINK_PUSH_DUE;
        }
        if (mdr_radio_word(mdr_radio_outward(radio, slot), 0u) == MDR_PAYLOAD_PUSHED) {
            link |= MDR_LINK_TO_PUSH;
            radio->unsent++;
        }
        radio->links[slot] = (uint8_t)link;
    }
}

int mdr_radio_reading(mdr_radio *radio, unsigned sensor)
{
    if ((mdr_radio_about(radio, sensor) & MDR_SENSOR_OWN) != 0u) {
        return mdr_radio_sample(radio, sensor);
    }
    if (radio->readings[sensor] != MDR_RADIO_PENDING) {
        return radio->readings[sensor];
    }
    for (unsigned slot = 0u; slot < mdr_radio_slots(radio); slot++) {
        const unsigned link = radio->links[slot];

        if (((link & MDR_LINK_SILENT) == 0u) &&
            (mdr_radio_carries(mdr_radio_inward(radio, slot), sensor) != 0)) {
            if ((link & MDR_LINK_WAITING) == 0u) {
                radio->links[slot] |= MDR_LINK_TO_ASK;
                radio->unsent++;
            }
            radio->awaited = (uint16_t)(slot + 1u);
            return MDR_RADIO_PENDING;
        }
    }
    return -1;
}

int mdr_radio_send(mdr_radio *radio, uint8_t *packet, unsigned capacity, uint16_t *to)
{
    unsigned slot = 0u;
    unsigned length = MDR_WIRE_FIELDS;
    const uint16_t *payload;
    unsigned serving;

    if (radio->unsent == 0u) {
        return 0;
    }
    while ((radio->links[slot] & (MDR_LINK_TO_ASK | MDR_LINK_TO_PUSH | MDR_LINK_TO_REPLY)) == 0u) {
        slot++;
        if (slot >= mdr_radio_slots(radio)) {
            return 0; /* the count of packets is damaged */
        }
    }
    serving = radio->links[slot];
    serving &= MDR_LINK_TO_PUSH | MDR_LINK_TO_REPLY;
    if (serving != 0u) {
        payload = mdr_radio_outward(radio, slot);
        length = mdr_radio_length(radio, payload);
    } else {
        payload = mdr_radio_inward(radio, slot);
    }
    if (length > capacity) {
        return -1;
    }
    if (serving != 0u) {
        mdr_radio_pack(radio, payload, packet);
    }
    if ((serving & MDR_LINK_TO_PUSH) != 0u) {
        packet[0] = MDR_WIRE_PUSH;
        radio->links[slot] ^= MDR_LINK_TO_PUSH;
    } else if (serving != 0u) {
        packet[0] = MDR_WIRE_REPLY;
        radio->links[slot] ^= MDR_LINK_TO_REPLY | MDR_LINK_REPLIED;
    } else {
        packet[0] = MDR_WIRE_REQUEST;
        radio->links[slot] ^= MDR_LINK_TO_ASK | MDR_LINK_EXPECTED;
    }
    radio->unsent--;
    *to = mdr_radio_id(radio, slot);
    mdr_radio_put16(&packet[MDR_WIRE_FROM], radio->node);
    mdr_radio_put16(&packet[MDR_WIRE_TO], *to);
    mdr_radio_put32(&packet[MDR_WIRE_ROUND], radio->round);
    mdr_radio_put32(&packet[MDR_WIRE_HASH],
                    mdr_radio_hash(radio, payload, (serving != 0u) ? 0u : (slot + 1u)));
    return (int)length;
}

/* Says whether a packet belongs to one of a slot's payloads. */
static int mdr_radio_matches(const mdr_radio *radio, unsigned slot, const uint8_t *packet)
{
    const uint16_t *payload;
    unsigned owner = 0u;

    if (mdr_radio_id(radio, slot) != mdr_radio_get16(&packet[MDR_WIRE_FROM])) {
        return 0;
    }
    if (packet[0] == MDR_WIRE_REQUEST) {
        payload = mdr_radio_outward(radio, slot);
    } else {
        payload = mdr_radio_inward(radio, slot);
        owner = slot + 1u;
    }
    if (mdr_radio_word(payload, 0u) == MDR_PAYLOAD_NONE) {
        return 0;
    }
    const uint32_t hash = mdr_radio_hash(radio, payload, owner);

    return (mdr_radio_get32(&packet[MDR_WIRE_HASH]) == hash) ? 1 : 0;
}

mdr_verdict mdr_radio_receive(mdr_radio *radio, const uint8_t *packet, unsigned length)
{
    const unsigned slots = mdr_radio_slots(radio);
    unsigned slot = 0u;
    unsigned due = MDR_WIRE_FIELDS;
    uint32_t ahead;

    if ((length < MDR_WIRE_FIELDS) || (packet[0] < MDR_WIRE_PUSH) || (packet[0] > MDR_WIRE_REPLY)) {
        return MDR_PACKET_MALFORMED;
    }
    if (mdr_radio_get16(&packet[MDR_WIRE_TO]) != radio->node) {
        return MDR_PACKET_MISADDRESSED;
    }
    while ((slot < slots) && (mdr_radio_matches(radio, slot, packet) == 0)) {
        slot++;
    }
    if (slot == slots) {
        return MDR_PACKET_FOREIGN;
    }
    if (packet[0] != MDR_WIRE_REQUEST) {
        due = mdr_radio_length(radio, mdr_radio_inward(radio, slot));
    }
    if (length != due) {
        return MDR_PACKET_MALFORMED;
    }
    /* Round numbers wrap, so the half of them that follows this round counts as later. */
    ahead = mdr_radio_get32(&packet[MDR_WIRE_ROUND]) - radio->round;
    if (ahead != 0u) {
        return (ahead < 0x80000000UL) ? MDR_PACKET_EARLY : MDR_PACKET_STALE;
    }
    return (packet[0] == MDR_WIRE_REQUEST) ? mdr_radio_take_request(radio, slot)
                                           : mdr_radio_take_readings(radio, slot, packet);
}

uint16_t mdr_radio_awaited(const mdr_radio *radio)
{
    return (radio->awaited == 0u) ? (uint16_t)MDR_NOBODY : mdr_radio_id(radio, radio->awaited - 1u);
}

unsigned mdr_radio_wait(const mdr_radio *radio)
{
    const unsigned awaited = radio->awaited;

    /* A slot is waited for twice if its push does not come. */
    if ((awaited != 0u) && ((radio->links[awaited - 1u] & MDR_LINK_PUSH_DUE) != 0u)) {
        return ~awaited;
    }
    return awaited;
}

void mdr_radio_timeout(mdr_radio *radio)
{
    for (unsigned slot = 0u; slot < mdr_radio_slots(radio); slot++) {
        if ((radio->links[slot] & (MDR_LINK_TO_ASK | MDR_LINK_EXPECTED)) != 0u) {
            mdr_radio_settle(radio, slot, MDR_LINK_SILENT);
        }
        /* The owner of a missing push may run firmware that only replies, so it will be asked. */
        radio->links[slot] &= (uint8_t)~MDR_LINK_PUSH_DUE;
    }
    radio->awaited = 0u;
}
