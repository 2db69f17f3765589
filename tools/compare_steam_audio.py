#!/usr/bin/env python3
"""Times Steam Audio and Nextroom on the same triangles, materials, places and motion, and prints the ratios.

Needs numpy, `cargo build --release`, and Steam Audio 4.8's library with Embree. docs/performance.md gives the method.
"""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from ctypes import byref, c_int, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
import phonon
from numpy.typing import NDArray
from phonon import Phonon, PhononError

Floats = NDArray[np.float32]
Call = tuple[Callable[..., Any], tuple[Any, ...]]

RATE, FRAMES = 48_000, 256
SOURCES, CROWD = 64, 1024
RAYS, BOUNCES, SECONDS = 4096, 16, 2
# First order, which is its plug-ins' default, and the cheapest that has directions.
ORDER, CHANNELS = 1, 4
UPDATES = 5
# The first blocks cross-fade to a new response, which doubles their cost. They are left out.
UNTIMED_BLOCKS, BLOCKS = 4, 32
# The ray rate is timed from this many of the crowd's places, and a sample of so many rays from each is counted.
PLACES, COUNTED_RAYS = 32, 24
# Triangles in one box of the tracer that counts.
GROUP = 128
# Our octaves, from 125 Hz, in its bands, which meet at 800 Hz and 8 kHz.
OCTAVES = (slice(0, 3), slice(3, 6), slice(6, 7))


def frame(origin: list[float], ahead: list[float] | None = None) -> Any:
    """An upright frame of reference."""
    x, _, z = ahead or [0.0, 0.0, -1.0]
    return phonon.Frame((-z, 0, x), (0, 1, 0), (x, 0, z), tuple(origin))


class Level:
    """What `nextroom bench --export` wrote."""

    def __init__(self, path: Path) -> None:
        used = json.loads(path.read_bytes())
        if used["version"] != 1:
            raise PhononError(f"nextroom wrote version {used['version']} of its export, and this reads version 1")
        self.triangles: Floats = np.array(used["triangles"], np.float32).reshape(-1, 3, 3)
        self.material_of = np.array(used["material_of"], np.int32)
        self.updates: list[dict[str, Any]] = used["updates"]
        self.materials = (phonon.Material * len(used["materials"]))()
        for theirs, ours in zip(self.materials, used["materials"], strict=True):
            theirs.absorption = tuple(statistics.mean(ours["absorption"][band]) for band in OCTAVES)
            theirs.transmission = tuple(statistics.mean(ours["transmission"][band]) for band in OCTAVES)
            theirs.scattering = statistics.mean(ours["scattering"][2:6])

    def in_embree(self, steam: Phonon) -> c_void_p:
        """Its scene for Embree. Shared corners are one vertex, which lets Embree pair triangles."""
        device = steam.create("EmbreeDevice", steam.context, None)
        scene = steam.create("Scene", steam.context, byref(phonon.SceneSettings(type=phonon.EMBREE, embree=device)))
        vertices, corners = np.unique(self.triangles.reshape(-1, 3), axis=0, return_inverse=True)
        arrays = [np.ascontiguousarray(vertices), corners.astype(np.int32), self.material_of]
        counts = len(vertices), len(self.triangles), len(self.materials)
        mesh = phonon.MeshSettings(*counts, *(array.ctypes.data for array in arrays), ctypes.addressof(self.materials))
        steam.api.iplStaticMeshAdd(steam.create("StaticMesh", scene, byref(mesh)), scene)
        steam.api.iplSceneCommit(scene)
        return scene


