//! Wavefront OBJ files.
//!
//! tobj does the parsing, on a stream that is cut down to vertices, faces and changes of material. That way nothing
//! that sound doesn't need (texture coordinates, colours, a lost `.mtl`, a comment's encoding) can stop a level loading.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::error::{Fault, SceneError, at_most, invalid};
use super::input::{self, BYTE_ORDER_MARK};
use super::limits::{MAX_MESH_BYTES, MAX_POLYGON_CORNERS, MAX_TRIANGLES, MAX_VERTICES};
use super::mesh::Mesh;
use super::polygon::triangulate;

/// Bytes. It holds the largest polygon several times over.
const LONGEST_LINE: usize = 1 << 20;
/// tobj keeps about 100 bytes a face until its object ends, so objects are ended after this many faces.
const FACES_PER_OBJECT: usize = 1 << 16;
/// Bytes that tobj takes for a vertex, with room for its array to double.
const MEMORY_PER_VERTEX: usize = 48;
/// Bytes that tobj takes for a triangle whose corners it has to copy into an object of their own.
const MEMORY_PER_TRIANGLE: usize = 128;

pub(super) fn load(path: &Path) -> Result<Mesh, SceneError> {
    let in_file = |fault: Fault| fault.in_file(path);
    let (vertices, triangles) = survey(path)?;
    input::expect_to_need(vertices * MEMORY_PER_VERTEX + triangles * MEMORY_PER_TRIANGLE).map_err(in_file)?;

    let mut stream = Essentials::new(Statements::open(path)?);
    let options = tobj::LoadOptions { ignore_points: true, ignore_lines: true, ..Default::default() };
    let parsed = tobj::load_obj_buf(&mut BufReader::new(&mut stream), &options, |_| Ok(Default::default()));
    let mesh = match parsed {
        Ok((objects, _)) => join(objects, stream.names),
        Err(error) => Err(invalid!("it isn't a valid OBJ file: {error}")),
    };
    mesh.map_err(|fault| locate(path).err().unwrap_or_else(|| in_file(fault)))
}

/// Counts vertices and triangles without keeping any, and refuses too many.
fn survey(path: &Path) -> Result<(usize, usize), SceneError> {
    let (mut vertices, mut triangles) = (0, 0);
    Statements::open(path)?.check_each(path, |keyword, rest| match keyword {
        b"v" => {
            vertices += 1;
            at_most(vertices, MAX_VERTICES, "vertices")
        }
        b"f" => {
            let corners = words(rest).count();
            triangles += corners.saturating_sub(2);
            at_most(corners, MAX_POLYGON_CORNERS, "corners in a face")?;
            at_most(triangles, MAX_TRIANGLES, "triangles")
        }
        b"surf" => Err(Fault::Unsupported("free-form surfaces aren't read; export them as polygons".into())),
        _ => Ok(()),
    })?;
    if triangles == 0 { Err(Fault::NoTriangles.in_file(path)) } else { Ok((vertices, triangles)) }
}

/// Finds the line at fault in a file that has been refused, since tobj's errors have no place.
fn locate(path: &Path) -> Result<(), SceneError> {
    let mut vertices = 0;
    Statements::open(path)?.check_each(path, |keyword, rest| {
        if keyword == b"v" {
            vertices += 1;
            let finite = |word: &&[u8]| String::from_utf8_lossy(word).parse().is_ok_and(f64::is_finite);
            if words(rest).take(3).filter(finite).count() < 3 {
                let found = String::from_utf8_lossy(rest.trim_ascii());
                return Err(invalid!("a vertex needs three finite numbers, such as 1.5, but this one has {found:?}"));
            }
        } else if keyword == b"f" {
            for word in corners(rest).map(String::from_utf8_lossy) {
                if !word.parse().is_ok_and(|index: i64| (1..=vertices).contains(&index.unsigned_abs())) {
                    return Err(invalid!("a face uses vertex {word:?}, but those before it are 1 to {vertices}"));
                }
            }
        }
        Ok(())
    })
}

/// One mesh from tobj's objects, each of which is named by its material's index.
fn join(objects: Vec<tobj::Model>, names: Vec<String>) -> Result<Mesh, Fault> {
    let (mut vertices, mut indices, mut material_of) = (Vec::new(), Vec::<[u32; 3]>::new(), Vec::new());
    let mut polygon = Vec::new();
    for tobj::Model { mesh, name } in objects {
        let first = vertices.len();
        vertices.try_reserve(mesh.positions.len() / 3)?;
        vertices.extend(mesh.positions.as_chunks().0.iter().copied().map(DVec3::from_array));
        if !vertices[first..].iter().all(|vertex| vertex.is_finite()) {
            return Err(invalid!("a vertex isn't finite"));
        }
        // tobj gives no corner counts if every face is a triangle.
        let mut sizes = mesh.face_arities.iter().map(|&size| size as usize).chain(std::iter::repeat(3));
        let mut rest = &mesh.indices[..];
        while let Some((face, later)) = sizes.next().and_then(|size| rest.split_at_checked(size)) {
            polygon.clear();
            polygon.extend(face.iter().map(|&index| vertices[first + index as usize]));
            indices.try_reserve(face.len())?;
            triangulate(&polygon, |triangle| indices.push(triangle.map(|corner| first as u32 + face[corner])));
            rest = later;
        }
        material_of.try_reserve(indices.len() - material_of.len())?;
        material_of.resize(indices.len(), name.parse().unwrap_or(0));
    }
    Mesh::new(vertices, indices, material_of, names)
}

