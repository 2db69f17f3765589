#!/usr/bin/env python3
"""Renders a click from all round the head, and compares the differences between the ears with each SOFA file's own.

Needs numpy, scipy and h5py. Prints mean and worst errors, and exits 0 if each file is within the limits.
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import h5py  # type: ignore[import-untyped,unused-ignore]
import numpy as np
from numpy.typing import NDArray
from scipy.io import wavfile  # type: ignore[import-untyped,unused-ignore]

Floats = NDArray[np.float64]

RATE = 48_000
INTERVAL = 0.1  # seconds between clicks, each of which has ended before the source moves on
DISTANCE = 2.0  # metres
SIZE = 8192  # of the transforms
TIME_BAND = (300.0, 1200.0)  # hertz, where hearing uses the time difference
OCTAVES = (500, 1000, 2000, 4000, 8000)
LAGS = np.arange(-1200, 1201) * 1e-6  # seconds
SPHERE = 200  # directions that are sought over the whole sphere
NEAR = np.cos(np.radians(10))  # a direction with no measurement this near is left out
# Mean errors. Listeners notice from about 20 µs straight ahead to several times that at the sides, and 1 to 2 dB.
MOST_TIME_ERROR = 30.0  # µs
MOST_LEVEL_ERROR = 2.0  # dB


@dataclass
class Responses:
    """Impulse responses by direction, ear and frame."""

    samples: Floats
    rate: float
    delays: Floats  # frames to be added, by direction and ear

    def differences(self) -> tuple[Floats, Floats]:
        """By direction, the µs by which the left ear leads, and the dB by which it is louder in each octave."""
        hertz = np.fft.rfftfreq(SIZE, 1 / self.rate)
        spectra = np.fft.rfft(self.samples, SIZE) * np.exp(-2j * np.pi * hertz * self.delays[..., None] / self.rate)
        low = (hertz >= TIME_BAND[0]) & (hertz <= TIME_BAND[1])
        cross = spectra[:, 1, low] * spectra[:, 0, low].conj()
        correlation = (cross @ np.exp(2j * np.pi * np.outer(hertz[low], LAGS))).real
        octaves = np.array([(hertz >= centre / 2**0.5) & (hertz < centre * 2**0.5) for centre in OCTAVES])
        energies = np.abs(spectra) ** 2 @ octaves.T
        return LAGS[correlation.argmax(axis=1)] * 1e6, 10 * np.log10(energies[:, 0] / energies[:, 1])


def toward(azimuth: Floats, elevation: Floats) -> Floats:
    """Unit vectors in the head's axes (+X right, +Y up, -Z ahead), from SOFA's radians."""
    level = np.cos(elevation)
    return np.stack([-np.sin(azimuth) * level, np.sin(elevation), -np.cos(azimuth) * level], axis=1)


def read_sofa(path: Path) -> tuple[Floats, Responses]:
    with h5py.File(path) as sofa:
        places, samples = sofa["SourcePosition"][:], sofa["Data.IR"][:]
        if "cartesian" in str(sofa["SourcePosition"].attrs.get("Type")):
            ahead, left, up = places.T
            directions = toward(np.arctan2(left, ahead), np.arctan2(up, np.hypot(ahead, left)))
        else:
            directions = toward(np.radians(places[:, 0]), np.radians(places[:, 1]))
        delays = np.broadcast_to(sofa["Data.Delay"][:], (len(samples), 2))
        return directions, Responses(samples, float(sofa["Data.SamplingRate"][0]), delays)


def render(program: Path, sofa: Path, directions: Floats) -> Responses:
    """What the program makes of one source that clicks in each direction in turn, where nothing reflects."""
    keyframes = [
        f"{{ time = {(index + share) * INTERVAL}, position = {place} }}"
        for index, place in enumerate((directions * DISTANCE).tolist(), start=1)
        for share in (-0.25, 0.7)
    ]
    with tempfile.TemporaryDirectory() as name:
        scene, output = Path(name, "round.toml"), Path(name, "heard.wav")
        wavfile.write(Path(name, "click.wav"), RATE, np.array([0.25], np.float32))
        scene.write_text(
            f"version = 1\nduration = {(len(directions) + 1) * INTERVAL}\n"
            "[[box]]\nmin = [-5, -5, -5]\nmax = [5, 5, 5]\n[listener]\nposition = [0, 0, 0]\n"
            f"[[source]]\nfile = 'click.wav'\nstart = {0.95 * INTERVAL}\nrepeat = {INTERVAL}\n"
            f"keyframes = [{', '.join(keyframes)}]\n"
        )
        options = ["--absorption=1", "--scattering=0", "--no-air", "--backend=cpu", f"--hrtf={sofa}"]
        subprocess.run([program, "render", scene, "-o", output, *options], check=True, capture_output=True, text=True)
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
            _, samples = wavfile.read(output)
    clicks = samples.reshape(len(directions) + 1, -1, 2)[1:].swapaxes(1, 2)
    return Responses(clicks.astype(np.float64), RATE, np.zeros((len(directions), 2)))


def compare(program: Path, sofa: Path) -> bool:
    measured, own = read_sofa(sofa)
    steps = np.arange(SPHERE) + 0.5
    sought = {
        "level with the ears": toward(np.radians(np.arange(0.0, 360, 15)), np.zeros(24)),
        "whole sphere": toward(steps * np.pi * (3 - 5**0.5), np.arcsin(1 - 2 * steps / SPHERE)),
    }
    holds = True
    for name, directions in sought.items():
        cosines = directions @ measured.T
        chosen = np.unique(cosines.argmax(axis=1)[cosines.max(axis=1) > NEAR])
        wanted = Responses(own.samples[chosen], own.rate, own.delays[chosen]).differences()
        found = render(program, sofa, measured[chosen]).differences()
        time, level = np.abs(found[0] - wanted[0]), np.abs(found[1] - wanted[1])
        within = bool(time.mean() < MOST_TIME_ERROR and level.mean() < MOST_LEVEL_ERROR)
        print(
            f"{sofa.name}, {name}, {len(chosen)} directions: {time.mean():.0f} / {time.max():.0f} µs, "
            f"{level.mean():.1f} / {level.max():.1f} dB: {'holds' if within else 'FAILS'}"
        )
        holds &= within
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sofa", type=Path, nargs="+", help="files of SimpleFreeFieldHRIR")
    parser.add_argument("--program", type=Path, default=Path("target/release/nextroom"), help="default: %(default)s")
    options = parser.parse_args()
    results = []
    for sofa in options.sofa:
        try:
            results.append(compare(options.program, sofa))
        except subprocess.CalledProcessError as error:
            sys.exit(f"{options.program} failed: {error.stderr.strip()}")
        except (OSError, KeyError, ValueError) as error:
            sys.exit(f"{sofa}: {error}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
