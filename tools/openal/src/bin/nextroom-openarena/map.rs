//! A Quake III map (IBSP, version 46), as the installed game has it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use nextroom_client::{Mesh, Surface};
use rawzip::{CompressionMethod, ZipArchive};

use crate::Outcome;

/// The most bytes in a map. The game's own largest has 10 MB.
const LARGEST: u64 = 256 << 20;
/// The most triangles of a model. Faces may share their indices, so a small file could name far more.
const MOST_TRIANGLES: usize = 2_000_000;
/// Flat strips for each curve of a patch. Sound needs far fewer than the eye.
const STRIPS: usize = 3;
/// What the game's families of textures are made of, where a texture's own name doesn't say.
const FAMILIES: [(&str, &str); 4] = [("gothic", "stone"), ("block", "stone"), ("base_", "metal"), ("tech", "metal")];

const SOLID: u32 = 1;
const SKY: u32 = 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Shader {
    name: [u8; 64],
    surface: u32,
    contents: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Model {
    pub bounds: [[f32; 3]; 2],
    faces: [u32; 2],
    _brushes: [u32; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Vertex {
    position: [f32; 3],
    _look: [u32; 8],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Face {
    shader: u32,
    _fog: u32,
    kind: u32,
    vertices: [u32; 2],
    indices: [u32; 2],
    _lighting: [u32; 17],
    patch: [u32; 2],
}

pub struct Map {
    /// Each one's keys and values.
    pub entities: Vec<BTreeMap<String, String>>,
    /// The first is the world, and the others are what moves in it.
    pub models: Vec<Model>,
    shaders: Vec<Shader>,
    vertices: Vec<Vertex>,
    indices: Vec<u32>,
    faces: Vec<Face>,
}

/// By its first item and its count.
fn part<T>(all: &[T], [first, count]: [u32; 2]) -> Outcome<&[T]> {
    Ok(all.get(first as usize..).and_then(|rest| rest.get(..count as usize)).ok_or("it is cut short, or damaged")?)
}

fn lump<T: Pod>(file: &[u8], number: u32) -> Outcome<Vec<T>> {
    let bytes = part(file, bytemuck::pod_read_unaligned(part(file, [8 + 8 * number, 8])?))?;
    Ok(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
}

/// A file in a zip archive, if that has it.
fn unpack(pack: &Path, wanted: &str) -> Outcome<Option<Vec<u8>>> {
    let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
    // The game, too, passes over a file that is no archive.
    let Ok(archive) = ZipArchive::from_file(File::open(pack)?, &mut buffer) else { return Ok(None) };
    let mut entries = archive.entries(&mut buffer);
    while let Some(entry) = entries.next_entry()? {
        if entry.file_path().as_bytes().eq_ignore_ascii_case(wanted.as_bytes()) {
            let (stored, mut file) = (archive.get_entry(entry.wayfinder())?, Vec::new());
            let bytes: Box<dyn Read> = match entry.compression_method() {
                CompressionMethod::STORE => Box::new(stored.reader()),
                _ => Box::new(flate2::read::DeflateDecoder::new(stored.reader())),
            };
            if stored.verifying_reader(bytes).take(LARGEST + 1).read_to_end(&mut file)? as u64 > LARGEST {
                return Err(format!("it is past the limit of {LARGEST} bytes").into());
            }
            return Ok(Some(file));
        }
    }
    Ok(None)
}

impl Map {
    /// From the `.pk3` files in some folders. As in the game, a later folder wins, and then a later name.
    pub fn find(name: &str, folders: &[PathBuf]) -> Outcome<Self> {
        let wanted = format!("maps/{name}.bsp");
        for folder in folders.iter().rev() {
            let mut packs: Vec<_> =
                folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
            packs.retain(|pack| pack.extension().is_some_and(|end| end.eq_ignore_ascii_case("pk3")));
            packs.sort_by_key(|pack| std::cmp::Reverse(pack.as_os_str().to_ascii_lowercase()));
            for pack in packs {
                let found = unpack(&pack, &wanted).and_then(|file| file.map(|file| Self::parse(&file)).transpose());
                if let Some(map) = found.map_err(|why| format!("{wanted} in {}: {why}", pack.display()))? {
                    return Ok(map);
                }
            }
        }
        Err(format!("no .pk3 file in {folders:?} has {wanted}").into())
    }

    fn parse(file: &[u8]) -> Outcome<Self> {
        if !file.starts_with(b"IBSP\x2E\0\0\0") {
            return Err("it is no Quake III map of version 46".into());
        }
        let (text, mut entities) = (lump::<u8>(file, 0)?, Vec::new());
        // Every other piece is in quotes. A brace between them starts an entity.
        for [before, key, _, value] in String::from_utf8_lossy(&text).split('"').collect::<Vec<_>>().as_chunks().0 {
            if before.contains('{') {
                entities.push(BTreeMap::new());
            }
            entities.last_mut().and_then(|entity| entity.insert(key.to_lowercase(), value.to_string()));
        }
        let (shaders, models, vertices) = (lump(file, 1)?, lump(file, 7)?, lump(file, 10)?);
        Ok(Self { entities, models, shaders, vertices, indices: lump(file, 11)?, faces: lump(file, 13)? })
    }

    /// A model's solid faces, moved by `origin`. Liquids, flames and decals aren't solid.
    pub fn mesh(&self, model: usize, origin: Vec3) -> Outcome<Mesh> {
        let mut mesh = Mesh { surfaces: self.shaders.iter().map(surface).collect(), ..Mesh::default() };
        for face in part(&self.faces, self.models.get(model).ok_or("a model is missing")?.faces)? {
            let shader = part(&self.shaders, [face.shader, 1])?[0];
            if shader.contents & SOLID == 0 && shader.surface & SKY == 0 {
                continue;
            }
            let points = part(&self.vertices, face.vertices)?;
            let point = |index: u32| part(points, [index, 1]).map(|found| Vec3::from(found[0].position) + origin);
            let corners = match face.kind {
                1 | 3 => {
                    part(&self.indices, face.indices)?.iter().map(|&index| point(index)).collect::<Outcome<_>>()?
                }
                2 => patch(face.patch, point)?,
                _ => Vec::new(),
            };
            for triangle in corners.as_chunks::<3>().0 {
                mesh.triangles.push([0, 1, 2].map(|corner| mesh.vertices.len() as u32 + corner));
                mesh.vertices.extend(triangle.map(<[f32; 3]>::from));
                mesh.surface_of.push(face.shader);
            }
            if mesh.triangles.len() > MOST_TRIANGLES {
                return Err(format!("it is past the limit of {MOST_TRIANGLES} triangles").into());
            }
        }
        Ok(mesh)
    }
}

/// The service guesses from the words of a name, and takes a folder's only if those after it say nothing.
fn surface(shader: &Shader) -> Surface {
    let name = String::from_utf8_lossy(shader.name.split(|&byte| byte == 0).next().unwrap_or_default());
    let family = FAMILIES.iter().find(|(word, _)| name.contains(word)).map_or("", |(_, substance)| substance);
    Surface::Named(if shader.surface & SKY != 0 { "open".into() } else { format!("{family}/{name}") })
}

/// The corners of triangles over a grid of quadratic Bézier patches, each of 3 x 3 points.
fn patch([width, height]: [u32; 2], point: impl Fn(u32) -> Outcome<Vec3>) -> Outcome<Vec<Vec3>> {
    let curve = |[a, b, c]: [Vec3; 3], step: usize| {
        let along = step as f32 / STRIPS as f32;
        a.lerp(b, along).lerp(b.lerp(c, along), along)
    };
    let points = (0..width.saturating_mul(height)).map(point).collect::<Outcome<Vec<_>>>()?;
    let (rows, mut corners) = (points.chunks((width as usize).max(1)).collect::<Vec<_>>(), Vec::new());
    for rows in rows.windows(3).step_by(2) {
        for left in (0..rows[0].len().saturating_sub(2)).step_by(2) {
            let at = |x, y| curve([0, 1, 2].map(|row| curve([0, 1, 2].map(|column| rows[row][left + column]), x)), y);
            for (x, y) in (0..STRIPS * STRIPS).map(|cell| (cell % STRIPS, cell / STRIPS)) {
                corners.extend([at(x, y), at(x + 1, y), at(x, y + 1), at(x + 1, y), at(x + 1, y + 1), at(x, y + 1)]);
            }
        }
    }
    Ok(corners)
}
