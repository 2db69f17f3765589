// Nextroom's C interface. docs/c.md is the guide, and this file is the reference. It needs C99 or C++11.
// It is generated from crates/c/src: `NEXTROOM_WRITE_HEADER=1 cargo test --release --test c header`.
//
// Results   Calls return NR_OK, NR_NOT_YET, or a negative error that nr_error() explains. After an error in an
//           argument, nothing has changed. The service checks values later: a change that it refuses is left out of its
//           frame, and comes back as NR_EVENT_REFUSED.
// Frames    Calls take effect in the order made. Changes wait in the client until nr_commit(), or until a call that
//           takes an `NrTicket *`. Only opening, closing and the calls that take `milliseconds` wait for the service.
// Numbers   The game chooses the numbers of its sources, clips, parts, doors, links and guards.
// Handles   Clients, tickets and links are numbers that are never 0 and never used twice, so a stale one is an error.
// Pointers  NULL is an error unless a comment allows it, or its count is 0. Any other pointer must be valid for its
//           type and count. What a call is given is copied. Text is UTF-8, and ends with a zero byte.
// Threads   Any thread may make any call. Calls on one client take turns.
// Places    Places, directions and lengths are in the game's own axes and units: see nr_set_axes().

#ifndef NEXTROOM_H
#define NEXTROOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Octave bands, from 125 Hz to 8 kHz.
#define NR_BANDS 7

// The version of this header. A library of another version, by nr_version(), doesn't fit it.
#define NR_VERSION 1

// For `milliseconds`: waits until the answer has come, or the service is lost. With 0, a call returns at once.
#define NR_FOREVER 4294967295

// The index of no step.
#define NR_NO_STEP 4294967295

// How a call ended. Errors are negative, and nr_error() explains them.
enum NrResult
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It is done.
    NR_OK = 0,
    // No error: the answer hasn't come, or there is nothing new.
    NR_NOT_YET = 1,
    // A NULL pointer, an unknown constant, text that isn't UTF-8, or a size that doesn't fit.
    NR_BAD_ARGUMENT = -1,
    // The client, ticket or link has been closed or forgotten, or never was one.
    NR_STALE_HANDLE = -2,
    // The service didn't start, or nothing is listening, or it speaks another version.
    NR_CANT_CONNECT = -3,
    // The service went before it answered. The client is getting it back.
    NR_LOST = -4,
    // What was asked for can't be done. The client is still good.
    NR_REFUSED = -5,
    // A fault in this library, which stopped at its edge. Please report it.
    NR_INTERNAL = -6,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NrResult NrResult;
#else
typedef int32_t NrResult;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A direction along one of the game's axes.
enum NrAxis
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    NR_PLUS_X,
    NR_MINUS_X,
    NR_PLUS_Y,
    NR_MINUS_Y,
    NR_PLUS_Z,
    NR_MINUS_Z,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NrAxis NrAxis;
#else
typedef uint32_t NrAxis;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// An engine's axes and units, which agree with its glTF exporter.
enum NrPreset
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Right-handed metres, +Y up, facing -Z. A new client has these.
    NR_AXES_GODOT,
    // The same.
    NR_AXES_BEVY,
    // Left-handed metres, +Y up, facing +Z.
    NR_AXES_UNITY,
    // Left-handed centimetres, +Z up, facing +X.
    NR_AXES_UNREAL,
    // Right-handed, +Z up, facing +X, with 32 units to a metre.
    NR_AXES_QUAKE,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NrPreset NrPreset;
#else
typedef uint32_t NrPreset;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A source's level by direction.
enum NrPattern
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The same all round.
    NR_PATTERN_OMNI,
    // The amplitude is |1 - weight + weight * cos(angle)| to a power.
    NR_PATTERN_CARDIOID,
    // Full level within one cone, a lower level outside another, and decibels in even steps between.
    NR_PATTERN_CONE,
    // Decibels along six axes, mixed between them.
    NR_PATTERN_SAMPLES,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NrPattern NrPattern;
#else
typedef uint32_t NrPattern;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Where a voice plays.
enum NrOutlet
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // On NrPlay.source, over whatever else that plays.
    NR_OUTLET_SOURCE,
    // At NrPlay.place, on a source of its own that goes when it has finished.
    NR_OUTLET_PLACE,
    // Straight to the output, with no propagation.
    NR_OUTLET_MUSIC,
    // From NrPlay.bearing, which turns with the head, with no propagation.
    NR_OUTLET_HEAD,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NrOutlet NrOutlet;
#else
typedef uint32_t NrOutlet;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a way goes through.
enum NrPassage
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // A portal.
    NR_PASSAGE_OPEN,
    // A shut door, or something as thin.
    NR_PASSAGE_DOOR,
    // A wall, a floor or a ceiling.
    NR_PASSAGE_WALL,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NrPassage NrPassage;
#else
typedef uint32_t NrPassage;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A source's level by the length of the way that its sound takes.
enum NrCurve
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Its group's, or that for all.
    NR_CURVE_UNSET,
    // The inverse-square law.
    NR_CURVE_PHYSICAL,
    // 0 dB up to `near_length`, and falling by `rolloff` from there.
    NR_CURVE_ROLLOFF,
    // By `points`.
    NR_CURVE_POINTS,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NrCurve NrCurve;
