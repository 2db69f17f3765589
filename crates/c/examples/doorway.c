// A generator hums in a hut, and is heard round the corner as the door opens. Options go to `nextroom serve`.
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

#include "nextroom.h"

static void check(NrResult result) {
    if (result < 0) exit((fprintf(stderr, "%s\n", nr_error()), 1));
}

int main(int count, const char **arguments) {
    NrClient audio;
    NrTicket loading;
    check(nr_launch(&(NrLaunch){.options = arguments + 1, .option_count = (size_t)count - 1}, &audio));
    check(nr_load_level(audio, "scenes/hut.toml", &loading));
    check(nr_wait(loading, NR_FOREVER));
    check(nr_forget(loading));
    check(nr_load_built_in(audio, 0, "hum", NULL));
    check(nr_set_source(audio, 1, (NrPlace){1.5, 0.6, -4.5}));
    check(nr_play(audio, 1, 0, 1.0f, true));

    for (int frame = 0; frame <= 120; frame++) {
        check(nr_set_listener(audio, (NrPlace){5.5, 1.6, 2.0}, (NrTurn){0, 0, 0, 1}));
        check(nr_set_door(audio, 0, frame < 60 ? 0.0f : (float)(frame - 60) / 60.0f));
        check(nr_commit(audio));
        for (NrEvent event; nr_next_event(audio, &event) == NR_OK;) fprintf(stderr, "%s\n", event.text);
        thrd_sleep(&(struct timespec){.tv_nsec = 16666667}, NULL);
    }
    check(nr_close(audio));
}
