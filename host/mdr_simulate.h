/* What mdr_simulate.c and mdrgen/check/simulate/engine.py pass to each other. */
#ifndef MDR_SIMULATE_H
#define MDR_SIMULATE_H

#include "mdr_census.h"

enum { SET_UP, RUN, COLLECT };

typedef struct {
    uint32_t unused, command, rows;
    volatile uint32_t place; /* round times motes, plus mote: all that a crash leaves behind */
} batch;

/* Chances are in units of 2^-31. */
typedef struct {
    uint32_t motes, columns, width, capacity, loss, delay, duplicate, seed_low, seed_high;
    uint32_t traced; /* the number of motes if each one's rounds are recorded in order, or else 0 */
} settings;

typedef struct {
    uint32_t id, group, dead, kind, answers, sensors, used, peers;
    uint32_t lists[]; /* each sensor's column in a world; each one's peer plus 1; each `route` */
} description;

/* One of a problem's peers: a request that its table may make. */
typedef struct {
    uint32_t owner, hash, pushed;
} route;

typedef struct {
    uint64_t records, fault, fault_round, fault_mote, packets, bytes, samples, verdicts[8];
} totals;

enum { GROUP = CENSUS_KEY, STATUS, REQUESTS, MISSING, ANSWER };

enum { NO_MEMORY = 1, NOT_ITS_SENSOR, SAMPLES_TWICE, STRAY, REJECTS, ACCEPTS, UNANSWERED, ENDLESS };

#endif