#else
typedef uint32_t NrCurve;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A choice that may be left unset.
enum NrSwitch
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    NR_SWITCH_UNSET,
    NR_SWITCH_OFF,
    NR_SWITCH_ON,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NrSwitch NrSwitch;
#else
typedef uint32_t NrSwitch;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What has happened, and which of an NrEvent's fields say more.
enum NrEventKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // `text` says why a frame's first bad change was left out, or why a load with no ticket failed.
    NR_EVENT_REFUSED,
    // `text` says why the service was lost. The client is getting it back, and calls still return at once.
    NR_EVENT_LOST,
    // The service is back, and has the world again.
    NR_EVENT_RESTORED,
    // `count` events were dropped, as the game wasn't taking them.
    NR_EVENT_MISSED,
    // `voice` has emitted its last sample, or was stopped, or was refused. Each named voice has one, as its last.
    NR_EVENT_FINISHED,
    // The stream `voice` has played `count` frames in all.
    NR_EVENT_PLAYED,
    // The followed `voice` is `seconds` into its clip.
    NR_EVENT_POSITION,
    // `alerts` says who heard the sounds of one nr_emit(), even if nobody did. They come in order.
    NR_EVENT_ALERTS,
    // The level's files have been read again. `count` is 1 if its geometry, materials or air changed, else 0.
    NR_EVENT_RELOADED,
    // `text` says what is wrong with the level's files as they now are. The old scene plays on.
    NR_EVENT_RELOAD_FAILED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NrEventKind NrEventKind;
#else
typedef uint32_t NrEventKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How to start the service. All zeros are the defaults.
typedef struct NrLaunch {
    // The `nextroom` program. NULL is the one beside the game's own, or else the one on the PATH.
    const char *program;
    // More options for `nextroom serve`, such as "--backend=cpu" or "--settings=audio.toml".
    const char *const *options;
    size_t option_count;
    // How long it may say nothing before it is taken to be stuck, and replaced. It speaks every second. 0 is 10 s.
    uint32_t patience_ms;
} NrLaunch;

// A connection to the service. If that dies or is stuck, the client gets another and gives it the world as it now is.
typedef uint64_t NrClient;

// Stands for an answer that is on its way. It lasts, with all that its answer points to, until nr_forget() or
// nr_close(). A call that only loads something may be given NULL for its ticket: a failure then comes as
// NR_EVENT_REFUSED.
typedef uint64_t NrTicket;

// How a game's coordinates lie in a level's, which are glTF's: right-handed metres with +Y up.
typedef struct NrAxes {
    // The game's axis along the level's +X.
    NrAxis x;
    // The game's axis along the level's +Y, which is up.
    NrAxis y;
    // The game's axis along the level's +Z.
    NrAxis z;
    // The game's axis that an unturned listener or source faces.
    NrAxis forward;
    double metres_per_unit;
} NrAxes;

// A point in the game's world, within 1,000 km of the level's middle.
typedef struct NrPlace {
    double x;
    double y;
    double z;
} NrPlace;

// A quaternion. With {0, 0, 0, 1}, a listener or a source faces NrAxes.forward.
typedef struct NrTurn {
    float x;
    float y;
    float z;
    float w;
} NrTurn;

// How a source gives out its sound. Start from nr_default_emission(). docs/sources.md is the manual.
typedef struct NrEmission {
    NrPattern pattern;
    // A cardioid's: 0 is omni, 0.5 a cardioid and 1 a figure of eight.
    float weight[NR_BANDS];
    // A cardioid's, up to 16: more than 1 narrows it.
    float power[NR_BANDS];
    // A cone's degrees from side to side.
    float inner;
    // From `inner` to 360, and at least 10.
    float outer;
    // Decibels outside a cone.
    float outside[NR_BANDS];
    // Decibels to the front, back, left, right, up and down.
    float samples[6][NR_BANDS];
    // A larger source sounds wider, casts softer shadows, and gets no louder inside.
    float radius;
    // A factor on the time until a clip is first heard, from 0 to 4.
    float travel_delay;
    // A factor on the Doppler shift, from 0 to 4.
    float doppler;
    // Decibels, from -100 to 100, that are added to its loudness if there is no time to render all voices.
    float priority;
    // Whether it keeps all its detail even then, as dialogue should.
    bool is_protected;
} NrEmission;

// A material. docs/materials.md lists the built-in ones.
typedef struct NrSurface {
    // A built-in material's name, or else a name to guess one from. If it is NULL, the figures below are used.
    const char *name;
    // The share of energy that isn't reflected, from 0 to 1.
    float absorption[NR_BANDS];
    // The share of the reflected energy that is scattered, from 0 to 1.
    float scattering[NR_BANDS];
    // Whether any sound passes through.
    bool transmits;
    // If so, the decibels lost through a wall of it.
    float transmission_loss[NR_BANDS];
} NrSurface;