class Counter:
    """A scene whose rays are cast here, slowly, so that they can be counted. Steam Audio decides where each one ends."""

    def __init__(self, steam: Phonon, level: Level) -> None:
        self.level, self.casts = level, 0
        groups, centres = [np.arange(len(level.triangles))], level.triangles.mean(axis=1)
        while len(groups[-1]) > GROUP:
            ordered = (group[np.argsort(centres[group, np.ptp(centres[group], axis=0).argmax()])] for group in groups)
            groups = [half for group in ordered for half in np.array_split(group, 2)]
        self.groups = groups
        self.low = np.array([level.triangles[group].min(axis=(0, 1)) for group in groups]) - 1e-3
        self.high = np.array([level.triangles[group].max(axis=(0, 1)) for group in groups]) + 1e-3
        self.callbacks = phonon.ClosestHit(self.cast), phonon.AnyHit(lambda *_: None)
        self.scene = steam.create("Scene", steam.context, byref(phonon.SceneSettings(phonon.CUSTOM, *self.callbacks)))

    def cast(self, ray: Any, _near: float, _far: float, hit: Any, _user: Any) -> None:
        """Finds the nearest triangle, by Moller and Trumbore's test."""
        self.casts += 1
        origin, direction = np.array(ray[0].origin), np.array(ray[0].direction)
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high = (self.low - origin) / direction, (self.high - origin) / direction
            entered = np.minimum(low, high).max(axis=1).clip(0) <= np.maximum(low, high).min(axis=1)
            near = np.concatenate([self.groups[0][:1], *(self.groups[at] for at in np.flatnonzero(entered))])
            a, b, c = self.level.triangles[near].transpose(1, 0, 2)
            normals, swept = np.cross(b - a, c - a), np.cross(origin - a, direction)
            scale = -1 / (normals @ direction)
            u, v = ((c - a) * swept).sum(axis=1) * scale, ((a - b) * swept).sum(axis=1) * scale
            t = ((origin - a) * normals).sum(axis=1) * scale
            distances = np.where((t > 0) & (u >= 0) & (v >= 0) & (u + v <= 1), t, np.inf)
        best = distances.argmin()
        hit[0].distance = distances[best]
        if np.isfinite(distances[best]):
            hit[0].normal = tuple(normals[best] / np.linalg.norm(normals[best]))
            hit[0].material = ctypes.addressof(self.level.materials[self.level.material_of[near[best]]])


class Simulator:
    """One of Steam Audio's, on one thread, with its sources."""

    def __init__(self, steam: Phonon, scene: c_void_p, tracer: int, reverb: int, sources: int, rays: int) -> None:
        self.steam, self.reverb, self.rays = steam, reverb, rays
        self.flags = phonon.REFLECTIONS | (phonon.DIRECT if sources > 1 else 0)
        settings = phonon.SimulationSettings(self.flags, tracer, reverb, occlusion_samples=1, rays=rays)
        settings.diffuse_samples, settings.duration, settings.order, settings.sources = 1024, SECONDS, ORDER, sources
        # One ray at a time lets a custom scene's rays end one by one, as Embree's do. Embree takes no notice of it.
        settings.threads, settings.ray_batch, settings.rate, settings.frames = 1, 1, RATE, FRAMES
        self.handle = steam.create("Simulator", steam.context, byref(settings))
        steam.api.iplSimulatorSetScene(self.handle, scene)
        self.sources = [steam.create("Source", self.handle, byref(c_int(self.flags))) for _ in range(sources)]
        for source in self.sources:
            steam.api.iplSourceAdd(source, self.handle)
        steam.api.iplSimulatorCommit(self.handle)

    def update(self, listener: Any, places: list[list[float]], bounces: int = BOUNCES, nearest: float = 1) -> float:
        """Returns its seconds of processor time. A hit within `nearest` metres of a source casts no ray at it."""
        api = self.steam.api
        direct = phonon.DISTANCE | phonon.AIR | phonon.OCCLUSION | phonon.TRANSMISSION
        for source, place in zip(self.sources, places, strict=False):
            inputs = phonon.Inputs(self.flags, direct, frame(place), reverb_scale=(1, 1, 1), transmission_rays=1)
            api.iplSourceSetInputs(source, self.flags, byref(inputs))
        shared = phonon.SharedInputs(listener, self.rays, bounces, SECONDS, ORDER, nearest)
        api.iplSimulatorSetSharedInputs(self.handle, self.flags, byref(shared))
        start = time.process_time()
        if self.flags & phonon.DIRECT:
            api.iplSimulatorRunDirect(self.handle)
        api.iplSimulatorRunReflections(self.handle)
        return time.process_time() - start


def ray_rate(steam: Phonon, level: Level, scene: c_void_p) -> tuple[float, float]:
    """Its casts a second with Embree, with no shadow rays, and the mean number of casts in a ray."""
    places = level.updates[0]["sources"][:PLACES]

    def trace(simulator: Simulator, bounces: int) -> float:
        return sum(simulator.update(frame(place), [place], bounces, nearest=1e30) for place in places)

    counter = Counter(steam, level)
    trace(Simulator(steam, counter.scene, phonon.CUSTOM, phonon.PARAMETRIC, 1, COUNTED_RAYS), BOUNCES)
    casts = counter.casts / (len(places) * COUNTED_RAYS)
    timed = Simulator(steam, scene, phonon.EMBREE, phonon.PARAMETRIC, 1, RAYS)
    # With no bounces, all that is left is what isn't tracing.
    seconds = min(trace(timed, BOUNCES) for _ in range(3)) - min(trace(timed, 0) for _ in range(3))
    steam.release_from(counter.scene)
    return casts * RAYS * len(places) / seconds, casts


