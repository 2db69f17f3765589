// Validates each image source: the twin of src/trace/cpu/images.rs.

@group(1) @binding(0) var<storage, read> images: array<Image>;
@group(1) @binding(1) var<storage, read_write> image_hits: array<ImageHit>;

fn validate(image: Image) -> ImageHit {
    var hit = ImageHit();
    let whole = distance(image.position, dispatch.listener);
    var direction = (image.position - dispatch.listener) / max(whole, 1e-20);
    var origin = dispatch.listener;
    var left = whole;
    let used = vec4u(0, 1, 2, 3) < vec4u(image.order);
    for (var remaining = min(image.order, MOST_ORDER); remaining > 0; remaining--) {
        hit.segments++;
        let contact = cast_ray(0, origin, direction, left, false);
        if contact.triangle == NOWHERE {
            return hit;
        }
        let face = faces[contact.triangle];
        if !any(used & (image.planes == vec4u(face.plane))) {
            return hit;
        }
        let start = rebound(origin, direction, contact, face.normal);
        left -= distance(origin, start.origin);
        origin = start.origin;
        direction = reflect(direction, start.normal);
        hit.mirrors[remaining - 1] = contact.triangle;
    }
    if distance(image.source, origin + direction * left) < IMAGE_SLACK * whole + 16.0 * dispatch.clearance {
        hit.segments++;
        hit.valid = u32(is_clear(origin, image.source));
    }
    return hit;
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < dispatch.images {
        image_hits[id.x] = validate(images[id.x]);
    }
}