// Two-sided triangles, in the game's axes and units.
typedef struct NrMesh {
    // x, y and z for each vertex.
    const float *vertices;
    size_t vertex_count;
    // Three indices of vertices for each triangle, in either winding.
    const uint32_t *triangles;
    size_t triangle_count;
    // An index into `surfaces` for each triangle. If it is NULL, all have the first.
    const uint32_t *surface_of;
    // Up to 4,096. With none, all triangles have the default material.
    const struct NrSurface *surfaces;
    size_t surface_count;
} NrMesh;

// Puts a part in the game's world: it is scaled, then turned, then moved.
typedef struct NrPose {
    struct NrPlace place;
    struct NrTurn turn;
    // Along each of its axes.
    float scale[3];
} NrPose;

// A direction from the listener's head, whatever the game's axes. It may have any length but zero.
typedef struct NrBearing {
    float right;
    float up;
    float ahead;
} NrBearing;

// Something to play, and how. Start from nr_default_play(). docs/playback.md is the manual.
typedef struct NrPlay {
    // What it plays, unless it is a stream.
    uint32_t clip;
    // If it isn't 0, the voice plays what nr_queue() gives it, at this many frames a second: 4,000 to 192,000.
    uint32_t stream_rate;
    // A stream's: 1 or 2.
    uint8_t stream_channels;
    NrOutlet outlet;
    uint32_t source;
    struct NrPlace place;
    struct NrBearing bearing;
    // For NR_OUTLET_PLACE, the group whose design it has, or NULL.
    const char *group;
    // Frames at 48 kHz from when its frame of changes takes effect. The gaps between one frame's plays are exact.
    uint64_t start;
    // Whether `start` is instead a value of NrStatus.frames. If that has passed, it starts at once.
    bool start_by_clock;
    // A factor on the amplitude.
    float gain;
    // A factor on the speed, from 1/16 to 8.
    float pitch;
    // Seconds that it takes to rise to its gain.
    float fade_in;
    // Seconds into the clip to start from.
    double offset;
    // Whether a clip repeats until it is stopped.
    bool looping;
    // Whether it waits for nr_pause_voice() to let it go on.
    bool paused;
    // Whether a clip sends NR_EVENT_POSITION.
    bool follow;
} NrPlay;

// Names one play. No name is used twice. Once it has finished, whatever is asked of it is ignored.
typedef uint64_t NrVoice;

// What a link is like. Its samples are at 48 kHz.
typedef struct NrLinkSettings {
    // Signals of one channel that the game sends, from 1 to 1,024.
    uint32_t inputs;
    // Channels that it gets back: as many as the layout has.
    uint32_t channels;
    // The most frames in one turn of its mixer, from 1 to 4,096.
    uint32_t period;
    // binaural, stereo, omni, quad, 5.1, 7.1, or ambix1 to ambix3. NULL is binaural.
    const char *layout;
    // Whether only reflections and reverberation come back, for a game that plays the direct sound itself.
    bool wet;
} NrLinkSettings;

// The audio thread's end of shared memory, through which a game's own mixer sends dry samples and gets their sound
// back. Calls that take it never wait, allocate or call the system. They are for one thread at a time.
typedef uint64_t NrLink;

// How a link is getting on.
typedef struct NrLinkStatus {
    // Frames from sending a sample to receiving it from a source at the listener. It never changes.
    uint32_t latency;
    // How many frames have been silence because the service hadn't made them in time.
    uint64_t late_frames;
} NrLinkStatus;

// One way that sound arrives.
typedef struct NrPath {
    // The same for as long as this is the same reflection. The direct sound has 0.
    uint32_t id;
    // By band.
    float gains[NR_BANDS];
    // A unit vector.
    float direction[3];
    // In the game's units. Sound takes 343 m of it a second.
    float length;
} NrPath;

// All of a source's sound that isn't a listed path.
typedef struct NrReverb {
    // By band: the square root of its whole energy.
    float gains[NR_BANDS];
    // By band: seconds to fall by 60 dB, at its rate from -5 to -25 dB.
    float decay[NR_BANDS];
    // Its mean direction. The length is 1 if it all comes out of one far door, and 0 if it is all round.
    float direction[3];
    // Seconds from emission until it starts.
    float onset;
} NrReverb;

// One source at one listener. The direct sound, the reflections and the reverberation hold all its energy.
typedef struct NrSourceParameters {
    // The game's number for it.
    uint32_t source;
    // Who hears it: a player, or a microphone (numbered from 128) or an ear at a door, with its gain.
    uint8_t listener;
    // Changes when the source or the listener has jumped. Nothing should glide from one value to the next.
    uint8_t jumps;
    // How many reflections it has.
    uint8_t reflections;
    // Where they start in NrParameters.reflections.
    uint32_t first_reflection;
    // All that comes straight, round edges or through walls, as one path.
    struct NrPath direct;
    // Degrees across that the direct sound seems to be, for its ways and the source's size: 0 is a point, and 360 all round.
    float spread;
    // The rest.
    struct NrReverb reverb;
} NrSourceParameters;

// The sources that report, after one update.
//
// Gains are factors on the amplitude, and include distance: a source 1 m away in the open has 1. Directions point from
// the listener toward the sound, in the game's world and not the head's.
typedef struct NrParameters {
    // The update's number.
    uint64_t update;
    // One for each listener and reporting source, by listener.
    const struct NrSourceParameters *sources;
    size_t source_count;
    // All their reflections. Each source's are together, loudest first.
    const struct NrPath *reflections;
    size_t reflection_count;
} NrParameters;