def voices_per_core(simulator: Simulator, hrtf: c_void_p, update: dict[str, Any]) -> float:
    """Each voice has the direct effect, its own HRTF and its reverberation. All reverberation is decoded once."""
    steam, api, context = simulator.steam, simulator.steam.api, simulator.steam.context
    audio = byref(phonon.AudioSettings(RATE, FRAMES))
    buffers = [phonon.Buffer() for _ in range(7)]
    for buffer, channels in zip(buffers, (1, 1, 2, 2, CHANNELS, CHANNELS, 2), strict=True):
        api.iplAudioBufferAllocate(context, channels, FRAMES, byref(buffer))
        # It doesn't clear them, and those that are mixed into could start with numbers that aren't finite.
        for channel in range(channels):
            ctypes.memset(buffer.data[channel], 0, 4 * FRAMES)
    dry, filtered, ears, mix, wet, bus, decoded = map(byref, buffers)
    convolving = simulator.reverb == phonon.CONVOLUTION
    settings = byref(phonon.ReflectionSettings(simulator.reverb, SECONDS * RATE, CHANNELS))
    mixer = steam.create("ReflectionMixer", context, audio, settings) if convolving else None

    calls: list[Call] = []
    for source, place in zip(simulator.sources, update["sources"], strict=False):
        heard = phonon.Outputs()
        api.iplSourceGetOutputs(source, simulator.flags, byref(heard))
        heard.direct.flags = phonon.DISTANCE | phonon.AIR | phonon.OCCLUSION | phonon.TRANSMISSION
        heard.reflections.type = simulator.reverb
        toward = np.subtract(place, update["listener"]) + 1e-6
        binaural = phonon.BinauralParameters(tuple(toward / np.linalg.norm(toward)), blend=1, hrtf=hrtf)
        direct = steam.create("DirectEffect", context, audio, byref(c_int(1)))
        head = steam.create("BinauralEffect", context, audio, byref(hrtf))
        reverb = steam.create("ReflectionEffect", context, audio, settings)
        calls += [
            (api.iplDirectEffectApply, (direct, byref(heard.direct), dry, filtered)),
            (api.iplBinauralEffectApply, (head, byref(binaural), filtered, ears)),
            (api.iplAudioBufferMix, (context, ears, mix)),
            (api.iplReflectionEffectApply, (reverb, byref(heard.reflections), dry, wet, mixer)),
        ]
        calls += [] if convolving else [(api.iplAudioBufferMix, (context, wet, bus))]
    calls += [(api.iplReflectionMixerApply, (mixer, byref(heard.reflections), bus))] if convolving else []
    decode = phonon.DecodeSettings((phonon.STEREO,), hrtf, ORDER)
    decoder = steam.create("AmbisonicsDecodeEffect", context, audio, byref(decode))
    turn = phonon.DecodeParameters(ORDER, hrtf, frame(update["listener"], update["ahead"]), 1)
    calls += [(api.iplAmbisonicsDecodeEffectApply, (decoder, byref(turn), bus, decoded))]

    def samples(buffer: Any) -> Floats:
        return np.ctypeslib.as_array(buffer.data[0], (FRAMES,))

    def block(calls: list[Call]) -> float:
        samples(buffers[0])[:] = np.random.default_rng(0).uniform(-0.05, 0.05, FRAMES)
        start = time.thread_time()
        for function, arguments in calls:
            function(*arguments)
        return time.thread_time() - start

    seconds = statistics.median([block(calls) for _ in range(UNTIMED_BLOCKS + BLOCKS)][UNTIMED_BLOCKS:])
    if not np.abs(samples(buffers[-1])).max() > 0:
        raise PhononError("Steam Audio's reverberation is silent, so its time would mean nothing")
    # Python's share is that of calling a function that does next to nothing, with as many arguments.
    idle: list[Call] = [(api.iplDirectEffectGetTailSize, (direct, *arguments[1:])) for _, arguments in calls]
    seconds -= statistics.median(block(idle) for _ in range(BLOCKS))
    for buffer in buffers:
        api.iplAudioBufferFree(context, byref(buffer))
    return len(simulator.sources) * FRAMES / RATE / seconds


