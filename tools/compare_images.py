#!/usr/bin/env python3
"""Compares the validated image sources up to order 4 with pyroomacoustics', in a box and in an L-shaped room.

Needs `pip install pyroomacoustics` and `cargo build --release --example images`. Exits 0 if none is missing or extra.
"""

import argparse
import importlib
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Plan = list[tuple[float, float]]
Points = NDArray[np.float64]

HEIGHT = 3.1
PLANS: dict[str, Plan] = {
    "box": [(0, 0), (7.3, 0), (7.3, 4.6), (0, 4.6)],
    "L": [(0, 0), (8.2, 0), (8.2, 3.4), (3.7, 3.4), (3.7, 7.1), (0, 7.1)],
}
SAME = 0.005  # metres


def write_room(plan: Plan, path: Path) -> None:
    """Writes the room in pyroomacoustics' axes. Which way is up means nothing to an image."""
    count = len(plan)
    lines = [f"v {x} {y} {z}" for z in (0, HEIGHT) for x, y in plan]
    faces = [list(range(count)), list(range(count, 2 * count))]
    faces += [[i, (i + 1) % count, (i + 1) % count + count, i + count] for i in range(count)]
    path.write_text("\n".join(lines + ["f " + " ".join(str(i + 1) for i in face) for face in faces]) + "\n")


def lacking(images: Points, others: Points) -> int:
    """How many of the images, each a row of order, x, y and z, have no match among the others."""
    return sum(not len(others) or np.linalg.norm(others - image, axis=1).min() > SAME for image in images)


def compare(program: Path, plan: Plan, level: Path, chance: random.Random) -> tuple[int, int, int]:
    """For one random pair of places: pyroomacoustics' images, those that we lack, and those that it lacks."""
    room = importlib.import_module("pyroomacoustics").Room.from_corners(np.array(plan).T, max_order=4)
    room.extrude(HEIGHT)
    places: list[list[float]] = []
    while len(places) < 2:
        place = [round(chance.uniform(0.2, size - 0.2), 3) for size in (*np.max(plan, axis=0), HEIGHT)]
        places += [place] if room.is_inside(place) else []
    room.add_microphone(places[0])
    room.add_source(places[1])
    room.image_source_model()
    source = room.sources[0]
    seen = room.visibility[0][0].astype(bool) & (source.orders > 0)
    theirs = np.column_stack([source.orders, source.images.T])[seen]

    arguments = [",".join(map(str, place)) for place in places]
    printed = subprocess.run([str(program), str(level), *arguments], check=True, capture_output=True).stdout
    ours = np.array([[order, *position] for order, position in json.loads(printed)])
    return len(theirs), lacking(theirs, ours), lacking(ours, theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("target/release/examples/images"))
    parser.add_argument("--pairs", type=int, default=20, help="random pairs of places in each room")
    options = parser.parse_args()
    wrong = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, plan in PLANS.items():
            level, chance = Path(scratch) / "room.obj", random.Random(1)
            write_room(plan, level)
            results = [compare(options.program, plan, level, chance) for _ in range(options.pairs)]
            total, missing, extra = np.sum(results, axis=0)
            print(f"{name}: {total} images in {options.pairs} pairs; {missing} missing, {extra} extra")
            wrong += missing + extra
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