// What a guard or a player can do beyond what physics allows. With zeros, nothing.
typedef struct NrListening {
    // How near to a shut door it must be to hear what is behind it: up to 2 m.
    float door_reach;
    // Decibels, up to 40, by which NrHearingRules.quiet_tags rise while it stands still.
    float quiet_boost;
} NrListening;

// A sound as guards know it. Levels are in decibels on a scale that the game chooses, such as dB SPL.
// docs/hearing.md is the manual.
typedef struct NrNoise {
    struct NrPlace place;
    // At 1 m in the free field, all bands together.
    float level;
    // Decibels by band, relative to each other. All zeros are pink noise.
    float tone[NR_BANDS];
    // Whether it takes the designer's settings of `source`.
    bool has_source;
    uint32_t source;
} NrNoise;

// A sound that means something.
typedef struct NrSoundEvent {
    // The game's name for what it means.
    uint32_t tag;
    struct NrNoise noise;
} NrSoundEvent;

// What holds for all guards and players.
typedef struct NrHearingRules {
    // Decibels. A band of an event is masked if it is less than this above all other sound there. It is -6 at first.
    float masking_margin;
    // Up to 256 sounds that rise for a listener who stands still.
    const uint32_t *quiet_tags;
    size_t quiet_tag_count;
    // How long they take to rise. It is 2 at first.
    float quiet_seconds;
} NrHearingRules;

// What would a listener here hear of a source there?
typedef struct NrQuery {
    struct NrPlace listener;
    struct NrNoise noise;
} NrQuery;

// A sound where it is heard.
typedef struct NrAudibility {
    // Decibels, all bands together.
    float level;
    // Seconds that it takes by its loudest way.
    float delay;
    // The unit vector toward where it comes from. It is zero at the source itself.
    float direction[3];
    // The index of the first step of the way back to it. Within a room, it is NR_NO_STEP.
    uint32_t way;
} NrAudibility;

// The answer to an NrQuery. No threshold, masking or NrListening comes into it.
typedef struct NrReading {
    // Its level is -300 if it is over 100 dB under the source's.
    struct NrAudibility heard;
    // Decibels by band.
    float bands[NR_BANDS];
} NrReading;

// One place on the way back to a sound. Ways that meet share their steps from there on.
typedef struct NrStep {
    // The middle of the opening.
    struct NrPlace place;
    NrPassage passage;
    // The index of the next step toward the sound, or NR_NO_STEP.
    uint32_t next;
} NrStep;

// The answers to one nr_query().
typedef struct NrReadings {
    // In the order of their queries.
    const struct NrReading *items;
    size_t count;
    const struct NrStep *steps;
    size_t step_count;
} NrReadings;

// A number that may be left unset: `{true, 0.5f}` sets it, and zeros don't.
typedef struct NrSetting {
    bool set;
    float value;
} NrSetting;

// Settings for one source, a group or all. All zeros set nothing. docs/design.md is the manual.
//
// The gains of the three add up, and their factors on Doppler shift multiply. Each other setting is the source's own
// if it has one, else its group's, else that for all. Levels are in decibels relative to the free field at 1 m.
typedef struct NrSoundDesign {
    NrCurve curve;
    // Where a rolloff starts.
    float near_length;
    // Decibels for each doubling of the length. Physics has 6.
    float rolloff;
    // Where a rolloff is silent. It fades out over the last quarter of the way from `near_length`.
    struct NrSetting far_length;
    // A length and decibels for each of up to 64 points, joined by straight lines. Beyond either end the level holds.
    const float *points;
    size_t point_count;
    // A factor, up to 4, on the decibels that walls and shut doors take.
    struct NrSetting occlusion;
    // A factor, up to 4, on the decibels that the direct sound loses in bending round edges.
    struct NrSetting diffraction;
    // Decibels on the direct sound, from -120 to 24.
    struct NrSetting dry;
    // Decibels on the reflections that are heard on their own.
    struct NrSetting early;
    // Decibels on the reverberation.
    struct NrSetting late;
    // A factor on the Doppler shift, up to 4.
    struct NrSetting doppler;
    // Decibels louder than it is that it counts as, from -100 to 100. With 100, it is never dropped.
    struct NrSetting priority;
    // The level of its loudest octave at which it is silent, and costs nothing. It fades out over the 6 dB above.
    struct NrSetting cutoff;
    // Narrows the dynamic range: a source that is this many decibels from the pivot ends up 1 dB from it.
    struct NrSetting compression_ratio;
    // With a ratio, the level that stays as it is. Unset, it is -12.
    struct NrSetting compression_pivot;
    // With a ratio, the most decibels that it adds. Unset, it is 24.
    struct NrSetting compression_boost;
    // Whether it fills its room, and spills through that room's portals, in place of being a point.
    NrSwitch ambience;
} NrSoundDesign;

// How a room's reflections and reverberation differ from its physics.
typedef struct NrCellDesign {
    // Decibels on them.
    float wet;
    // A factor on the decay time, from 0.25 to 4. 1 changes nothing.
    float decay;
    // More decibels on them, by band.
    float tone[NR_BANDS];
} NrCellDesign;

