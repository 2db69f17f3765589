// Draws the level, shades its creases, and lays lines and translucent panes over it.
// Colours stay in gamma space throughout, as egui's do.

struct Picture {
    to_clip: mat4x4f,
    // The eye, with w = 1; or for a plan, the direction toward it, with w = 0.
    eye: vec4f,
    backdrop: vec4f,
    wall: vec4f,
    floor: vec4f,
    size: vec2f,
    floors_corner: vec2f,
    floors_size: vec2u,
    floors_step: f32,
    // Nothing solid is drawn above this height.
    cut: f32,
    pixels_per_point: f32,
    depth_per_point: f32,
    // Whether `colours` is by material, and not by cell.
    by_material: u32,
    // Metres below the cut at which the level has faded by half.
    fade: f32,
}

@group(0) @binding(0) var<uniform> picture: Picture;
@group(0) @binding(1) var<storage> colours: array<u32>;
@group(0) @binding(2) var<storage> cell_of: array<u32>;
@group(1) @binding(0) var depths: texture_depth_multisampled_2d;

struct Face {
    @builtin(position) clip: vec4f,
    @location(0) place: vec3f,
    @location(1) @interpolate(flat) material: u32,
}

@vertex
fn place_face(
    @location(0) corner: vec3f, @location(1) material: u32,
    @location(2) x: vec3f, @location(3) y: vec3f, @location(4) z: vec3f, @location(5) origin: vec3f,
) -> Face {
    let place = mat3x3f(x, y, z) * corner + origin;
    return Face(picture.to_clip * vec4f(place, 1.0), place, material);
}

fn cell_colour(place: vec2f) -> vec3f {
    let square = floor((place - picture.floors_corner) / picture.floors_step);
    if any(square < vec2f(0.0)) || any(square >= vec2f(picture.floors_size)) {
        return picture.floor.rgb;
    }
    let cell = cell_of[u32(square.y) * picture.floors_size.x + u32(square.x)];
    if cell >= arrayLength(&colours) {
        return picture.floor.rgb;
    }
    return unpack4x8unorm(colours[cell]).rgb;
}

@fragment
fn shade_face(face: Face) -> @location(0) vec4f {
    // Winding can't be trusted, so the normal is whichever one faces the eye.
    let to_eye = picture.eye.xyz - face.place * picture.eye.w;
    let either = normalize(cross(dpdx(face.place), dpdy(face.place)));
    let normal = either * sign(dot(either, to_eye));
    if face.place.y > picture.cut {
        discard;
    }
    var colour = picture.wall.rgb;
    if picture.by_material != 0u {
        colour = unpack4x8unorm(colours[face.material]).rgb * 0.8;
    } else if normal.y > 0.6 {
        colour = cell_colour(face.place.xz);
    }
    let light = 0.66 + 0.2 * normal.y + 0.26 * dot(normal, vec3f(-0.6, 0.54, 0.59));
    let below = max(picture.cut - face.place.y - 2.5, 0.0);
    let faded = select(0.0, 0.6 * below / (below + picture.fade), picture.fade > 0.0);
    return vec4f(mix(colour * light, picture.backdrop.rgb, faded), 1.0);
}

@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(f32(index / 2u) * 4.0 - 1.0, f32(index % 2u) * 4.0 - 1.0, 0.0, 1.0);
}

fn depth_at(pixel: vec2f) -> f32 {
    return textureLoad(depths, vec2i(clamp(pixel, vec2f(0.0), picture.size - 1.0)), 0);
}

// A plane's stored depth is linear across the screen, so its second difference finds the corners.
@fragment
fn shade_creases(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let depth = depth_at(pixel.xy);
    if depth == 0.0 {
        discard;
    }
    let unit = picture.depth_per_point / picture.pixels_per_point * mix(1.0, depth, picture.eye.w);
    var hidden = 0.0;
    for (var pair = 0; pair < 8; pair++) {
        let angle = 1.94 * f32(pair);
        let offset = round(vec2f(cos(angle), sin(angle)) * (1.5 + 1.3 * f32(pair)) * picture.pixels_per_point);
        let ends = vec2f(depth_at(pixel.xy + offset), depth_at(pixel.xy - offset));
        let rise = (0.5 * (ends.x + ends.y) - depth) / (unit * length(offset));
        hidden += smoothstep(0.05, 1.0, rise);
    }
    return vec4f(0.0, 0.0, 0.0, 0.6 * hidden / 8.0);
}

struct Overlay {
    @builtin(position) clip: vec4f,
    @location(0) colour: vec4f,
    @location(1) height: f32,
}

// A little nearer, so that what lies on a surface is seen.
fn lifted(clip: vec4f, points: f32) -> vec4f {
    let lift = points * picture.depth_per_point;
    return vec4f(clip.xy, min(clip.z + lift * mix(1.0, clip.z, picture.eye.w), clip.w), clip.w);
}

@vertex
fn place_pane(@location(0) place: vec3f, @location(1) colour: vec4f) -> Overlay {
    return Overlay(lifted(picture.to_clip * vec4f(place, 1.0), 1.0), colour, place.y);
}

@vertex
fn place_line(
    @builtin(vertex_index) index: u32,
    @location(0) start: vec3f, @location(1) width: f32, @location(2) end: vec3f, @location(3) colour: vec4f,
) -> Overlay {
    let a = picture.to_clip * vec4f(start, 1.0);
    let b = picture.to_clip * vec4f(end, 1.0);
    // Only the part in front of the eye has a direction on the screen.
    let near = 0.06;
    if max(a.w, b.w) <= near {
        return Overlay(vec4f(0.0, 0.0, -1.0, 1.0), colour, 0.0);
    }
    let crossing = (near - a.w) / (b.w - a.w);
    let shares = vec2f(select(0.0, crossing, a.w < near), select(1.0, crossing, b.w < near));
    let first = mix(a, b, shares.x);
    let last = mix(a, b, shares.y);
    let along = normalize((last.xy / last.w - first.xy / first.w) * picture.size + 1e-6);
    let at_end = index % 2u == 1u;
    let side = vec2f(-along.y, along.x) * (f32(index / 2u) * 2.0 - 1.0) + along * select(-0.5, 0.5, at_end);
    var clip = select(first, last, at_end);
    clip += vec4f(side * width * picture.pixels_per_point / picture.size * clip.w, 0.0, 0.0);
    // A ray is thin, and lifted as far as an outline its end would show through the wall.
    return Overlay(lifted(clip, select(0.3, 3.0, width > 1.0)), colour, mix(start.y, end.y, select(shares.x, shares.y, at_end)));
}

@fragment
fn shade_overlay(overlay: Overlay) -> @location(0) vec4f {
    // What rises through the cut fades out, so that a storey above doesn't clutter this one.
    return overlay.colour * (1.0 - smoothstep(0.2, 2.0, overlay.height - picture.cut));
}
