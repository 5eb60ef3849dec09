/* Reads the parts of one table, by the MDR_ constants that describe it. mdr_walker.h includes this
 * once for each table.
 *
 * A walk is a pointer. From MDR_FIRST_LEAF up it is an answer, or stands for impossible readings.
 * Below that it is a node: a run of cells, one for each state and then perhaps one for silence,
 * that hold the next pointers. A node's tag says which sensor it reads, and the directory has one
 * tag for each group of nodes.
 *
 * A scored table (MDR_SCORE) has no directory. Each node is its tag, a margin, and a weight for
 * each branch, which the walk adds up. */

#include "mdr_port.h"

#ifdef MDR_NAME

#if MDR_FORMAT != 3
#error "this table and its walker are from different versions of mdrgen: run mdrgen compile again"
#endif
#if (MDR_EDGE_BITS < 1) || (MDR_EDGE_BITS > 24) || ((MDR_WINDOW_BYTES * 8) < MDR_EDGE_BITS)
#error "the table's edges do not fit the walker's loads"
#endif
#if ((MDR_FIRST_ANSWER + MDR_ANSWERS - 1) >> (8 * MDR_POINTER_BYTES)) != 0
#error "the table's pointers do not fit their width"
#endif

/* The narrowest types that are safe: on an 8-bit processor every byte costs cycles. */
#if MDR_POINTER_BYTES == 1
#define MDR_POINTER uint_fast8_t
#define MDR_SAVED_POINTER uint8_t
#elif MDR_POINTER_BYTES == 2
#define MDR_POINTER uint_fast16_t
#define MDR_SAVED_POINTER uint16_t
#else
#define MDR_POINTER uint_fast32_t
#define MDR_SAVED_POINTER uint32_t
#endif

/* Between the resumable calls, a score is kept in the upper half of the saved pointer. */
#ifdef MDR_SCORE
#define MDR_FIRST_SCORE MDR_SCORE
#define MDR_SAVE(at, score) (((uint32_t)(score) << 16) | (uint32_t)(at))
#define MDR_SAVED_AT(walk) ((MDR_POINTER)((walk)->at & 0xFFFFu))
#define MDR_SAVED_SCORE(walk) ((unsigned)((walk)->at >> 16))
#else
#define MDR_FIRST_SCORE 0u
#define MDR_SAVE(at, score) ((MDR_SAVED_POINTER)(at))
#define MDR_SAVED_AT(walk) ((walk)->at)
#define MDR_SAVED_SCORE(walk) 0u
#endif

#if MDR_GROUPS < 256
#define MDR_GROUP uint_fast8_t
#else
#define MDR_GROUP unsigned
#endif

/* Offsets count bits where edges are packed, and otherwise bytes. */
#if (MDR_EDGE_BITS % 8) != 0
#define MDR_CELL_SIZE MDR_EDGE_BITS
#define MDR_OFFSET_SHIFT 3u
#else
#define MDR_CELL_SIZE (MDR_EDGE_BITS / 8u)
#define MDR_OFFSET_SHIFT 0u
#endif

#if ((MDR_POOL_AT << MDR_OFFSET_SHIFT) < 65536) && (MDR_TABLE_BYTES < 65536)
#define MDR_OFFSET unsigned
#define MDR_BY_ADDING MDR_PLAIN_ARITHMETIC
#else
#define MDR_OFFSET uint32_t
#ifdef __AVR__
#define MDR_BY_ADDING 1
#else
#define MDR_BY_ADDING MDR_PLAIN_ARITHMETIC
#endif
#endif

/* Holds any number in the table. */
#if (MDR_WINDOW_BYTES > 2) || (MDR_POINTER_BYTES > 2) || (MDR_TAG_BYTES > 2) || \
    (MDR_VALUE_BYTES > 2)
#define MDR_NUMBER uint32_t
#else
#define MDR_NUMBER unsigned
#endif

#if MDR_FAR && defined(MDR_READ_FAR)
#define MDR_BYTE(address) MDR_READ_FAR(MDR_NAME(table), (uint16_t)((address) - MDR_NAME(table)))
#else
#define MDR_BYTE(address) MDR_READ(8, address)
#endif

/* 1 for a node's pointer, and 0 for a leaf's. */
MDR_HELPER int MDR_NAME(is_node)(MDR_POINTER at)
{
#if MDR_FIRST_LEAF > 0
    return (at < MDR_FIRST_LEAF) ? 1 : 0;
#else
    (void)at;
    return 0;
#endif
}