// What a doorway, a window or a door does to all the sound that passes it.
typedef struct NrPortalDesign {
    // Decibels.
    float gain;
    // More decibels, by band.
    float filter[NR_BANDS];
} NrPortalDesign;

// A level relative to the free field at 1 m, or a change in one. Silence is -200.
typedef struct NrDecibels {
    // For white noise in the 1, 2 and 4 kHz octaves together.
    float mid;
    float bands[NR_BANDS];
} NrDecibels;

// Something that changes a level.
typedef struct NrLoss {
    // As the table shows it, such as "distance", "air", "edge", "wall", "door" or "design: gain".
    const char *cause;
    // The material of an edge, a wall, a door or a mirror; else "".
    const char *material;
    // Where it is, or NULL if it isn't in one place.
    const struct NrPlace *place;
    // What it takes. It is negative if it adds.
    struct NrDecibels loss;
} NrLoss;

// A way that sound takes.
typedef struct NrExplainedPath {
    // "straight", "bent", "through walls", "reflected" or "ambience".
    const char *kind;
    // From the source to the listener, with each bend or reflection between.
    const struct NrPlace *points;
    size_t point_count;
    // Metres, whatever units the points are in.
    float length;
    // Seconds.
    float delay;
    // What arrives: 0 dB less all the losses.
    struct NrDecibels level;
    const struct NrLoss *losses;
    size_t loss_count;
} NrExplainedPath;

// All that arrives within a span of an echogram. Later spans are longer, so divide by the length to draw power.
typedef struct NrSpan {
    // Seconds from emission.
    float start;
    float end;
    struct NrDecibels level;
} NrSpan;

// A source's reverberation.
typedef struct NrTail {
    // What arrives: 0 dB less all the losses.
    struct NrDecibels level;
    const struct NrLoss *losses;
    size_t loss_count;
    // Seconds from emission until it starts.
    float onset;
    // Seconds for 60 dB, by band.
    float decay[NR_BANDS];
    // The mean direction that it comes from. Its length is 1 from one far door, and 0 from all round.
    float direction[3];
    const struct NrSpan *echogram;
    size_t span_count;
} NrTail;

// One source, as one listener hears it.
typedef struct NrExplanation {
    // All of it as lines of text, as `nextroom explain` prints it.
    const char *table;
    // Why it isn't heard, or NULL if it is. The rest says what would be heard, were it playing.
    const char *silence;
    // Where the source is heard from, which is clear of any surface that it was put on.
    struct NrPlace source;
    // Likewise for the listener.
    struct NrPlace listener;
    // Its group, or NULL.
    const char *group;
    // The paths, the reverberation and the interference together.
    struct NrDecibels level;
    // What paths add by arriving in step, or take by arriving out of step.
    struct NrDecibels interference;
    // The direct sound, then the reflections, each kind loudest first.
    const struct NrExplainedPath *paths;
    size_t path_count;
    // NULL if there is none.
    const struct NrTail *reverberation;
} NrExplanation;

// A guard has heard an event.
typedef struct NrAlert {
    uint32_t guard;
    // The event's index among those that were emitted together.
    uint32_t event;
    uint32_t tag;
    // The level is that of the bands that aren't masked.
    struct NrAudibility heard;
} NrAlert;

// Who heard the events of one nr_emit().
typedef struct NrAlerts {
    // In order of event, and then of guard.
    const struct NrAlert *items;
    size_t count;
    const struct NrStep *steps;
    size_t step_count;
} NrAlerts;

// Something that has happened. Fields that its kind doesn't name are 0, or "".
typedef struct NrEvent {
    NrEventKind kind;
    const char *text;
    NrVoice voice;
    uint64_t count;
    double seconds;
    struct NrAlerts alerts;
} NrEvent;

// What the service is doing.
typedef struct NrStatus {
    // What traces the rays, in words, and why if that isn't the GPU.
    const char *backend;
    // Where the sound goes, in words.
    const char *output;
    // What is wrong with the level's files, if they have changed and can't be read; else NULL.
    const char *scene_error;
    // The system's number for the service's process.
    uint32_t process;
    // Games and windows that are connected.
    uint32_t connections;
    // Sources that exist, of all connections.
    uint32_t sources;
    // Sources that sounded in the last block.
    uint32_t voices;
    // Playing sources that are too quiet to hear. They cost nothing, and keep their place.
    uint32_t voices_inaudible;
    // Those that have only one arrival and their reverberation, as the audio thread is short of time.
    uint32_t voices_reduced;
    // Those that are silent for the same reason.
    uint32_t voices_dropped;
    // The level's triangles, with its parts'.
    uint32_t triangles;
    // The rooms, and tiles of open air, that are known.
    uint32_t cells;
    // The openings between them.
    uint32_t portals;
    // Whether a change of geometry has yet to be analysed.
    bool analysing;
    // Updates so far.
    uint64_t updates;
    // Their mean length over about the last second, in milliseconds.
    float update_ms;
    // The audio thread's mean share of one core.
    float audio_load;
    // Ray segments traced so far.
    uint64_t segments;
    // Frames of sound rendered so far, at 48 kHz.
    uint64_t frames;
    // Times that the output has run dry.
    uint64_t underruns;
    // Changes that were left out, of all connections.
    uint64_t refused;
} NrStatus;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The NR_VERSION that this library was built with.
uint32_t nr_version(void);

