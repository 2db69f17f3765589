// Each feature has its effect through the C calls. With a settings file as its argument, the engine is in this process.
#include "check.h"

static NrClient client;

static void done(NrTicket ticket) {
    OK(nr_wait(ticket, NR_FOREVER));
    OK(nr_forget(ticket));
}

// Those of an update that knows all that has been said.
static NrParameters figures(void) {
    NrParameters parameters;
    OK(nr_commit(client));
    uint64_t before = status_of(client).updates;
    UNTIL(nr_parameters(client, &parameters) == NR_OK && parameters.update > before);
    return parameters;
}

static float gain(void) { return figures().sources[0].direct.gains[1]; }

static bool near(float value, float wanted) { return fabsf(value / wanted - 1) < 0.03f; }

static void sources_are_heard_in_the_games_own_axes(void) {
    OK(nr_preset_axes(client, NR_AXES_UNREAL));
    OK(nr_shift_origin(client, (NrPlace){1000, 0, 0}));
    OK(nr_set_listener(client, (NrPlace){-1000, 0, 0}, AHEAD));
    OK(nr_set_sources(client, (uint32_t[]){4, 5}, (NrPlace[]){{-1000, 200, 0}, {-1000, 0, 400}}, 2));
    OK(nr_report(client, 5, 0));
    NrSourceParameters heard = figures().sources[0];
    HOLDS(heard.source == 5 && near(heard.direct.length, 400) && near(heard.direct.direction[2], 1));
    HOLDS(near(heard.direct.gains[1], 0.25f));
    OK(nr_place_listener(client, 1, (NrPlace){-1000, 0, 300}, AHEAD, NULL));
    NrParameters both = figures();
    HOLDS(both.source_count == 2 && both.sources[1].listener == 1 && near(both.sources[1].direct.length, 100));
    OK(nr_remove_listener(client, 1));
    OK(nr_stop_reporting(client, 5));
    OK(nr_remove_source(client, 4));
    OK(nr_remove_source(client, 5));
    OK(nr_shift_origin(client, (NrPlace){-1000, 0, 0}));
    OK(nr_set_axes(client, &(NrAxes){NR_PLUS_X, NR_PLUS_Y, NR_PLUS_Z, NR_MINUS_Z, 1.0}));
}

static void emission_and_design_set_the_level(void) {
    OK(nr_set_source(client, 1, (NrPlace){0, 0, 2}));
    OK(nr_report(client, 1, 0));
    NrEmission emission = nr_default_emission();
    emission.pattern = NR_PATTERN_CARDIOID;
    OK(nr_set_emission(client, 1, &emission));
    NrTurn left;
    OK(nr_facing(client, (NrPlace){-3, 0, 0}, (NrPlace){1, 1, 0}, &left));
    HOLDS(near(left.y / left.w, 1) && fabsf(left.x) + fabsf(left.z) < 1e-6f);
    OK(nr_turn_sources(client, &(uint32_t){1}, &left, 1));
    HOLDS(near(gain(), 0.25f));
    OK(nr_turn_source(client, 1, AHEAD));
    OK(nr_design_all(client, &(NrSoundDesign){.dry = {true, -20}}));
    HOLDS(near(gain(), 0.05f));
    OK(nr_design_all(client, NULL));
    OK(nr_set_group(client, 1, "far"));
    float points[] = {0, 0, 4, -40};
    OK(nr_design_group(client, "far", &(NrSoundDesign){.curve = NR_CURVE_POINTS, .points = points, .point_count = 2}));
    HOLDS(near(gain(), 0.1f));
    OK(nr_design_source(client, 1, &(NrSoundDesign){.curve = NR_CURVE_ROLLOFF, .near_length = 1, .rolloff = 12}));
    HOLDS(near(gain(), 0.25f));
    OK(nr_remove_source(client, 1));
}

