// The records of src/trace/records.rs, src/trace/gpu/packed.rs and src/geometry/bvh.rs, which describe their fields.
// src/trace/gpu/source.rs puts the constants in front of these files, and tests the layouts.

struct PackedNode {
    corner: vec3f,
    size: vec3f,
    faces: array<vec4u, 3>,
    children: array<u32, 8>,
}

struct Packet {
    // Twelve rows, each in two halves.
    planes: array<vec4f, 24>,
    triangles: array<u32, 8>,
}

// Eight lanes of bands, in two halves.
alias Energy = mat2x4f;

struct Ray {
    origin: vec3f,
    kind: u32,
    direction: vec3f,
    draw: f32,
}

struct Hit {
    energy: Energy,
    mirrors: vec4u,
    node: u32,
    length: f32,
    suggested: u32,
    segments: u32,
}

struct PackedHit {
    energy: vec4u,
    end: vec4u,
}

fn pack_bands(energy: vec4f) -> vec4u {
    // As a signed integer, a negative float is under the floor.
    let rounded = (bitcast<vec4i>(energy) + (1 << (ENERGY_SHIFT - 1))) >> vec4u(ENERGY_SHIFT);
    return vec4u(clamp(rounded - i32(ENERGY_FLOOR), vec4i(0), vec4i(0xFFFF)));
}

fn pack(hit: Hit, echo: bool) -> PackedHit {
    let low = pack_bands(hit.energy[0]);
    let counts = hit.segments | (hit.suggested << 11) | (u32(hit.node != NOWHERE) << 15);
    let high = vec4u(pack_bands(hit.energy[1]).xyz, counts);
    let travelled = bitcast<u32>(hit.length);
    let mirrors = hit.mirrors | ((vec4u(travelled) >> vec4u(25, 18, 11, 4)) << vec4u(TRIANGLE_BITS));
    let energy = vec4u(low.xz, high.xz) | (vec4u(low.yw, high.yw) << vec4u(16));
    return PackedHit(energy, select(vec4u(hit.node, travelled, 0, 0), mirrors, echo));
}

struct Image {
    source: vec3f,
    order: u32,
    position: vec3f,
    planes: vec4u,
}

struct ImageHit {
    mirrors: vec4u,
    valid: u32,
    segments: u32,
}

struct Face {
    normal: vec3f,
    offset: f32,
    plane: u32,
    surface: u32,
}

struct Surface {
    reflected: Energy,
    mirrored: Energy,
    transmitted: Energy,
    chance: f32,
    @size(28) passing: f32,
}

struct Anchor {
    position: vec3f,
    normal: vec3f,
}

struct Gate {
    corner: vec3f,
    first_node: u32,
    across: vec3f,
    columns: u32,
    up: vec3f,
    rows: u32,
    normal: vec3f,
    portal: u32,
}

struct Slot {
    place: vec3i,
    packed: u32,
}

struct Dispatch {
    listener: vec3f,
    clearance: f32,
    rays: u32,
    images: u32,
    gate_root: u32,
    levels: u32,
    radius: f32,
    image_order: u32,
    child_bits: u32,
}

@group(0) @binding(0) var<storage, read> nodes: array<PackedNode>;
@group(0) @binding(1) var<storage, read> packets: array<Packet>;
@group(0) @binding(2) var<storage, read> faces: array<Face>;
@group(0) @binding(3) var<storage, read> surfaces: array<Surface>;
@group(0) @binding(4) var<storage, read> slots: array<Slot>;
@group(0) @binding(5) var<storage, read> anchors: array<Anchor>;
@group(0) @binding(6) var<storage, read> gates: array<Gate>;
@group(1) @binding(2) var<uniform> dispatch: Dispatch;
