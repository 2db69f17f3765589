// A game's mistakes get errors that name them.
#include "check.h"

int main(void) {
    NrClient client = 7, closed;
    NrTicket ticket;
    NrLink link;
    NrStatus status;
    NrExplanation explanation;
    HOLDS(nr_version() == NR_VERSION && !*nr_error());
    FAILS(nr_launch(&(NrLaunch){.program = "./no-such-program"}, &client), NR_CANT_CONNECT, "no-such-program");
    HOLDS(client == 0);
    FAILS(nr_connect("no-such-socket", &client), NR_CANT_CONNECT, "no-such-socket");
    FAILS(nr_launch(NULL, NULL), NR_BAD_ARGUMENT, "`client` is NULL");
    FAILS(nr_commit(0), NR_STALE_HANDLE, "is no client");

    closed = client = launch();
    FAILS(nr_load_level(client, NULL, NULL), NR_BAD_ARGUMENT, "`file` is NULL");
    FAILS(nr_load_level(client, "caf\xE9.obj", NULL), NR_BAD_ARGUMENT, "`file` isn't UTF-8");
    FAILS(nr_load_level_mesh(client, &(NrMesh){.vertex_count = 3}, NULL), NR_BAD_ARGUMENT, "`vertices` is NULL");
    FAILS(nr_set_sources(client, &(uint32_t){1}, NULL, 1), NR_BAD_ARGUMENT, "`places` is NULL");
    FAILS(nr_queue(client, 1, &(float){0}, (size_t)-1), NR_BAD_ARGUMENT, "past the limit");
    FAILS(nr_load_samples(client, 0, &(float){0}, 1, 3, 48000, NULL), NR_BAD_ARGUMENT, "`channels` is 3");
    FAILS(nr_status(client, NULL), NR_BAD_ARGUMENT, "`ticket` is NULL");
    FAILS(nr_next_event(client, NULL), NR_BAD_ARGUMENT, "is NULL");
    FAILS(nr_preset_axes(client, 99), NR_BAD_ARGUMENT, "`preset` is 99");
    FAILS(nr_set_axes(client, &(NrAxes){.forward = 6}), NR_BAD_ARGUMENT, "`forward` is 6");
    FAILS(nr_start(client, &(NrPlay){.outlet = 4}, NULL), NR_BAD_ARGUMENT, "`outlet` is 4");
    FAILS(nr_set_emission(client, 0, &(NrEmission){.pattern = 4}), NR_BAD_ARGUMENT, "`pattern` is 4");
    FAILS(nr_design_all(client, &(NrSoundDesign){.curve = 4}), NR_BAD_ARGUMENT, "`curve` is 4");
    OK(nr_set_sources(client, NULL, NULL, 0));
    status = status_of(client);
    HOLDS(status.sources == 0 && status.refused == 0);

    OK(nr_load_level(client, "no-such-level.obj", &ticket));
    FAILS(nr_wait(ticket, NR_FOREVER), NR_REFUSED, "no-such-level.obj");
    FAILS(nr_wait(ticket, 0), NR_REFUSED, "no-such-level.obj");
    OK(nr_forget(ticket));
    FAILS(nr_wait(ticket, 0), NR_STALE_HANDLE, "is no ticket");
    OK(nr_load_clip(client, 0, "no-such-clip.wav", NULL));
    HOLDS(strstr(next(client, NR_EVENT_REFUSED).text, "no-such-clip.wav"));
    OK(nr_set_source(client, 1, (NrPlace){NAN, 0, 0}));
    OK(nr_commit(client));
    HOLDS(*next(client, NR_EVENT_REFUSED).text);

    OK(nr_status(client, &ticket));
    FAILS(nr_read_explanation(ticket, NR_FOREVER, &explanation), NR_BAD_ARGUMENT, "another kind");
    FAILS(nr_commit(ticket), NR_STALE_HANDLE, "is no client");
    FAILS(nr_open_link(client, 0, &(NrLinkSettings){0}, &link, NULL), NR_REFUSED, "inputs");
    OK(nr_open_link(client, 0, &(NrLinkSettings){.inputs = 1, .channels = 2, .period = 4}, &link, NULL));
    float samples[10] = {1};
    FAILS(nr_link_send(link, 1, samples, 4), NR_BAD_ARGUMENT, "no input 1");
    FAILS(nr_link_send(link, 0, samples, 5), NR_BAD_ARGUMENT, "period");

    OK(nr_close(client));
    FAILS(nr_close(closed), NR_STALE_HANDLE, "is no client");
    FAILS(nr_read_status(ticket, 0, &status), NR_STALE_HANDLE, "is no ticket");
    FAILS(nr_link_receive(link, samples, 8), NR_STALE_HANDLE, "is no link");
    HOLDS(samples[0] == 0);
    client = launch();
    FAILS(nr_commit(closed), NR_STALE_HANDLE, "is no client");
    OK(nr_close(client));
}