static void voices_report_their_progress_and_their_end(void) {
    static float samples[9600];
    NrVoice voice;
    NrPlay play = nr_default_play();
    OK(nr_load_samples(client, 3, samples, 9600, 2, 4000, NULL));
    play.clip = 3, play.outlet = NR_OUTLET_MUSIC, play.offset = 0.9, play.follow = true, play.paused = true;
    OK(nr_start(client, &play, &voice));
    OK(nr_commit(client));
    NrEvent event = next(client, NR_EVENT_POSITION);
    HOLDS(event.voice == voice && event.seconds > 0.89 && event.seconds < 0.91);
    OK(nr_seek_voice(client, voice, 1.1));
    OK(nr_set_voice_pitch(client, voice, 2));
    OK(nr_set_master_gain(client, 0.5f));
    OK(nr_set_voice_gain(client, voice, 0.5f, 0));
    OK(nr_loop_voice(client, voice, false));
    OK(nr_pause_voice(client, voice, false));
    OK(nr_commit(client));
    HOLDS(next(client, NR_EVENT_FINISHED).voice == voice);

    play = nr_default_play();
    play.clip = 3, play.outlet = NR_OUTLET_HEAD, play.bearing.right = 1, play.offset = 1.1;
    OK(nr_start(client, &play, &voice));
    OK(nr_set_voice_bearing(client, voice, (NrBearing){0, 0, 1}));
    OK(nr_commit(client));
    HOLDS(next(client, NR_EVENT_FINISHED).voice == voice);

    play = nr_default_play();
    play.stream_rate = 48000, play.outlet = NR_OUTLET_PLACE, play.place = (NrPlace){1, 0, 0};
    OK(nr_start(client, &play, &voice));
    OK(nr_queue(client, voice, samples, 2400));
    OK(nr_end_stream(client, voice));
    OK(nr_commit(client));
    while (next(client, NR_EVENT_PLAYED).count < 2400) {}
    HOLDS(next(client, NR_EVENT_FINISHED).voice == voice);
    OK(nr_remove_clip(client, 3));
}

static void a_link_returns_a_click_after_its_stated_latency(void) {
    NrLink link;
    NrTicket ticket;
    NrLinkStatus status;
    OK(nr_open_link(client, 2, &(NrLinkSettings){.inputs = 2, .channels = 1, .period = 256, .layout = "omni"}, &link, &ticket));
    done(ticket);
    OK(nr_set_source(client, 1, (NrPlace){0, 0, -343.0 / 100}));
    OK(nr_report(client, 1, 0));
    OK(nr_route(client, 2, 1, 1));
    figures();
    static float out[32 * 256];
    for (int turn = 0; turn < 32; turn++) {
        OK(nr_link_send(link, 1, &(float){turn == 16}, 1));
        UNTIL(nr_link_ready(link, 256) == NR_OK);
        OK(nr_link_receive(link, out + 256 * turn, 256));
    }
    uint32_t peak = 0;
    for (uint32_t frame = 0; frame < 32 * 256; frame++) peak = out[frame] > out[peak] ? frame : peak;
    OK(nr_link_status(link, &status));
    HOLDS(peak == 16 * 256 + status.latency + 480 && out[peak] > 0.2f && status.late_frames == 0);
    OK(nr_unroute(client, 2, 1));
    OK(nr_close_link(client, 2));
    HOLDS(nr_link_ready(link, 256) == NR_STALE_HANDLE);
    OK(nr_remove_source(client, 1));
}

static void a_wall_from_arrays_takes_its_stated_loss(void) {
    float corners[] = {-9, -9, 0, 9, -9, 0, 9, 9, 0, -9, 9, 0};
    NrSurface wall = {.absorption = {.5f, .5f, .5f, .5f, .5f, .5f, .5f}, .transmits = true};
    for (int band = 0; band < NR_BANDS; band++) wall.transmission_loss[band] = 10;
    NrMesh mesh = {corners, 4, (uint32_t[]){0, 1, 2, 0, 2, 3}, 2, NULL, &wall, 1};
    NrTicket ticket;
    NrExplanation why;
    OK(nr_load_level_mesh(client, &mesh, NULL));
    OK(nr_explain_places(client, (NrPlace){1, 0, 2}, (NrPlace){1, 0, -2}, NULL, &ticket));
    OK(nr_read_explanation(ticket, NR_FOREVER, &why));
    const NrExplainedPath *path = &why.paths[0];
    HOLDS(!strcmp(path->kind, "through walls") && near(path->length, 4) && path->points[0].z == 2);
    const NrLoss *loss = path->losses;
    while (strcmp(loss->cause, "wall")) HOLDS(++loss < path->losses + path->loss_count);
    HOLDS(near(loss->loss.mid, 10) && fabs(loss->place->z) < 0.01 && strstr(why.table, "wall"));
    OK(nr_forget(ticket));

    OK(nr_set_part_mesh(client, 8, &mesh, &(NrPose){{0, 0, 5}, AHEAD, {1, 1, 1}}, &ticket));
    done(ticket);
    UNTIL(status_of(client).triangles == 4);
    OK(nr_move_part(client, 8, &(NrPose){{0, 0, 6}, AHEAD, {1, 1, 1}}));
    OK(nr_remove_part(client, 8));
    OK(nr_commit(client));
    UNTIL(status_of(client).triangles == 2);

    OK(nr_load_level_mesh(client, &(NrMesh){0}, NULL));
    OK(nr_hang_door(client, 3, &mesh, NULL));
    OK(nr_set_listener(client, (NrPlace){1, 0, -2}, AHEAD));
    OK(nr_set_source(client, 1, (NrPlace){1, 0, 2}));
    OK(nr_report(client, 1, 0));
    HOLDS(near(gain(), 0.25f));
    OK(nr_set_door(client, 3, 0));
    UNTIL((nr_set_source(client, 1, (NrPlace){1, 0, 2}), gain() < 0.1f));
    OK(nr_remove_door(client, 3));
    OK(nr_remove_source(client, 1));
}

