// What the C tests share. Each stops at its first failure, and says where.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

#include "nextroom.h"

#define HOLDS(condition)                                                                         \
    do {                                                                                         \
        if (!(condition)) {                                                                      \
            fprintf(stderr, "line %d: %s (last error: %s)\n", __LINE__, #condition, nr_error()); \
            exit(1);                                                                             \
        }                                                                                        \
    } while (0)
#define OK(call) HOLDS((call) == NR_OK)
#define FAILS(call, result, words) HOLDS((call) == (result) && strstr(nr_error(), words))
// The limit only keeps a failure from hanging.
#define UNTIL(condition)                                              \
    for (int tries = 0; !(condition); tries++) {                      \
        HOLDS(tries < 12000 && #condition);                           \
        thrd_sleep(&(struct timespec){.tv_nsec = 5000000}, NULL);     \
    }

static const NrTurn AHEAD = {0, 0, 0, 1};

static inline NrClient launch(void) {
    const char *options[] = {"--output=null", "--backend=cpu"};
    NrClient client;
    OK(nr_launch(&(NrLaunch){.options = options, .option_count = 2}, &client));
    return client;
}

// Its text is not to be read.
static inline NrStatus status_of(NrClient client) {
    NrTicket ticket;
    NrStatus status;
    OK(nr_status(client, &ticket));
    OK(nr_read_status(ticket, NR_FOREVER, &status));
    OK(nr_forget(ticket));
    return status;
}

// Skips other kinds, but a refusal that isn't expected is a failure.
static inline NrEvent next(NrClient client, NrEventKind kind) {
    NrEvent event;
    do {
        UNTIL(nr_next_event(client, &event) == NR_OK);
        if (event.kind == NR_EVENT_REFUSED && kind != NR_EVENT_REFUSED) exit((fprintf(stderr, "%s\n", event.text), 1));
    } while (event.kind != kind);
    return event;
}
