// Follows each ray to its node: the twin of src/trace/cpu/rays.rs, with the look-ups of
// src/trace/patch_index.rs and src/trace/gates.rs.

@group(1) @binding(0) var<storage, read> rays: array<Ray>;
@group(1) @binding(1) var<storage, read_write> hits: array<PackedHit>;

const TAU = 6.2831853;

fn hash(value: u32) -> u32 {
    let state = value * 747796405u + 2891336453u;
    let word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
    return (word >> 22) ^ word;
}

fn fraction(bits: u32) -> f32 {
    return f32(bits >> 8) / 16777216.0;
}

// The basis is that of Duff and others (2017), as glam has it.
fn lambert(normal: vec3f, u: f32, v: f32) -> vec3f {
    let side = select(1.0, -1.0, bitcast<i32>(normal.z) < 0);
    let a = -1.0 / (side + normal.z);
    let b = normal.x * normal.y * a;
    let across = vec3f(1.0 + side * normal.x * normal.x * a, side * b, -side * normal.x);
    let up = vec3f(b, side + normal.y * normal.y * a, -normal.y);
    return normalize((across * cos(TAU * v) + up * sin(TAU * v)) * sqrt(u) + normal * sqrt(1.0 - u));
}

fn times(a: Energy, b: Energy) -> Energy {
    return Energy(a[0] * b[0], a[1] * b[1]);
}

// The packed entry of the box that holds a point, or zero.
fn box_at(point: vec3f) -> u32 {
    let finest = vec3i(floor((point - GRID_SHIFT) / SMALLEST_BOX));
    let mask = arrayLength(&slots) - 1;
    for (var levels = dispatch.levels; levels != 0; levels &= levels - 1) {
        let level = firstTrailingBit(levels);
        let place = finest >> vec3u(level);
        var at = hash(dot(bitcast<vec3u>(place), STRIDES) + level) & mask;
        for (; slots[at].packed != 0; at = (at + 1) & mask) {
            if all(slots[at].place == place) && (slots[at].packed & 7) == level {
                return slots[at].packed;
            }
        }
    }
    return 0;
}

fn patch_at(point: vec3f, normal: vec3f, segments: ptr<function, u32>) -> u32 {
    let packed = box_at(point);
    for (var node = packed >> 8; node < (packed >> 8) + ((packed >> 3) & 31); node++) {
        if dot(anchors[node].normal, normal) > FACING {
            *segments += 1;
            if is_clear(point, anchors[node].position) {
                return node;
            }
        }
    }
    return NOWHERE;
}

fn node_at(gate: Gate, point: vec3f, direction: vec3f) -> u32 {
    let row = min(u32(max(dot(gate.up, point - gate.corner), 0.0)), gate.rows - 1);
    let column = min(u32(max(dot(gate.across, point - gate.corner), 0.0)), gate.columns - 1);
    let along = dot(direction, gate.normal);
    let ring = min(u32(acos(min(abs(along), 1.0)) / (TAU / 4.0) * f32(RINGS)), RINGS - 1);
    let turn = atan2(dot(direction, normalize(gate.up)), dot(direction, normalize(gate.across))) / TAU + 0.5;
    let sector = min(u32(max(turn, 0.0) * f32(SECTORS)), SECTORS - 1);
    return gate.first_node + ((row * gate.columns + column) * 2 + u32(along < 0.0)) * RINGS * SECTORS + ring * SECTORS + sector;
}

