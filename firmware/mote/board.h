/* What the example application in mote.c needs from a board. Write these for yours, and call
 * mote_run from main or from a task. */
#ifndef BOARD_H
#define BOARD_H

#include "mdr_fleet.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Runs round after round. It returns only if no agent has this board's node id. */
void mote_run(void);

/* This mote's `node` in manifest.json: from EEPROM, say, or its radio's short address. */
uint16_t board_node(void);

/* Sleeps with the radio off until the next round begins by the network's clock, and returns its
 * number. */
uint32_t board_next_round(void);

#ifdef MDR_FLEET_REMEMBERS
/* Sleeps with the radio off through the rest of this round and through `rounds` more. RAM must keep
 * its contents. It is never called on a mote whose readings a peer may ask for. */
void board_skip_rounds(unsigned long rounds);
#endif

/* Milliseconds since this round began. */
unsigned board_ms(void);

/* Reads the sensor at one of the MDR_FLEET_PORT_ places. Returns 0 if it gives no value. */
int board_sample(int port, int32_t *raw);

/* Sends one frame. It need not arrive. */
void board_transmit(uint16_t to, const uint8_t *packet, unsigned length);

/* Waits for a frame, and returns its length; or 0 once board_ms() has reached `until_ms`.
 * Frames with a bad checksum, or longer than `capacity`, are dropped. */
unsigned board_receive(uint8_t *packet, unsigned capacity, unsigned until_ms);

/* Acts on a round's decision. The result holds it only with MDR_OK. Report a run of other statuses,
 * or of results with `missing` set: a sensor or a peer may be dead. */
void board_decided(mdr_status status, const mdr_fleet_result *result);

#ifdef __cplusplus
}
#endif

#endif
