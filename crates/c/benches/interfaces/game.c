// The C side of timing.rs, which builds and runs it: `game SOCKET FEATURE SIZE ROUNDS`.
#define _POSIX_C_SOURCE 200809L
#include "../../tests/c/check.h"

enum { MOST = 1 << 20 };
static uint32_t numbers[MOST], triangles[3 * MOST];
static NrPlace places[MOST];
static float samples[4 * MOST], corners[9 * MOST];
static NrSoundEvent events[1024];
static NrQuery queries[16384];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int count, char **arguments) {
    HOLDS(count == 5);
#define IS(feature) !strcmp(arguments[2], feature)
    uint32_t size = (uint32_t)atoi(arguments[3]);
    NrClient client;
    NrVoice voice;
    NrLink link;
    NrTicket ticket;
    OK(nr_connect(arguments[1], &client));
    for (uint32_t i = 0; i < MOST && i < size + 1000; i++) {
        numbers[i] = i, places[i] = (NrPlace){i % 32, 1, i / 32 % 32};
        float triangle[] = {i % 256, -9, i / 256, i % 256 + 1, -9, i / 256, i % 256, -9, i / 256 + 1};
        memcpy(corners + 9 * i, triangle, sizeof triangle);
        for (uint32_t corner = 3 * i; corner < 3 * i + 3; corner++) triangles[corner] = corner;
        if (i < 1024) events[i].noise = (NrNoise){.place = places[i], .level = 50};
        if (i < 16384) queries[i] = (NrQuery){places[i], events[0].noise};
    }
    memset(samples, 0, sizeof samples);
    OK(nr_load_built_in(client, 0, "clap", NULL));
    if (IS("design") || IS("parameters") || IS("explain")) OK(nr_set_sources(client, numbers, places, size));
    for (uint32_t i = 0; IS("parameters") && i < size; i++) OK(nr_report(client, i, 4));
    if (IS("emit")) OK(nr_set_guards(client, numbers, places, 10 * size));
    if (IS("stream")) OK(nr_start(client, &(NrPlay){.stream_rate = 48000, .stream_channels = 1, .outlet = NR_OUTLET_MUSIC, .pitch = 1}, &voice));
    if (IS("link")) OK(nr_open_link(client, 0, &(NrLinkSettings){size, 2, 512, NULL, false}, &link, NULL));
    OK(nr_commit(client));
    status_of(client);

    for (int round = atoi(arguments[4]); round > 0; round--) {
        thrd_sleep(&(struct timespec){.tv_nsec = 16000000}, NULL);
        for (uint32_t i = 0; i < 1024; i++) places[i].y += 0.01;
        NrMesh mesh = {corners, 3 * size, triangles, size, NULL, NULL, 0};
        NrParameters parameters;
        NrSoundDesign design = {.dry = {true, (float)-round}};
        double start = now();
        ticket = 0;
        if (IS("frame") || IS("parameters")) OK(nr_set_sources(client, numbers, places, size));
        else if (IS("frame by calls")) for (uint32_t i = 0; i < size; i++) OK(nr_set_source(client, i, places[i]));
        else if (IS("play")) for (uint32_t i = 0; i < size; i++) OK(nr_play_at(client, places[i], 0, 1));
        else if (IS("design")) for (uint32_t i = 0; i < size; i++) OK(nr_design_source(client, i, &design));
        else if (IS("stream")) OK(nr_queue(client, voice, samples, size));
        else if (IS("emit")) OK(nr_emit(client, events, size));
        else if (IS("clip")) OK(nr_load_samples(client, 1, samples, size, 1, 48000, &ticket));
        else if (IS("mesh")) OK(nr_load_level_mesh(client, &mesh, &ticket));
        else if (IS("query")) OK(nr_query(client, queries, size, &ticket));
        else if (IS("explain")) OK(nr_explain(client, 0, 0, &ticket));
        else if (IS("link")) {
            for (uint32_t i = 0; i < size; i++) OK(nr_link_send(link, i, samples, 512));
            HOLDS(nr_link_receive(link, samples + 512, 1024) >= 0);
        } else HOLDS(IS("status"));
        if (!ticket) OK(nr_commit(client));
        double sent = now();
        if (IS("emit")) {
            NrEvent event;
            while (nr_next_event(client, &event) != NR_OK) thrd_sleep(&(struct timespec){.tv_nsec = 50000}, NULL);
            HOLDS(event.kind == NR_EVENT_ALERTS);
        } else if (IS("parameters")) {
            nr_parameters(client, &parameters);
            while (nr_parameters(client, &parameters) != NR_OK) thrd_sleep(&(struct timespec){.tv_nsec = 50000}, NULL);
        } else {
            if (!ticket) OK(nr_status(client, &ticket));
            OK(nr_wait(ticket, NR_FOREVER));
            OK(nr_forget(ticket));
        }
        printf("%.9f %.9f\n", sent - start, now() - start);
    }
    HOLDS(status_of(client).refused == 0);
    OK(nr_close(client));
}