fn trace(ray: Ray) -> Hit {
    var origin = ray.origin;
    var direction = ray.direction;
    var draw = ray.draw;
    let from_source = ray.kind == SOURCE;
    let from_listener = ray.kind == LISTENER;
    var last_bounce = select(MOST_BOUNCES - 8, MOST_ECHO_ORDER, from_listener);
    var hit = Hit(Energy(vec4f(1.0), vec4f(1.0)), vec4u(0), NOWHERE, 0.0, 0, 0);
    var mirrored_only = from_listener;
    for (var bounce = 0u; bounce < MOST_BOUNCES; bounce++) {
        hit.segments++;
        let contact = cast_ray(0, origin, direction, FAR, false);
        let skip = select(0.0, max(UNGATED - hit.length, 0.0), from_source);
        if !from_listener && skip < contact.distance {
            let crossing = cast_ray(dispatch.gate_root, origin + direction * skip, direction, contact.distance - skip, false);
            if crossing.triangle != NOWHERE {
                let reach = skip + crossing.distance;
                let heading = select(direction, -direction, from_source);
                hit.node = node_at(gates[crossing.triangle], origin + direction * reach, heading);
                hit.length += reach;
                return hit;
            }
        }
        if contact.triangle == NOWHERE {
            break;
        }
        let face = faces[contact.triangle];
        let surface = surfaces[face.surface];
        let start = rebound(origin, direction, contact, face.normal);
        origin = start.origin;
        hit.length += contact.distance;

        let seed = hash(bitcast<u32>(ray.draw) ^ hash(bounce));
        if draw < surface.passing {
            // On to behind the wall: past its other face, if it is a slab.
            origin -= start.normal * 2.0 * dispatch.clearance;
            hit.segments++;
            let back = cast_ray(0, origin, -start.normal, THICKEST_WALL, false);
            if back.triangle != NOWHERE {
                if surfaces[faces[back.triangle].surface].passing == 0.0 {
                    break;
                }
                origin -= start.normal * (back.distance + dispatch.clearance);
            }
            hit.energy = times(hit.energy, surface.transmitted * (1.0 / surface.passing));
            draw = fraction(seed);
            mirrored_only = false;
            // No image or echo goes through a wall, so the cache takes all the sound from here.
            last_bounce = select(last_bounce, 0u, from_listener);
            continue;
        }
        draw = (draw - surface.passing) / (1.0 - surface.passing);
        hit.energy *= 1.0 / (1.0 - surface.passing);

        // Where images share the sound, each band's own scattering counts, so that the two add up.
        let by_band = mirrored_only && bounce < MOST_ORDER;
        if draw >= surface.chance && bounce < last_bounce {
            draw = (draw - surface.chance) / (1.0 - surface.chance);
            direction = reflect(direction, start.normal);
            if by_band {
                hit.energy = times(hit.energy, surface.mirrored * (1.0 / (1.0 - surface.chance)));
            } else {
                hit.energy = times(hit.energy, surface.reflected);
            }
        } else {
            var leaving = surface.reflected;
            if by_band {
                leaving = (surface.reflected - surface.mirrored) * (1.0 / surface.chance);
            }
            var segments = hit.segments;
            hit.node = patch_at(origin, start.normal, &segments);
            hit.segments = segments;
            if hit.node != NOWHERE {
                if from_source {
                    hit.energy = times(hit.energy, surface.reflected);
                } else if by_band {
                    // The patch's links reflect all that they are given, but images and echoes deliver some of that.
                    let low = leaving[0] / max(surface.reflected[0], vec4f(FAINTEST));
                    hit.energy = times(hit.energy, Energy(low, leaving[1] / max(surface.reflected[1], vec4f(FAINTEST))));
                }
                return hit;
            }
            // No patch has this spot, so the ray scatters for real and looks for another.
            direction = lambert(start.normal, fraction(seed), fraction(hash(seed)));
            draw = fraction(hash(hash(seed)));
            hit.energy = times(hit.energy, leaving);
            mirrored_only = false;
        }
        if all(max(hit.energy[0], hit.energy[1]) < vec4f(FAINTEST)) {
            break;
        }
    }
    hit.energy = Energy();
    return hit;
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= dispatch.rays {
        return;
    }
    let ray = rays[id.x];
    if ray.kind == ECHO {
        hits[id.x] = pack(trace_echo(ray), true);
    } else {
        hits[id.x] = pack(trace(ray), false);
    }
}