def time_steam_audio(steam: Phonon, hrtf: c_void_p, level: Level) -> dict[str, float]:
    """All its figures on one level."""
    scene = level.in_embree(steam)
    figures = dict(zip(("casts_per_second", "casts_per_ray"), ray_rate(steam, level, scene), strict=True))
    updates = level.updates[:: max(1, len(level.updates) // (UPDATES + 1))][: UPDATES + 1]
    for name, reverb in ("convolution", phonon.CONVOLUTION), ("parametric", phonon.PARAMETRIC):
        simulator = Simulator(steam, scene, phonon.EMBREE, reverb, SOURCES, RAYS)
        times = [simulator.update(frame(update["listener"], update["ahead"]), update["sources"]) for update in updates]
        # The first touches its memory for the first time.
        figures[f"{name}_update_ms"] = 1e3 * statistics.median(times[1:])
        figures[f"{name}_voices"] = voices_per_core(simulator, hrtf, updates[-1])
        steam.release_from(simulator.handle)
    steam.release_from(scene)
    return figures


def print_ratios(ours: dict[str, Any], theirs: dict[str, float]) -> None:
    """Prints a row for each comparison. A ratio over 1 is in Nextroom's favour."""

    def row(work: str, steam: float, nextroom: float, ratio: float) -> None:
        print(f"{work:62}{steam:12.1f}{nextroom:10.1f}{ratio:8.2f}")

    print(f"{'':62}{'Steam Audio':>12}{'Nextroom':>10}{'ratio':>8}")
    for reverb in "convolution", "parametric":
        for run in ours["runs"]:
            steam, nextroom = theirs[f"{reverb}_update_ms"], run["cpu_ms"]["median"]
            row(
                f"update, ms: its {SOURCES} sources for {reverb}, our {run['sources']}",
                steam,
                nextroom,
                steam / nextroom,
            )
    steam = theirs["casts_per_second"] / 1e6
    for kernel in ours["kernels"]:
        for kind in "mirrored", "scattering":
            nextroom = kernel[kind]["per_cpu_second" if kernel["threads"] == 1 else "per_second"] / 1e6
            work = f"million casts a second: its 1 thread, our {kernel['threads']}, {kind} rays"
            row(work, steam, nextroom, nextroom / steam)
    crowd = ours["runs"][-1]
    nextroom = crowd["voices_rendered"] / crowd["audio_cpu_load"]["mean"]
    for reverb in "parametric", "convolution":
        row(
            f"voices per core: its {reverb}",
            theirs[f"{reverb}_voices"],
            nextroom,
            nextroom / theirs[f"{reverb}_voices"],
        )
    spread = crowd["audio_cpu_load"]["p99"] / crowd["audio_cpu_load"]["mean"]
    print(f"Its rays make {theirs['casts_per_ray']:.1f} of their {BOUNCES} casts, on average.")
    print(f"Of our {CROWD} voices, {crowd['voices_rendered']} sounded; the p99 block took {spread:.2f} times the mean.")
    for run in ours["runs"]:
        median, p99, memory = run["update_ms"]["median"], run["update_ms"]["p99"], run["peak_memory_mb"]
        peak = f"; {memory:.0f} MB" if memory else ""
        print(f"Our {run['sources']} sources by the clock: median {median:.1f} ms, p99 {p99:.1f} ms{peak}.")


def main() -> None:
    """Compares on each level that is named."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libphonon", type=Path, help="libphonon.so, libphonon.dylib or phonon.dll")
    parser.add_argument("levels", type=Path, nargs="+", metavar="level", help="a mesh or a scene file")
    parser.add_argument("--hrtf", type=Path, help="a SOFA file for Steam Audio [default: its own]")
    parser.add_argument("--nextroom", type=Path, default=Path(__file__).parent.parent / "target/release/nextroom")
    parser.add_argument("--json", action="store_true", help="prints a line of both sides' figures for each level")
    options = parser.parse_args()

    steam = Phonon(options.libphonon)
    ears = phonon.HrtfSettings(phonon.SOFA, os.fsencode(options.hrtf)) if options.hrtf else phonon.HrtfSettings()
    ears.volume = 1
    hrtf = steam.create("HRTF", steam.context, byref(phonon.AudioSettings(RATE, FRAMES)), byref(ears))
    for path in options.levels:
        with tempfile.TemporaryDirectory() as folder:
            export = Path(folder) / "used.json"
            command = [options.nextroom.resolve(), "bench", "--json", "--backend=cpu", f"--sources={SOURCES},{CROWD}"]
            command += ["--threads=2", "--update-threads=1", "--export", export, "--", path]
            ours = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            theirs = time_steam_audio(steam, hrtf, Level(export))
        if options.json:
            print(json.dumps({"level": str(path), "nextroom": ours, "steam_audio": theirs}), flush=True)
        else:
            print(f"\n{path.name}: {ours['triangles']} triangles")
            print_ratios(ours, theirs)
            sys.stdout.flush()


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError:
        sys.exit("error: nextroom bench failed")
    except (PhononError, OSError) as error:
        sys.exit(f"error: {error}")
