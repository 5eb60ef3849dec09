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
    /* If your deep sleep restarts the program, put these two in retained RAM. */
    static sink_memory memory;
    static bool leak;

    for (;;) {
        sink_result result;
        uint32_t rounds = 1;
        const mdr_status status = sink_step(&memory, read_input, NULL, &result);

        if (status == MDR_OK) {
            if (leak != (result.decision == sink_OUTPUT_LEAK_TRUE)) {
                leak = !leak;
                board_send_leak(leak);
            }
            rounds = result.sleep;
        } else {
            board_send_fault(status); /* no answer does not mean no leak */
        }
        board_sleep(rounds * sink_MILLISECONDS);
    }
}
