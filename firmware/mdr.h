/* What the headers of all agents have in common. */
#ifndef MDR_H
#define MDR_H

#include <stddef.h> /* NULL, for callers with no `user` */
#include <stdint.h>

/* How a decision ended. Only MDR_OK writes to the result. The type is no enum, so that its size
 * does not depend on -fshort-enums. */
typedef int mdr_status;

enum {
    MDR_OK = 0,          /* the result holds the answer */
    MDR_NO_READING = 1,  /* a sensor gave no reading, and the table has no branch for that */
    MDR_BAD_READING = 2, /* a state index was out of range */
    MDR_IMPOSSIBLE = 3,  /* the readings taken cannot occur together */
    MDR_WAITING = 4,     /* from a resumable call: the decision needs a value that has not come */
    MDR_DAMAGED = 8      /* the decision took more reads than any path has, so flash is damaged */
};

/* Reads one input for NAME_step. Returns round(value * scale) for an input that is measured, the
 * index of a state for one that gives a state, or MDR_NO_VALUE for no reading. */
typedef int32_t (*mdr_raw_fn)(unsigned input, void *user);

#define MDR_NO_VALUE ((int32_t)(-2147483647L - 1L))

/* A moving average in NAME_memory: a whole part of 32 bits, and 16 bits after the point. */
typedef struct {
    uint16_t high;
    uint16_t low;
    uint16_t fraction;
} mdr_average;

/* Reads one sensor for NAME_decide. Returns the index of its state, or a negative number for no
 * reading. */
typedef int (*mdr_read_fn)(unsigned sensor, void *user);

/* From NAME_wanted: the walk needs no more readings. */
#define MDR_DONE (-1)

#endif