// Why this thread's last error happened, or "" if it has had none. The text lasts until the thread's next error.
const char *nr_error(void);

// Starts a service as a hidden child, which ends when this process does. `launch` may be NULL.
NrResult nr_launch(const struct NrLaunch *launch, NrClient *client);

// Connects to a service that is running. If that goes, it connects to the next that listens there.
NrResult nr_connect(const char *socket, NrClient *client);

// Runs the engine within this process, for platforms that forbid a second one. `settings_file` is a TOML file as for
// `nextroom serve --settings`, or NULL. It is NR_REFUSED unless the library was built with `--features engine`.
NrResult nr_embed(const char *settings_file, NrClient *client);

// Sends the changes since the last commit, to take effect together. Call it once a frame.
NrResult nr_commit(NrClient client);

// Disconnects. All that the client made goes, with its tickets and links, even if this fails. A service that it
// started ends, and has finished its files when this returns.
NrResult nr_close(NrClient client);

// Waits for any ticket's answer. It gives NR_OK, NR_NOT_YET or the question's own error, as often as it is called.
// Other threads can use the client meanwhile.
NrResult nr_wait(NrTicket ticket, uint32_t milliseconds);

// Frees a ticket and its answer. It cancels nothing.
NrResult nr_forget(NrTicket ticket);

// Declares the axes and units of all places, turns and lengths from here on, in both directions.
NrResult nr_set_axes(NrClient client, const struct NrAxes *axes);

// The same, with an engine's.
NrResult nr_preset_axes(NrClient client, NrPreset preset);

// Says that the game has moved its origin to this place, and taken that off all its coordinates. Nothing is heard.
NrResult nr_shift_origin(NrClient client, struct NrPlace to);

// Gives the turn, in the client's axes, that faces along a vector with its top as near as can be to `up`.
NrResult nr_facing(NrClient client, struct NrPlace forward, struct NrPlace up, struct NrTurn *turn);

// Places listener 0.
NrResult nr_set_listener(NrClient client, struct NrPlace place, struct NrTurn turn);

// Places any of listeners 0 to 3, or adds it. Each source is played as heard by the one to whom it is loudest.
// `place` decides distances and what is in the way. `camera`, unless it is NULL, decides directions.
NrResult nr_place_listener(NrClient client, uint8_t listener, struct NrPlace place, struct NrTurn turn, const struct NrPlace *camera);

// Removes a listener other than 0.
NrResult nr_remove_listener(NrClient client, uint8_t listener);

// Moves a source, or makes it if the number is new.
NrResult nr_set_source(NrClient client, uint32_t source, struct NrPlace place);

// The same for `count` sources, each with the place at its own index. It is the quickest way to move many.
NrResult nr_set_sources(NrClient client, const uint32_t *sources, const struct NrPlace *places, size_t count);

// Turns a source.
NrResult nr_turn_source(NrClient client, uint32_t source, struct NrTurn turn);

// The same for `count` sources.
NrResult nr_turn_sources(NrClient client, const uint32_t *sources, const struct NrTurn *turns, size_t count);

// Stops a source and forgets it. What it has emitted is still heard.
NrResult nr_remove_source(NrClient client, uint32_t source);

// What a new source has: it is a physical point that radiates alike in all directions.
struct NrEmission nr_default_emission(void);

// Gives a source its directivity, size and timing, which it keeps until it is removed.
NrResult nr_set_emission(NrClient client, uint32_t source, const struct NrEmission *emission);

// Replaces the level, and all parts and doors, with an OBJ, glTF or scene file, which is in its own axes and units.
// What is playing goes on meanwhile, and later calls take effect when the level is ready.
NrResult nr_load_level(NrClient client, const char *file, NrTicket *ticket);

// The same, with the game's own arrays.
NrResult nr_load_level_mesh(NrClient client, const struct NrMesh *mesh, NrTicket *ticket);

// Adds a file's geometry to the level, in place of any part with that number. Frames go on meanwhile. `pose` may be
// NULL.
NrResult nr_set_part(NrClient client, uint32_t part, const char *file, const struct NrPose *pose, NrTicket *ticket);

// The same, with the game's own arrays.
NrResult nr_set_part_mesh(NrClient client, uint32_t part, const struct NrMesh *mesh, const struct NrPose *pose, NrTicket *ticket);

// Moves a part.
NrResult nr_move_part(NrClient client, uint32_t part, const struct NrPose *pose);

// Removes a part.
NrResult nr_remove_part(NrClient client, uint32_t part);

// Hangs a door of a built-in material, such as "door_solid", in the portal whose middle is nearest to a place and
// within 2 m. It starts fully open. A scene file's own doors are numbered from 0.
NrResult nr_add_door(NrClient client, uint16_t door, struct NrPlace place, const char *material, NrTicket *ticket);

// Hangs a door, fully open, whose shut leaf is a mesh in the game's world. It needs no doorway, so it suits a hatch, a
// gate or one of a pair.
NrResult nr_hang_door(NrClient client, uint16_t door, const struct NrMesh *leaf, NrTicket *ticket);

