/* NAME_advance: drives the resumable walk with the readings that the radio has.
 * What includes this has defined MDR_NAME(word), which is undefined at the end. Without that
 * macro this file defines nothing, so a build may include every header in the folder. */

#include "mdr_radio.h"

#ifdef MDR_NAME

#ifndef MDR_ADVANCE /* An image that also has controllers gives the function another name. */
#define MDR_ADVANCE MDR_NAME(advance)
#endif

mdr_status MDR_ADVANCE(MDR_NAME(mote) *mote, MDR_NAME(result) *result)
{
    int sensor = MDR_NAME(wanted)(&mote->walk);

    while (sensor != MDR_DONE) {
        const int reading = mdr_radio_reading(&mote->radio, (unsigned)sensor);

        if (reading == MDR_RADIO_PENDING) {
            return MDR_WAITING;
        }
        /* A failure ends the walk, and finish returns it. */
        (void)MDR_NAME(feed)(&mote->walk, reading);
        sensor = MDR_NAME(wanted)(&mote->walk);
    }
    return MDR_NAME(finish)(&mote->walk, result);
}

#undef MDR_ADVANCE
#undef MDR_NAME
#endif
