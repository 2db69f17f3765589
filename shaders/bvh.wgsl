// Casts a ray through the eight-wide tree: the twin of src/geometry/bvh.rs.

const FAR = 3.0e38;

// The children that wait, each in the low bits of the distance at which the ray enters it. As a local, WGSL would
// zero it for every cast.
var<private> stack: array<u32, STACK>;

struct Contact {
    // The ray's reach, if it hit nothing.
    distance: f32,
    // NOWHERE, if it hit nothing. In the gates' tree, the gate.
    triangle: u32,
}

// A bit for each of eight lanes.
fn lanes(first: vec4<bool>, second: vec4<bool>) -> u32 {
    return dot(vec4u(first) + vec4u(second) * 16, vec4u(1, 2, 4, 8));
}

// Pushes the children that a ray enters, and returns the stack's new height.
fn open_node(index: u32, origin: vec3f, inverse: vec3f, reach: f32, base: u32) -> u32 {
    let node = &nodes[index];
    let scale = (*node).size * inverse;
    let shift = ((*node).corner - origin) * inverse;
    let faces = (*node).faces;
    // The faces that the ray meets first, then those that it meets last.
    let x = select(faces[0], faces[0].zwxy, inverse.x < 0.0);
    let y = select(faces[1], faces[1].zwxy, inverse.y < 0.0);
    let z = select(faces[2], faces[2].zwxy, inverse.z < 0.0);
    let first = slabs(vec3u(x.x, y.x, z.x), vec3u(x.z, y.z, z.z), scale, shift, reach);
    let second = slabs(vec3u(x.y, y.y, z.y), vec3u(x.w, y.w, z.w), scale, shift, reach);
    var height = base;
    for (var entered = lanes(first < vec4f(FAR), second < vec4f(FAR)); entered != 0; entered &= entered - 1) {
        let lane = firstTrailingBit(entered);
        let enter = select(first, second, lane >= 4)[lane & 3];
        var child = (bitcast<u32>(enter) & 0x7FFFFFFF & ~dispatch.child_bits) | (*node).children[lane];
        // Only the nearest is kept on top.
        if height > base && stack[height - 1] < child {
            let nearer = stack[height - 1];
            stack[height - 1] = child;
            child = nearer;
        }
        stack[height] = child;
        height++;
    }
    return height;
}

// The distances at which a ray enters four boxes, or FAR.
fn slabs(near: vec3u, far: vec3u, scale: vec3f, shift: vec3f, reach: f32) -> vec4f {
    let enter = max(
        max(unpack4x8unorm(near.x) * scale.x + shift.x, unpack4x8unorm(near.y) * scale.y + shift.y),
        max(unpack4x8unorm(near.z) * scale.z + shift.z, vec4f(0.0)),
    );
    let leave = min(
        min(unpack4x8unorm(far.x) * scale.x + shift.x, unpack4x8unorm(far.y) * scale.y + shift.y),
        min(unpack4x8unorm(far.z) * scale.z + shift.z, vec4f(reach)),
    );
    return select(vec4f(FAR), enter, enter <= leave);
}

// The distances to the planes of half a packet's triangles, or FAR for those that are behind.
fn plane_distances(index: u32, half: u32, origin: vec3f, direction: vec3f) -> vec4f {
    let planes = &packets[index].planes;
    let normal = mat3x4f((*planes)[half], (*planes)[2 + half], (*planes)[4 + half]);
    let rate = -(normal * direction);
    // WGSL doesn't promise what dividing by zero gives.
    let crosses = rate != vec4f(0.0);
    let t = (normal * origin + (*planes)[6 + half]) / select(vec4f(1.0), rate, crosses);
    return select(vec4f(FAR), t, crosses & (t >= vec4f(0.0)));
}

// Tries a packet's planes nearest first, so that few triangles' edges are ever loaded.
fn meet_packet(index: u32, origin: vec3f, direction: vec3f, so_far: Contact) -> Contact {
    var first = plane_distances(index, 0, origin, direction);
    var second = plane_distances(index, 1, origin, direction);
    for (var tries = 0; tries < 8; tries++) {
        let both = min(first, second);
        let nearest = min(min(both.x, both.y), min(both.z, both.w));
        if nearest >= so_far.distance {
            break;
        }
        let lane = firstTrailingBit(lanes(first == vec4f(nearest), second == vec4f(nearest)));
        let planes = &packets[index].planes;
        let row = 8 + (lane >> 2);
        let at = lane & 3;
        let point = vec4f(origin + direction * nearest, 1.0);
        let u = dot(vec4f((*planes)[row][at], (*planes)[row + 2][at], (*planes)[row + 4][at], (*planes)[row + 6][at]), point);
        let v = dot(vec4f((*planes)[row + 8][at], (*planes)[row + 10][at], (*planes)[row + 12][at], (*planes)[row + 14][at]), point);
        if min(u, v) >= 0.0 && u + v <= 1.0 {
            return Contact(nearest, packets[index].triangles[lane]);
        }
        first = select(first, vec4f(FAR), vec4u(0, 1, 2, 3) == vec4u(lane));
        second = select(second, vec4f(FAR), vec4u(4, 5, 6, 7) == vec4u(lane));
    }
    return so_far;
}

// With `first_found`, stops at a triangle that may not be the nearest.
fn cast_ray(root: u32, origin: vec3f, direction: vec3f, reach: f32, first_found: bool) -> Contact {
    // A finite reciprocal keeps 0 x infinity out of the box test.
    let inverse = select(vec3f(1.0), vec3f(-1.0), direction < vec3f(0.0)) / max(abs(direction), vec3f(1e-18));
    stack[0] = root;
    var height = 1u;
    var contact = Contact(reach, NOWHERE);
    while height > 0 && !(first_found && contact.triangle != NOWHERE) {
        // Each ray goes down to a leaf, so that neighbours test their triangles together (Aila and Laine, 2009).
        var leaf = NOWHERE;
        while height > 0 && leaf == NOWHERE {
            height--;
            let entry = stack[height];
            let child = entry & dispatch.child_bits;
            if entry - child <= bitcast<u32>(contact.distance) {
                if (child & LEAF) == 0 {
                    height = open_node(child >> 1, origin, inverse, contact.distance, height);
                } else {
                    leaf = child >> 1;
                }
            }
        }
        if leaf != NOWHERE {
            contact = meet_packet(leaf, origin, direction, contact);
        }
    }
    return contact;
}

fn is_clear(start: vec3f, end: vec3f) -> bool {
    let reach = distance(start, end);
    return cast_ray(0, start, (end - start) / max(reach, 1e-20), reach, true).triangle == NOWHERE;
}

struct Rebound {
    origin: vec3f,
    normal: vec3f,
}

// Where a reflected ray starts: a step back along the way that it came, which is known to be air.
fn rebound(origin: vec3f, direction: vec3f, contact: Contact, normal: vec3f) -> Rebound {
    let along = dot(normal, direction);
    let reach = max(contact.distance - dispatch.clearance / max(abs(along), 1e-6), 0.0);
    return Rebound(origin + direction * reach, select(normal, -normal, along > 0.0));
}
