// Follows a source's ray from mirror to mirror: the twin of src/trace/cpu/echoes.rs.

fn trace_echo(ray: Ray) -> Hit {
    var origin = ray.origin;
    var direction = ray.direction;
    var hit = Hit(Energy(), vec4u(0), NOWHERE, 0.0, 0, 0);
    var energy = Energy(vec4f(1.0), vec4f(1.0));
    var travelled = 0.0;
    var unscattered = 1.0;
    var scored = 0.0;
    for (var order = 0u; order <= MOST_ECHO_ORDER; order++) {
        hit.segments++;
        let contact = cast_ray(0, origin, direction, FAR, false);
        let along = dot(direction, dispatch.listener - origin);
        let within = clamp(along, 0.0, contact.distance);
        let nearest = origin + direction * within;
        let miss = distance(nearest, dispatch.listener);
        if order > dispatch.image_order {
            if within == along && miss < dispatch.radius && is_clear(nearest, dispatch.listener) {
                // One record stands for all of a ray's passes, at the delay of one drawn by its share.
                let share = energy[0].w + 1e-12;
                hit.node = 0;
                hit.energy += energy;
                scored += share;
                if fraction(hash(bitcast<u32>(ray.draw) ^ hash(order))) * scored <= share {
                    hit.length = travelled + along;
                }
            }
        } else if order > 0 && miss < CONE_RADIUS + CONE_SLOPE * (travelled + within) {
            hit.suggested |= 1u << (order - 1);
        }
        if contact.triangle == NOWHERE {
            break;
        }
        let face = faces[contact.triangle];
        let surface = surfaces[face.surface];
        unscattered *= 1.0 - surface.chance;
        if unscattered < LEAST_UNSCATTERED {
            break;
        }
        if order < MOST_ORDER {
            energy = times(energy, surface.mirrored);
            hit.mirrors[order] = contact.triangle;
        } else {
            energy = times(energy, surface.reflected * (1.0 - surface.chance));
        }
        let start = rebound(origin, direction, contact, face.normal);
        origin = start.origin;
        direction = reflect(direction, start.normal);
        travelled += contact.distance;
    }
    return hit;
}