/// The words of a statement, up to any comment.
fn words(rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    rest.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).take_while(|word| word[0] != b'#')
}

/// A face's vertex numbers, without those of their texture coordinates and normals.
fn corners(rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    words(rest).filter_map(|word| word.split(|&byte| byte == b'/').next())
}

/// A file's lines, joined where a backslash continues one.
struct Statements {
    reader: BufReader<std::fs::File>,
    text: Vec<u8>,
    line: usize,
}

impl Statements {
    fn open(path: &Path) -> Result<Self, SceneError> {
        let file = input::open(path, MAX_MESH_BYTES).map_err(|fault| fault.in_file(path))?;
        Ok(Self { reader: BufReader::with_capacity(1 << 16, file), text: Vec::new(), line: 0 })
    }

    /// Reads the next statement, unless the file has ended.
    fn advance(&mut self) -> Result<bool, Fault> {
        self.text.clear();
        loop {
            let room = (LONGEST_LINE + 1 - self.text.len()) as u64;
            if self.reader.by_ref().take(room).read_until(b'\n', &mut self.text)? == 0 {
                return Ok(!self.text.is_empty());
            }
            self.line += 1;
            if self.text.contains(&0) {
                return Err(invalid!("it is binary data or UTF-16, and an OBJ file is plain text (ASCII or UTF-8)"));
            }
            at_most(self.text.len(), LONGEST_LINE, "bytes in a line")?;
            let end = self.text.trim_ascii_end().len();
            if self.text[..end].trim_ascii_start().contains(&b'\r') {
                return Err(invalid!("its lines end in CR alone; save it with LF or CRLF line ends"));
            }
            // A comment may well end in a Windows folder's backslash.
            if !self.text[..end].ends_with(b"\\") || self.text.contains(&b'#') {
                return Ok(true);
            }
            self.text.truncate(end);
            self.text[end - 1] = b' ';
        }
    }

    /// The statement's keyword, and what follows it.
    fn split(&self) -> (&[u8], &[u8]) {
        let text = self.text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.text).trim_ascii_start();
        text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()))
    }

    fn check_each(
        mut self,
        path: &Path,
        mut check: impl FnMut(&[u8], &[u8]) -> Result<(), Fault>,
    ) -> Result<(), SceneError> {
        while self.advance().map_err(|fault| fault.on_line(path, self.line))? {
            let (keyword, rest) = self.split();
            check(keyword, rest).map_err(|fault| fault.on_line(path, self.line))?;
        }
        Ok(())
    }
}

/// The stream that tobj reads.
struct Essentials {
    statements: Statements,
    pending: io::Cursor<Vec<u8>>,
    names: Vec<String>,
    index_of: FxHashMap<String, usize>,
    material: usize,
    faces: usize,
}

impl Essentials {
    fn new(statements: Statements) -> Self {
        let (names, index_of) = (vec![String::new()], FxHashMap::from_iter([(String::new(), 0)]));
        Self { statements, pending: io::Cursor::default(), names, index_of, material: 0, faces: 0 }
    }

    fn translate(&mut self) -> io::Result<()> {
        fn write<'a>(out: &mut Vec<u8>, keyword: u8, words: impl Iterator<Item = &'a [u8]>) {
            out.push(keyword);
            for word in words {
                out.push(b' ');
                out.extend_from_slice(word);
            }
            out.push(b'\n');
        }
        let out = self.pending.get_mut();
        match self.statements.split() {
            (b"v", rest) => write(out, b'v', words(rest).take(3)),
            (b"f", rest) if words(rest).nth(2).is_some() => {
                write(out, b'f', corners(rest));
                self.faces += 1;
                if self.faces.is_multiple_of(FACES_PER_OBJECT) {
                    writeln!(out, "o {}", self.material)?;
                }
            }
            (b"usemtl", rest) => {
                let name = String::from_utf8_lossy(rest.trim_ascii()).into_owned();
                self.material = *self.index_of.entry(name).or_insert_with_key(|name| {
                    self.names.push(name.clone());
                    self.names.len() - 1
                });
                writeln!(out, "o {}", self.material)?;
            }
            _ => {}
        }
        Ok(())
    }
}

impl Read for Essentials {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.pending.fill_buf()?.is_empty() {
            self.pending.get_mut().clear();
            self.pending.set_position(0);
            while self.pending.get_ref().len() < buffer.len() && self.statements.advance().map_err(io::Error::other)? {
                self.translate()?;
            }
        }
        self.pending.read(buffer)
    }
}
