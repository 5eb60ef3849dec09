/* The CRC-32 of zlib and Ethernet, a bit at a time, for NAME_intact and NAME_memory. */
#ifndef MDR_CRC_H
#define MDR_CRC_H

#include "mdr_port.h"

MDR_HELPER uint32_t mdr_crc_shifted(uint32_t remainder, unsigned bits)
{
    uint32_t crc = remainder;

    for (unsigned left = bits; left != 0u; left--) {
        crc = ((crc & 1u) != 0u) ? ((crc >> 1) ^ (uint32_t)0xEDB88320UL) : (crc >> 1);
    }
    return crc;
}

/* Returns the CRC after one more number of 8, 16 or 32 bits. The CRC of nothing is 0. */
static inline uint32_t mdr_crc(uint32_t before, uint32_t number, unsigned bits)
{
    return ~mdr_crc_shifted(~before ^ number, bits);
}

/* Returns the CRC after some more bytes in RAM. */
static inline uint32_t mdr_crc_of(uint32_t before, const uint8_t *bytes, unsigned count)
{
    uint32_t crc = ~before;

    for (unsigned i = 0u; i < count; i++) {
        crc = mdr_crc_shifted(crc ^ bytes[i], 8u);
    }
    return ~crc;
}

#endif
