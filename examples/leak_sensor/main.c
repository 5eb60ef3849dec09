/* The whole firmware of a leak sensor: step, send any change of answer, and sleep. */
#include <stddef.h>

#include "board.h"
#include "sink.h"

static int32_t read_input(unsigned input, void *user)
{
    int32_t raw;

    (void)user;
    switch (input) {
    case sink_INPUT_STRIP:
        return board_read_strip(&raw) ? raw : MDR_NO_VALUE;
    case sink_INPUT_HISS:
        return board_read_hiss(&raw) ? raw : MDR_NO_VALUE;
    default:
        return MDR_NO_VALUE;
    }
}

int main(void)
{
    /* If your deep sleep restarts the program, put these three in retained RAM. */
    static sink_memory memory;
    static bool leak;
    static uint8_t troubled; /* wakes in a row at which a sensor gave no reading, up to 6 */

    for (;;) {
        sink_result result;
        const mdr_status status = sink_step(&memory, read_input, NULL, &result);
        /* With no answer, wait ever longer, so that dead sensors do not drain the battery. */
        uint32_t rounds = (uint32_t)1u << troubled;

        if (status == MDR_OK) {
            if (leak != (result.decision == sink_OUTPUT_LEAK_TRUE)) {
                leak = !leak;
                board_send_leak(leak);
            }
            rounds = result.sleep;
        }
        if ((status == MDR_OK) && !result.missing) {
            troubled = 0u;
        } else if ((troubled < 6u) && (++troubled == 3u)) {
            board_send_fault(status); /* once for each run of them; one silence is no fault */
        }
        board_sleep(rounds * sink_MILLISECONDS);
    }
}