/* A number of up to four bytes, the lowest first, that lie `stride` apart. */
MDR_HELPER MDR_NUMBER MDR_NAME(load)(MDR_OFFSET offset, MDR_OFFSET stride, unsigned bytes)
{
    const uint8_t *address = &MDR_NAME(table)[offset];
    MDR_NUMBER number;

    MDR_ASSERT((offset < sizeof MDR_NAME(table)) &&
               ((offset + ((bytes - 1u) * stride)) < sizeof MDR_NAME(table)));
    number = (uint8_t)MDR_BYTE(address);
    if (bytes > 1u) {
        address = &address[stride];
        number |= (MDR_NUMBER)MDR_BYTE(address) << 8;
    }
    if (bytes > 2u) {
        address = &address[stride];
        number |= (MDR_NUMBER)((uint32_t)MDR_BYTE(address) << 16);
    }
    if (bytes > 3u) {
        address = &address[stride];
        number |= (MDR_NUMBER)((uint32_t)MDR_BYTE(address) << 24);
    }
    return number;
}

/* The byte at `offset + index + constant`. Stepping an address, in place of adding up the offset,
 * lets the compiler put the constant into the load instruction. */
MDR_HELPER unsigned MDR_NAME(byte)(MDR_OFFSET offset, unsigned index, unsigned constant)
{
    const uint8_t *address = &MDR_NAME(table)[offset];

    MDR_ASSERT((offset + index + constant) < sizeof MDR_NAME(table));
    address = &address[index];
    address = &address[constant];
    return (uint8_t)MDR_BYTE(address);
}

/* What cell number `index` of the node at `at` holds. */
MDR_HELPER MDR_NUMBER MDR_NAME(cell)(MDR_POINTER at, unsigned index)
{
    MDR_OFFSET offset = ((MDR_OFFSET)at << MDR_SHIFT) + index;
    MDR_NUMBER window;

#if MDR_BY_ADDING && ((MDR_CELL_SIZE & (MDR_CELL_SIZE - 1u)) != 0)
    /* Were the size in plain sight, the compiler would make a multiplication of this again. */
    volatile uint8_t size = MDR_CELL_SIZE;
    MDR_OFFSET term = offset;

    offset = 0u;
    for (uint_fast8_t rest = size; rest != 0u; rest >>= 1) {
        if ((rest & 1u) != 0u) {
            offset += term;
        }
        term <<= 1;
    }
#else
    offset *= MDR_CELL_SIZE;
#endif
    window = MDR_NAME(load)((offset >> MDR_OFFSET_SHIFT) + MDR_CELLS_AT, 1u, MDR_WINDOW_BYTES);
#if MDR_OFFSET_SHIFT != 0
#if MDR_PLAIN_ARITHMETIC && (MDR_WINDOW_BYTES > 2)
    for (uint_fast8_t rest = (uint_fast8_t)(offset & 7u); rest != 0u; rest--) {
        window >>= 1;
    }
#else
    window >>= offset & 7u;
#endif
    window &= ((MDR_NUMBER)1u << MDR_EDGE_BITS) - 1u;
#endif
    return window;
}

/* Scans the directory, from its last entry down, for the group of the node at `at`. */
MDR_HELPER MDR_GROUP MDR_NAME(group)(MDR_POINTER at)
{
    MDR_GROUP group = MDR_GROUPS;

#if MDR_GROUPS == 0
    (void)at;
#else
    MDR_POINTER end = 0u;

    do {
        group--;
        end = (MDR_POINTER)(((MDR_SUMMED != 0u) ? end : 0u) +
                            MDR_NAME(load)(group, MDR_GROUPS, MDR_ENTRY_BYTES));
    } while ((at >= end) && (group != 0u));
#endif
    return group;
}

/* The tag of the node at `at`, which is in that group. */
MDR_HELPER MDR_NUMBER MDR_NAME(tag)(MDR_POINTER at, MDR_GROUP group)
{
    (void)at;
    (void)group;
#if MDR_GROUPS == 0
    return MDR_NAME(cell)(at, 0u);
#elif MDR_TAG_BYTES == 1
    return MDR_NAME(byte)(group, 0u, MDR_TAGS_AT);
#elif MDR_TAG_BYTES > 0
    return MDR_NAME(load)((MDR_OFFSET)group + MDR_TAGS_AT, MDR_GROUPS, MDR_TAG_BYTES);
#else
    return 0u;
#endif
}

MDR_HELPER unsigned MDR_NAME(sensor)(MDR_NUMBER tag, MDR_GROUP group)
{
    return (MDR_TAG_HAS_SENSOR != 0u) ? (unsigned)(tag >> MDR_SENSOR_SHIFT) : (unsigned)group;
}

/* One number of the answer at `at`. In the pool, that of all answers starts at `planes`. */
MDR_HELPER MDR_NUMBER MDR_NAME(value)(MDR_POINTER at, MDR_OFFSET planes)
{
#if MDR_VALUES == 0
    (void)planes;
    return ((MDR_NUMBER)at - MDR_FIRST_ANSWER) + MDR_BIAS;
#else
    return MDR_NAME(load)(((MDR_OFFSET)at - MDR_FIRST_ANSWER) + planes, MDR_ANSWERS,
                          MDR_VALUE_BYTES);
#endif
}
#endif
