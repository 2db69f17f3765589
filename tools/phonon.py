"""The part of Steam Audio 4.8's C API that compare_steam_audio.py calls, in a library that is loaded at run time.

A zero is each setting's default, so only the others are given. Handles are pointers, and enumerations are integers.
"""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_void_p
from pathlib import Path
from typing import Any

VERSION = 4 << 16 | 8 << 8
AVX512 = 4
EMBREE, CUSTOM = 1, 3
CONVOLUTION, PARAMETRIC = 0, 1
DIRECT, REFLECTIONS = 1, 2
DISTANCE, AIR, OCCLUSION, TRANSMISSION = 1, 2, 8, 16
SOFA = 1
STEREO = 1


def struct(**fields: Any) -> Any:
    """A C structure with these fields, in this order."""
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


def each(kind: Any, names: str) -> dict[str, Any]:
    """Several fields of one type."""
    return dict.fromkeys(names.split(), kind)


Vector = Bands = c_float * 3
Frame = struct(**each(Vector, "right up ahead origin"))
Material = struct(absorption=Bands, scattering=c_float, transmission=Bands)
Ray = struct(origin=Vector, direction=Vector)
Hit = struct(distance=c_float, **each(c_int, "triangle object material_index"), normal=Vector, material=c_void_p)
ClosestHit = ctypes.CFUNCTYPE(None, POINTER(Ray), c_float, c_float, POINTER(Hit), c_void_p)
AnyHit = ctypes.CFUNCTYPE(None, POINTER(Ray), c_float, c_float, c_void_p, c_void_p)
Log = ctypes.CFUNCTYPE(None, c_int, c_char_p)

ContextSettings = struct(version=c_int, log=Log, allocate=c_void_p, free=c_void_p, simd=c_int, flags=c_int)
SceneSettings = struct(
    type=c_int, closest_hit=ClosestHit, any_hit=AnyHit, **each(c_void_p, "closest_hits any_hits user embree radeon")
)
MeshSettings = struct(
    **each(c_int, "vertex_count triangle_count material_count"),
    **each(c_void_p, "vertices triangles indices materials"),
)
SimulationSettings = struct(
    **each(c_int, "flags scene_type reflection_type occlusion_samples rays diffuse_samples"),
    duration=c_float,
    **each(c_int, "order sources threads ray_batch visibility_samples rate frames"),
    **each(c_void_p, "opencl radeon tan"),
)
SharedInputs = struct(
    listener=Frame,
    rays=c_int,
    bounces=c_int,
    duration=c_float,
    order=c_int,
    least_distance=c_float,
    **each(c_void_p, "callback user"),
)
Inputs = struct(
    flags=c_int,
    direct_flags=c_int,
    source=Frame,
    distance=struct(type=c_int, least=c_float, callback=c_void_p, user=c_void_p, dirty=c_int),
    air=struct(type=c_int, coefficients=Bands, callback=c_void_p, user=c_void_p, dirty=c_int),
    directivity=struct(weight=c_float, power=c_float, callback=c_void_p, user=c_void_p),
    occlusion_type=c_int,
    occlusion_radius=c_float,
    occlusion_samples=c_int,
    reverb_scale=Bands,
    **each(c_float, "transition_time overlap"),
    baked=c_int,
    baked_data=struct(type=c_int, variation=c_int, centre=Vector, radius=c_float),
    probes=c_void_p,
    **each(c_float, "visibility_radius visibility_threshold visibility_range"),
    **each(c_int, "pathing_order validate find_alternates transmission_rays"),
    deviation=c_void_p,
)
DirectParameters = struct(
    flags=c_int,
    transmission_type=c_int,
    distance=c_float,
    air=Bands,
    directivity=c_float,
    occlusion=c_float,
    transmission=Bands,
)
ReflectionParameters = struct(
    type=c_int,
    response=c_void_p,
    reverb_times=Bands,
    eq=Bands,
    **each(c_int, "delay channels length"),
    tan=c_void_p,
    slot=c_int,
)
PathParameters = struct(
    eq=Bands, harmonics=c_void_p, order=c_int, binaural=c_int, hrtf=c_void_p, listener=Frame, normalize=c_int
)
Outputs = struct(direct=DirectParameters, reflections=ReflectionParameters, pathing=PathParameters)

AudioSettings = struct(rate=c_int, frames=c_int)
Buffer = struct(channels=c_int, frames=c_int, data=POINTER(POINTER(c_float)))
HrtfSettings = struct(type=c_int, file=c_char_p, data=c_void_p, size=c_int, volume=c_float, normalize=c_int)
ReflectionSettings = struct(type=c_int, length=c_int, channels=c_int)
BinauralParameters = struct(direction=Vector, interpolation=c_int, blend=c_float, hrtf=c_void_p, delays=c_void_p)
DecodeSettings = struct(layout=struct(type=c_int, count=c_int, speakers=c_void_p), hrtf=c_void_p, order=c_int)
DecodeParameters = struct(order=c_int, hrtf=c_void_p, orientation=Frame, binaural=c_int)


class PhononError(Exception):
    """The library can't be loaded, or has refused something."""


class Phonon:
    """The library, a context, and the objects made in it."""

    def __init__(self, path: Path) -> None:
        try:
            self.api = ctypes.CDLL(str(path.resolve()))
            self.api.iplContextCreate  # noqa: B018
        except (OSError, AttributeError) as error:
            raise PhononError(f"{path} can't be loaded as Steam Audio: {error}") from error
        self.messages: list[str] = []
        self.made: list[tuple[str, c_void_p]] = []
        self.log = Log(lambda _, message: self.messages.append(message.decode(errors="replace").strip()))
        self.context = self.create("Context", byref(ContextSettings(version=VERSION, log=self.log, simd=AVX512)))

    def create(self, kind: str, *arguments: Any) -> c_void_p:
        """Makes an object, by its function iplKINDCreate."""
        handle = c_void_p()
        if status := getattr(self.api, f"ipl{kind}Create")(*arguments, byref(handle)):
            raise PhononError(" ".join([f"ipl{kind}Create failed with status {status}.", *self.messages[-1:]]))
        self.made.append((kind, handle))
        return handle

    def release_from(self, first: c_void_p) -> None:
        """Releases an object, and all that were made after it."""
        while first.value is not None:
            kind, handle = self.made.pop()
            getattr(self.api, f"ipl{kind}Release")(byref(handle))
            handle.value = None
