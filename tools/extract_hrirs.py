#!/usr/bin/env python3
"""Makes assets/kemar.bin from MIT's KEMAR measurements in SOFA form. Needs numpy, scipy and h5py.

That set is symmetric, so only the left ear is kept. Each record is little-endian 16-bit integers: the unit vector
toward the source in the head's axes (+X right, +Y up, -Z ahead), then the response at 48 kHz. Both are scaled so
that 32767 is their largest value.
"""

import argparse
import sys
from pathlib import Path

import h5py  # type: ignore[import-untyped,unused-ignore]
import numpy as np
from scipy.signal import resample_poly  # type: ignore[import-untyped,unused-ignore]

RATE = 48_000
FRAMES = 160  # as KEMAR_FRAMES in src/render/hrtf.rs
LEAD = 8  # frames kept before the earliest onset
TAPER = 48  # frames over which the end fades


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sofa", type=Path, help="MIT_KEMAR_normal_pinna.sofa")
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    try:
        with h5py.File(options.sofa) as sofa:
            left, right = np.moveaxis(sofa["Data.IR"][:], 1, 0)
            rate = round(sofa["Data.SamplingRate"][0])
            azimuth, elevation = np.radians(sofa["SourcePosition"][:, :2]).T
    except (OSError, KeyError) as error:
        sys.exit(f"{options.sofa}: {error}")

    level = np.cos(elevation)
    directions = np.stack([-np.sin(azimuth) * level, np.sin(elevation), -np.cos(azimuth) * level], axis=1)
    mirrors = (directions @ (directions * [-1, 1, 1]).T).argmax(axis=1)
    if not np.allclose(left, right[mirrors]):
        sys.exit(f"{options.sofa}: the ears aren't mirror images; load this file at run time instead")

    responses = resample_poly(left, RATE, rate, axis=1, window=("kaiser", 8.0))
    peaks = np.abs(responses).max(axis=0)
    start = max(int(np.argmax(peaks > 0.05 * peaks.max())) - LEAD, 0)
    responses = responses[:, start : start + FRAMES]
    responses[:, -TAPER:] *= np.cos(np.linspace(0, np.pi / 2, TAPER)) ** 2
    records = np.hstack([directions, responses / np.abs(responses).max()])
    options.output.write_bytes(np.round(records * 32767).astype("<i2").tobytes())
    print(f"{len(records)} directions of {FRAMES} frames")


if __name__ == "__main__":
    main()
