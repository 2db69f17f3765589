#!/usr/bin/env python3
"""Measures the tail of a response from `nextroom ir`: tools/tail.py FILE.wav

One channel gives echo density and spectrum. Two give the coherence between the ears. It reads from 0.2 to 1.7 s.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float64]

RATE = 48_000
START, END = RATE // 5, RATE * 17 // 10
GAUSSIAN_OUTSIDE = 0.3173  # The share of Gaussian noise that is over one standard deviation from zero.


def read(path: Path) -> Samples:
    """The channels of one of Nextroom's own float WAV files, as rows."""
    wav = path.read_bytes()
    samples = np.frombuffer(wav, "<f4", offset=wav.index(b"data") + 8)
    return samples.reshape(-1, int.from_bytes(wav[22:24], "little")).T.astype(np.float64)


def echo_density(response: Samples) -> Samples:
    """Abel and Huang's, for each millisecond, in a window of 20 ms."""
    window = np.hanning(RATE // 50) / np.hanning(RATE // 50).sum()
    padded = np.pad(response[:END], len(window) // 2)
    frames = np.lib.stride_tricks.sliding_window_view(padded, len(window))[:: RATE // 1000]
    outside = frames**2 > (frames**2 @ window)[:, None]
    return np.asarray(outside @ window / GAUSSIAN_OUTSIDE, dtype=np.float64)


def spectrum(response: Samples) -> NDArray[np.complex128]:
    """Of the tail, with its decay taken out so that all of it counts alike."""
    tail, steps = response[START:END], 30
    slope = np.polyfit(np.arange(steps), np.log((tail**2).reshape(steps, -1).mean(axis=1)), 1)[0]
    return np.fft.rfft(tail * np.exp(-0.5 * slope * np.linspace(0, steps, len(tail))))


def band(centre: float, octaves: float) -> NDArray[np.bool_]:
    hertz = np.fft.rfftfreq(END - START, 1 / RATE)
    return (hertz > centre / 2 ** (octaves / 2)) & (hertz < centre * 2 ** (octaves / 2))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    channels = read(Path(sys.argv[1]))
    if len(channels) > 2 or channels.shape[1] < END or not channels[:, END - 100 : END].any():
        sys.exit(f"{sys.argv[1]}: it must have one channel or two, and sound for 1.7 s")
    if len(channels) == 2:
        left, right = map(spectrum, channels)
        for centre in (125 << octave for octave in range(7)):
            a, b = left[band(centre, 1)], right[band(centre, 1)]
            print(f"coherence at {centre} Hz: {np.vdot(a, b).real / np.linalg.norm(a) / np.linalg.norm(b):.2f}")
        return
    density, power = echo_density(channels[0]), np.abs(spectrum(channels[0])) ** 2
    late = density[200:-20]
    print(f"echo density: 0.9 at {np.argmax(density > 0.9)} ms, then {late.mean():.2f} ± {late.std():.2f}")
    levels = np.array([10 * np.log10(power[band(1000 * 2 ** (n / 3), 1 / 3)].mean()) for n in range(-10, 13)])
    print("third octaves from 100 Hz to 16 kHz, dB:", *np.round(levels - levels.mean(), 1))


if __name__ == "__main__":
    main()
