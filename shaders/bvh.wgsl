// Casts a ray through the eight-wide tree: the twin of src/geometry/bvh.rs.

const FAR = 3.0e38;

// The children that wait, each with the bits of the distance at which the ray enters it. As a local, WGSL would
// zero it for every cast.
var<private> stack: array<vec2u, STACK>;

struct Contact {
    // The ray's reach, if it hit nothing.
    distance: f32,
    // NOWHERE, if it hit nothing. In the gates' tree, the gate.
    triangle: u32,
}

// With `first_found`, stops at a triangle that may not be the nearest.
fn cast_ray(root: u32, origin: vec3f, direction: vec3f, reach: f32, first_found: bool) -> Contact {
    let backward = direction < vec3f(0.0);
    // A finite reciprocal keeps 0 x infinity out of the box test.
    let inverse = select(vec3f(1.0), vec3f(-1.0), backward) / max(abs(direction), vec3f(1e-18));
    let shift = -origin * inverse;
    let near = select(vec3u(0, 2, 4), vec3u(6, 8, 10), backward);
    let far = select(vec3u(6, 8, 10), vec3u(0, 2, 4), backward);

    stack[0] = vec2u(root, 0);
    var height = 1u;
    var contact = Contact(reach, NOWHERE);
    while height > 0 {
        height--;
        let entry = stack[height];
        if bitcast<f32>(entry.y) > contact.distance {
            continue;
        }
        if (entry.x & LEAF) == 0 {
            let node = &nodes[entry.x];
            let base = height;
            for (var half = 0u; half < 2; half++) {
                let enter = max(
                    max((*node).faces[near.x + half] * inverse.x + shift.x, (*node).faces[near.y + half] * inverse.y + shift.y),
                    max((*node).faces[near.z + half] * inverse.z + shift.z, vec4f(0.0)),
                );
                let leave = min(
                    min((*node).faces[far.x + half] * inverse.x + shift.x, (*node).faces[far.y + half] * inverse.y + shift.y),
                    min((*node).faces[far.z + half] * inverse.z + shift.z, vec4f(contact.distance)),
                );
                var entered = dot(select(vec4u(0), vec4u(1, 2, 4, 8), enter <= leave), vec4u(1));
                while entered != 0 {
                    let lane = firstTrailingBit(entered);
                    entered &= entered - 1;
                    // Only the nearest is kept on top: a full sort costs more than it saves here.
                    var child = vec2u((*node).children[half * 4 + lane], bitcast<u32>(enter[lane]));
                    if height > base && bitcast<f32>(stack[height - 1].y) < enter[lane] {
                        let nearer = stack[height - 1];
                        stack[height - 1] = child;
                        child = nearer;
                    }
                    stack[height] = child;
                    height++;
                }
            }
        } else {
            let packet = &packets[entry.x & ~LEAF];
            for (var half = 0u; half < 2 && (*packet).triangles[half * 4] != NOWHERE; half++) {
                let normal = mat3x4f((*packet).planes[half], (*packet).planes[2 + half], (*packet).planes[4 + half]);
                let rate = -(normal * direction);
                // WGSL doesn't promise what dividing by zero gives.
                let crosses = rate != vec4f(0.0);
                let t = (normal * origin + (*packet).planes[6 + half]) / select(vec4f(1.0), rate, crosses);
                let x = t * direction.x + origin.x;
                let y = t * direction.y + origin.y;
                let z = t * direction.z + origin.z;
                let u = (*packet).planes[8 + half] * x + (*packet).planes[10 + half] * y + (*packet).planes[12 + half] * z + (*packet).planes[14 + half];
                let v = (*packet).planes[16 + half] * x + (*packet).planes[18 + half] * y + (*packet).planes[20 + half] * z + (*packet).planes[22 + half];
                let inside = crosses & (t >= vec4f(0.0)) & (min(u, v) >= vec4f(0.0)) & (u + v <= vec4f(1.0));
                let ahead = select(vec4f(FAR), t, inside);
                let nearest = min(min(ahead.x, ahead.y), min(ahead.z, ahead.w));
                if nearest < contact.distance {
                    let lane = firstTrailingBit(dot(select(vec4u(0), vec4u(1, 2, 4, 8), ahead == vec4f(nearest)), vec4u(1)));
                    contact = Contact(nearest, (*packet).triangles[half * 4 + lane]);
                    if first_found {
                        return contact;
                    }
                }
            }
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