// Sets the share of a door's width that is open, from 0 to 1.
NrResult nr_set_door(NrClient client, uint16_t door, float openness);

// Removes a door that was added.
NrResult nr_remove_door(NrClient client, uint16_t door);

// Gives a WAV, FLAC, Ogg Vorbis or MP3 file a number, in place of any clip that had it. A frame that plays it waits
// until it is loaded.
NrResult nr_load_clip(NrClient client, uint32_t clip, const char *file, NrTicket *ticket);

// The same for a built-in sound: bell, clap, drips, drums, footsteps, hum, noise, strings or tone.
NrResult nr_load_built_in(NrClient client, uint32_t clip, const char *name, NrTicket *ticket);

// The same for `count` samples of 1 or 2 interleaved channels, at `rate` frames a second. Full scale is 1.
NrResult nr_load_samples(NrClient client, uint32_t clip, const float *samples, size_t count, uint8_t channels, uint32_t rate, NrTicket *ticket);

// Forgets a clip. Where it is playing, it plays on.
NrResult nr_remove_clip(NrClient client, uint32_t clip);

// Starts a clip on a source, over whatever else that plays. `gain` is a factor on the amplitude.
NrResult nr_play(NrClient client, uint32_t source, uint32_t clip, float gain, bool looping);

// Plays a clip once at a place. It needs no source, and nothing is left of it afterwards.
NrResult nr_play_at(NrClient client, struct NrPlace place, uint32_t clip, float gain);

// Fades out all that a source plays.
NrResult nr_stop_source(NrClient client, uint32_t source);

// Removes a source once it has finished playing, unless it is placed again first.
NrResult nr_release_source(NrClient client, uint32_t source);

// Sets a factor on the amplitude of all that the service plays, tails and music included. It glides there in 25 ms.
NrResult nr_set_master_gain(NrClient client, float gain);

// Clip 0 on source 0: once, at once and as it is.
struct NrPlay nr_default_play(void);

// Starts a clip or a stream, and names it. NR_EVENT_FINISHED tells of its end. For a clip that will end by itself or
// with its source, `voice` may be NULL: it then can't be changed, and sends no events.
NrResult nr_start(NrClient client, const struct NrPlay *play, NrVoice *voice);

// Glides to a gain in `fade` seconds, and at least 10 ms. Changes to a voice are heard when its sound has travelled.
NrResult nr_set_voice_gain(NrClient client, NrVoice voice, float gain, float fade);

// Sets the factor on its speed, from 1/16 to 8.
NrResult nr_set_voice_pitch(NrClient client, NrVoice voice, float pitch);

// Moves a voice that plays on NR_OUTLET_HEAD.
NrResult nr_set_voice_bearing(NrClient client, NrVoice voice, struct NrBearing bearing);

// Holds its place in silence, or goes on.
NrResult nr_pause_voice(NrClient client, NrVoice voice, bool paused);

// Goes to this many seconds into its clip.
NrResult nr_seek_voice(NrClient client, NrVoice voice, double seconds);

// Sets whether its clip starts again at the end.
NrResult nr_loop_voice(NrClient client, NrVoice voice, bool looping);

// Fades out in `fade` seconds, and at least 10 ms, and finishes.
NrResult nr_stop_voice(NrClient client, NrVoice voice, float fade);

// Adds `count` samples, in whole interleaved frames, to a stream. One that runs out waits for more.
NrResult nr_queue(NrClient client, NrVoice voice, const float *samples, size_t count);

// Says that a stream has had all its samples, so that it finishes when it has played them.
NrResult nr_end_stream(NrClient client, NrVoice voice);

// Makes a link, in place of any that had the number. It gives silence until the ticket's answer has come.
NrResult nr_open_link(NrClient client, uint32_t number, const struct NrLinkSettings *settings, NrLink *link, NrTicket *ticket);

// Makes a source emit what one of a link's inputs is sent. What is sent before this takes effect isn't heard.
NrResult nr_route(NrClient client, uint32_t number, uint32_t input, uint32_t source);

// Makes no source emit it.
NrResult nr_unroute(NrClient client, uint32_t number, uint32_t input);

// Closes a link. Its NrLink is stale from then on.
NrResult nr_close_link(NrClient client, uint32_t number);

// Gives an input its samples for this turn of the mixer. What it isn't given is silence.
NrResult nr_link_send(NrLink link, uint32_t input, const float *samples, size_t count);

// Ends the turn, and fills `out` with `count` samples in whole interleaved frames. It is NR_NOT_YET if some are
// silence because the service is late, or lost. With a stale link, all are silence.
NrResult nr_link_receive(NrLink link, float *out, size_t count);

// NR_OK if the service has made all of a next turn of this many frames, else NR_NOT_YET. A mixer that renders offline
// waits for this.
NrResult nr_link_ready(NrLink link, uint32_t frames);

// Says how a link is getting on.
NrResult nr_link_status(NrLink link, struct NrLinkStatus *status);

// Has a source's figures sent after each update, with up to 12 of its reflections. It needn't play anything.
NrResult nr_report(NrClient client, uint32_t source, uint8_t reflections);

// Stops that.
NrResult nr_stop_reporting(NrClient client, uint32_t source);

