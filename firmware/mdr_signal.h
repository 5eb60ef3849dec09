/* The arithmetic of derived signals. It is exact, uses 32-bit integers only, and cannot overflow
 * for any input or any bytes in memory. A signal has no value when one of its inputs has none. */
#ifndef MDR_SIGNAL_H
#define MDR_SIGNAL_H

#include "mdr.h"

#define MDR_HIGHEST_VALUE ((int32_t)2147483647L)

/* An average's whole part is kept with this added. It is then never 0, which marks a fresh start. */
#define MDR_AVERAGE_OFFSET ((uint32_t)0x80000000UL)

/* Sets bytes to 0. They are volatile so that the compiler does not call memset. */
static inline void mdr_forget(volatile uint8_t *bytes, unsigned count)
{
    for (unsigned i = 0u; i < count; i++) {
        bytes[i] = 0u;
    }
}

/* Returns a - b, or the nearest value that fits. */
static inline int32_t mdr_difference_of(int32_t a, int32_t b)
{
    if ((a == MDR_NO_VALUE) || (b == MDR_NO_VALUE)) {
        return MDR_NO_VALUE;
    }
    if (b < 0) {
        return (a > (b + MDR_HIGHEST_VALUE)) ? MDR_HIGHEST_VALUE : (a - b);
    }
    return (a < (b - MDR_HIGHEST_VALUE)) ? -MDR_HIGHEST_VALUE : (a - b);
}

static inline uint32_t mdr_whole(const mdr_average *average)
{
    return ((uint32_t)average->high << 16) | average->low;
}

/* Moves an average 1 / 2^shift of the way to a raw value. The first value sets it. */
static inline void mdr_update(mdr_average *average, int32_t raw, unsigned shift)
{
    if (raw != MDR_NO_VALUE) {
        uint32_t gain = (uint32_t)raw + MDR_AVERAGE_OFFSET;
        uint32_t whole = mdr_whole(average);
        uint32_t fraction = average->fraction;

        if (whole == 0u) {
            whole = gain;
            fraction = 0u;
        }

        uint32_t loss = whole;
        uint32_t loss_fraction = fraction;
        uint32_t gain_fraction = 0u;

        /* One bit at a time, because a longer shift could need the compiler's runtime library. */
        for (unsigned left = shift; left != 0u; left--) {
            loss_fraction = (loss_fraction | ((loss & 1u) << 16)) >> 1;
            gain_fraction = (gain_fraction | ((gain & 1u) << 16)) >> 1;
            loss >>= 1;
            gain >>= 1;
        }
        /* The fraction borrows 1 from the whole part, and gives back what it does not need. */
        fraction += (0x10000u + gain_fraction) - loss_fraction;
        whole += ((gain - loss) + (fraction >> 16)) - 1u;
        average->high = (uint16_t)(whole >> 16);
        average->low = (uint16_t)whole;
        average->fraction = (uint16_t)fraction;
    }
}

/* Returns whole * 256 + steps, where a whole part that is too large counts as the largest. */
static inline int32_t mdr_in_steps(int32_t whole, int32_t steps)
{
    const int32_t most = MDR_HIGHEST_VALUE / 256;
    const int32_t limited = (whole > most) ? most : ((whole < -most) ? -most : whole);

    return (limited * 256) + steps;
}

static inline int32_t mdr_signed_whole(const mdr_average *average)
{
    const uint32_t whole = mdr_whole(average) - MDR_AVERAGE_OFFSET;

    return (int32_t)whole;
}

/* The part of an average after the point, in steps of 1/256. */
static inline int32_t mdr_steps(const mdr_average *average)
{
    const uint16_t steps = average->fraction >> 8;

    return (int32_t)steps;
}

/* The average in those steps, after `raw` has updated it. */
static inline int32_t mdr_average_of(const mdr_average *average, int32_t raw)
{
    return (raw == MDR_NO_VALUE) ? raw : mdr_in_steps(mdr_signed_whole(average), mdr_steps(average));
}

/* The raw value less that average, in the same steps. */
static inline int32_t mdr_deviation_of(const mdr_average *average, int32_t raw)
{
    const int32_t whole = mdr_difference_of(raw, mdr_signed_whole(average));

    return (whole == MDR_NO_VALUE) ? whole : mdr_in_steps(whole, -mdr_steps(average));
}

#endif