static void the_hut_is_explained_and_designed(void) {
    NrTicket ticket;
    NrExplanation why;
    OK(nr_load_level(client, "scenes/hut.toml", NULL));
    OK(nr_set_listener(client, (NrPlace){1.5, 1, 2}, AHEAD));
    OK(nr_set_source(client, 1, (NrPlace){1.5, 1, -4}));
    OK(nr_report(client, 1, 4));
    NrParameters open = figures();
    HOLDS(open.reflection_count == open.sources[0].reflections && open.sources[0].reverb.decay[3] > 0.1f);
    float before = open.sources[0].direct.gains[1];
    NrPortalDesign portal = nr_low_pass(250);
    OK(nr_design_portal(client, (NrPlace){1.5, 1, 0}, &portal));
    OK(nr_design_cell(client, (NrPlace){1.5, 1, -4}, &(NrCellDesign){.wet = -6, .decay = 1}));
    HOLDS(near(gain(), before * sqrtf(0.5f)));
    OK(nr_stop_reporting(client, 1));
    OK(nr_explain(client, 1, 0, &ticket));
    OK(nr_read_explanation(ticket, NR_FOREVER, &why));
    HOLDS(why.silence && strstr(why.silence, "playing nothing") && !why.group && why.reverberation->span_count > 0);
    HOLDS(strstr(why.table, "design: cell"));
    OK(nr_forget(ticket));
}

static void a_guard_finds_the_way_back_unless_a_machine_covers_the_sound(void) {
    NrTicket ticket;
    NrReadings readings;
    NrPlace outside[] = {{5.5, 1.6, 2}, {5.5, 1.6, 2}};
    NrSoundEvent step = {.tag = 9, .noise = {.place = {1.5, 0.6, -4.5}, .level = 80}};
    OK(nr_set_guards(client, (uint32_t[]){1, 2}, outside, 2));
    OK(nr_set_ears(client, 1, 79, (NrListening){0}));
    OK(nr_set_hearing_rules(client, &(NrHearingRules){0, &step.tag, 1, 1}));
    OK(nr_settle_hearing(client, &ticket));
    done(ticket);
    OK(nr_emit(client, &step, 1));
    OK(nr_commit(client));
    NrAlerts alerts = next(client, NR_EVENT_ALERTS).alerts;
    HOLDS(alerts.count == 1 && alerts.items[0].guard == 2 && alerts.items[0].tag == 9);
    NrAudibility heard = alerts.items[0].heard;
    HOLDS(heard.way < alerts.step_count && heard.direction[0] < 0);
    OK(nr_query(client, &(NrQuery){outside[0], step.noise}, 1, &ticket));
    OK(nr_read_query(ticket, NR_FOREVER, &readings));
    HOLDS(readings.count == 1 && near(readings.items[0].heard.level, heard.level));
    OK(nr_forget(ticket));
    OK(nr_set_noise(client, 0, &(NrNoise){.place = {6, 1, 3}, .level = 100}));
    OK(nr_emit(client, &step, 1));
    OK(nr_commit(client));
    HOLDS(next(client, NR_EVENT_ALERTS).alerts.count == 0);

    // The service takes the rest without complaint.
    OK(nr_remove_noise(client, 0));
    OK(nr_remove_guard(client, 2));
    OK(nr_pass_time(client, 1));
    OK(nr_tag_source(client, 1, &step.tag));
    OK(nr_set_listening(client, 0, (NrListening){1, 6}));
    OK(nr_set_microphone(client, 0, step.noise.place, -6));
    OK(nr_remove_microphone(client, 0));
}

int main(int count, char **arguments) {
    if (count > 1) OK(nr_embed(arguments[1], &client));
    else client = launch();
    sources_are_heard_in_the_games_own_axes();
    emission_and_design_set_the_level();
    voices_report_their_progress_and_their_end();
    a_link_returns_a_click_after_its_stated_latency();
    a_wall_from_arrays_takes_its_stated_loss();
    the_hut_is_explained_and_designed();
    a_guard_finds_the_way_back_unless_a_machine_covers_the_sound();
    HOLDS(status_of(client).refused == 0);
    OK(nr_close(client));
}