// Gives the newest figures. If none have come since the last call, it gives the same again, with NR_NOT_YET. The
// arrays last until this is next called on the client, or nr_close().
NrResult nr_parameters(NrClient client, struct NrParameters *parameters);

// Moves an AI listener, or makes it with a threshold of 30 dB if the number is new.
NrResult nr_set_guard(NrClient client, uint32_t guard, struct NrPlace place);

// The same for `count` guards, each with the place at its own index.
NrResult nr_set_guards(NrClient client, const uint32_t *guards, const struct NrPlace *places, size_t count);

// Sets how well a guard hears: nothing quieter than `threshold`.
NrResult nr_set_ears(NrClient client, uint32_t guard, float threshold, struct NrListening listening);

// Removes a guard.
NrResult nr_remove_guard(NrClient client, uint32_t guard);

// Starts, moves or changes a steady sound, such as a machine's. No guard reports it, but it masks events. It plays
// nothing.
NrResult nr_set_noise(NrClient client, uint32_t number, const struct NrNoise *noise);

// Stops one.
NrResult nr_remove_noise(NrClient client, uint32_t number);

// Makes up to 1,024 sounds for the guards, all at once, so that they mask one another. It plays nothing. Who heard them
// comes as one NR_EVENT_ALERTS.
NrResult nr_emit(NrClient client, const struct NrSoundEvent *events, size_t count);

// Lets some of the game's time pass, in which guards that aren't moved stand still.
NrResult nr_pass_time(NrClient client, float seconds);

// Sets the rules of masking and of listening quietly. NULL gives back the scene file's.
NrResult nr_set_hearing_rules(NrClient client, const struct NrHearingRules *rules);

// Asks up to 16,384 queries. Those with the same noise share most of their cost.
NrResult nr_query(NrClient client, const struct NrQuery *queries, size_t count, NrTicket *ticket);

// As nr_wait(), and with NR_OK gives the answers.
NrResult nr_read_query(NrTicket ticket, uint32_t milliseconds, struct NrReadings *answer);

// Is answered once guards hear by the geometry as it now is. A server that must give the same answers each time waits
// for it after each change of geometry.
NrResult nr_settle_hearing(NrClient client, NrTicket *ticket);

// Lets a player listen at doors, or listen quietly.
NrResult nr_set_listening(NrClient client, uint8_t listener, struct NrListening listening);

// Gives a source a tag, or with NULL none. If it is a quiet tag, the source rises for a player who listens quietly.
NrResult nr_tag_source(NrClient client, uint32_t source, const uint32_t *tag);

// Places remote microphone 0 to 3. What it hears is added to the players' sound, with a gain in decibels.
NrResult nr_set_microphone(NrClient client, uint8_t microphone, struct NrPlace place, float gain);

// Removes one.
NrResult nr_remove_microphone(NrClient client, uint8_t microphone);

// Sets how all sources sound, in place of what was last set for all. What it leaves unset is as the scene file has it.
// In this call and the next two, `design` may be NULL, which sets nothing.
NrResult nr_design_all(NrClient client, const struct NrSoundDesign *design);

// The same for the sources of a group.
NrResult nr_design_group(NrClient client, const char *group, const struct NrSoundDesign *design);

// The same for one source, until it is removed.
NrResult nr_design_source(NrClient client, uint32_t source, const struct NrSoundDesign *design);

// Moves a source to a group, or with NULL to none.
NrResult nr_set_group(NrClient client, uint32_t source, const char *group);

// Designs the room that holds a place, until another level is loaded. NULL gives back the scene file's design.
NrResult nr_design_cell(NrClient client, struct NrPlace place, const struct NrCellDesign *design);

// A design whose filter is 3 dB down at a frequency, and falls by 12 dB an octave above it.
struct NrPortalDesign nr_low_pass(float hertz);

// As nr_design_cell(), for the doorway, window or door that is nearest to a place, and within 2 m.
NrResult nr_design_portal(NrClient client, struct NrPlace place, const struct NrPortalDesign *design);

// Asks why a source sounds as it does to a listener, or why it isn't heard.
NrResult nr_explain(NrClient client, uint32_t source, uint8_t listener, NrTicket *ticket);

// Asks how a source of a group, or with NULL of none, would sound between any two places. That is a simulation of its
// own, so the answer takes about as long as 30 updates.
NrResult nr_explain_places(NrClient client, struct NrPlace source, struct NrPlace listener, const char *group, NrTicket *ticket);

// As nr_wait(), and with NR_OK gives the answer to either.
NrResult nr_read_explanation(NrTicket ticket, uint32_t milliseconds, struct NrExplanation *answer);

// Takes the oldest event, or gives NR_NOT_YET. Call it once a frame until it does. What the event points to lasts until
// this is next called on the client, or nr_close().
NrResult nr_next_event(NrClient client, struct NrEvent *next);

// Asks what the service is doing, once it has done all that was asked before.
NrResult nr_status(NrClient client, NrTicket *ticket);

// As nr_wait(), and with NR_OK gives the answer.
NrResult nr_read_status(NrTicket ticket, uint32_t milliseconds, struct NrStatus *answer);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* NEXTROOM_H */
