//! Stores a level's cells, portals and cache beside its file, for an instant start.
//!
//! The file is a fixed header, then the cells and the cache in postcard's encoding. Its checksums catch accidents,
//! not forgery: trust a bake as you would the program.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytemuck::{Pod, Zeroable};

use crate::cache::Cache;
use crate::cells::Cells;
use crate::save::{SaveError, save};
use crate::scene::Level;
use crate::simulation::Acoustics;
use crate::trace::{Tracer, Walls};

const MAGIC: [u8; 12] = *b"NextroomBake";
/// Raise it with any change to what `cells` or `cache` store, or to what that means. Releases count as well.
const FORMAT: u32 = 1;

/// The extension of the bakes in a service's cache, and how many it keeps.
const CACHED: &str = "nextroom-cache";
const MOST_CACHED: usize = 4;

/// Why a bake isn't used.
#[derive(Debug, thiserror::Error)]
pub enum BakeError {
    /// It is missing, or the system refuses.
    #[error("it can't be read: {0}")]
    Read(#[from] io::Error),
    /// Its header or its checksum is wrong.
    #[error("it is damaged, or is not a bake")]
    Damaged,
    /// Another format or release.
    #[error("it was made by another version of Nextroom")]
    Version,
    /// Other triangles, scale or axes, or other drawn cells or portals.
    #[error("it was made from other geometry")]
    Geometry,
    /// The same triangles with other materials.
    #[error("it was made from other materials")]
    Materials,
}

/// All but the first field are CRC-32s, little-endian.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 12],
    version: [u8; 4],
    geometry: [u8; 4],
    materials: [u8; 4],
    body: [u8; 4],
}

fn checksum(parts: &[&[u8]]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    parts.iter().for_each(|part| hasher.update(part));
    hasher.finalize().to_le_bytes()
}

impl Header {
    /// With no body. Air and the materials' names are left out, as nothing stored depends on them.
    fn new(level: &Level) -> io::Result<Self> {
        let drawn = postcard::to_stdvec(&(level.origin, &level.placed_cells, &level.placed_portals));
        let shares: Vec<_> =
            level.materials.iter().map(|m| [m.absorption, m.scattering, m.transmission.bands()]).collect();
        Ok(Self {
            magic: MAGIC,
            version: checksum(&[&FORMAT.to_le_bytes(), env!("CARGO_PKG_VERSION").as_bytes()]),
            geometry: checksum(&[bytemuck::cast_slice(&level.triangles), &drawn.map_err(io::Error::other)?]),
            materials: checksum(&[bytemuck::cast_slice(&level.material_of), bytemuck::cast_slice(&shares)]),
            body: [0; 4],
        })
    }
}

/// Where the bake of a level's file is: `town.glb` has `town.glb.bake`.
pub fn path_for(level: &Path) -> PathBuf {
    level.with_added_extension("bake")
}

/// Makes a level ready: from the bake beside its file if that fits, and else by analysing it. Logs a bake that doesn't.
pub fn acoustics(level: Level, tracer: &mut Tracer) -> Acoustics {
    if let Some(path) = level.file.as_deref().map(path_for).filter(|path| path.is_file()) {
        match read(&path, &level) {
            Ok((cells, cache)) => {
                tracing::info!("using {}", path.display());
                return Acoustics::with(level, cells, cache);
            }
            Err(why) => tracing::warn!("{} is not used: {why}; `nextroom bake` makes a new one", path.display()),
        }
    }
    Acoustics::new(level, tracer)
}

/// Like [`acoustics`], but it also looks among the last few analyses in a folder, and keeps a new one there.
pub fn cached(level: Level, tracer: &mut Tracer, folder: &Path) -> Acoustics {
    let Some(header) = Header::new(&level).ok().filter(|_| !level.triangles.is_empty()) else {
        return acoustics(level, tracer);
    };
    let [geometry, materials] = [header.geometry, header.materials].map(u32::from_le_bytes);
    let path = folder.join(format!("{geometry:08x}{materials:08x}.{CACHED}"));
    if let Ok((cells, cache)) = read(&path, &level) {
        let _ = File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        return Acoustics::with(level, cells, cache);
    }
    let made = acoustics(level, tracer);
    let _ = std::fs::create_dir_all(folder);
    if let Err(why) = write(&path, &made.level, &made.cells, &made.cache) {
        tracing::warn!("the level's analysis isn't kept: {why}");
    }
    prune(folder, MOST_CACHED);
    made
}

/// Deletes all but some of what [`cached`] has kept in a folder, sparing the last used.
pub fn prune(folder: &Path, spared: usize) {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let ours = files.filter(|file| file.path().extension().is_some_and(|end| end == CACHED));
    let mut dated: Vec<_> =
        ours.filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file.path()))).collect();
    dated.sort();
    dated.into_iter().rev().skip(spared).for_each(|(_, path)| drop(std::fs::remove_file(path)));
}

/// Writes a bake, whole or not at all.
pub fn write(path: &Path, level: &Level, cells: &Cells, cache: &Cache) -> Result<(), SaveError> {
    save(path, || {
        let mut bytes =
            postcard::to_extend(&(cells, cache.stored()), vec![0; size_of::<Header>()]).map_err(io::Error::other)?;
        let (header, body) = bytes.split_at_mut(size_of::<Header>());
        header.copy_from_slice(bytemuck::bytes_of(&Header { body: checksum(&[body]), ..Header::new(level)? }));
        Ok(bytes)
    })
}

/// Reads a bake, if it is this level's.
pub fn read(path: &Path, level: &Level) -> Result<(Cells, Cache), BakeError> {
    let (mut file, mut found, wanted) = (File::open(path)?, Header::zeroed(), Header::new(level)?);
    match file.read_exact(bytemuck::bytes_of_mut(&mut found)) {
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error.into()),
        read if read.is_err() || found.magic != MAGIC => return Err(BakeError::Damaged),
        _ if found.version != wanted.version => return Err(BakeError::Version),
        _ if found.geometry != wanted.geometry => return Err(BakeError::Geometry),
        _ if found.materials != wanted.materials => return Err(BakeError::Materials),
        _ => {}
    }
    let mut body = Vec::new();
    file.read_to_end(&mut body)?;
    if checksum(&[&body]) != found.body {
        return Err(BakeError::Damaged);
    }
    // A body that is whole and still can't be decoded is another format's.
    let (cells, rest) = postcard::take_from_bytes(&body).map_err(|_| BakeError::Version)?;
    let cache = Cache::restore(rest, Walls::new(level).into(), &cells).map_err(|_| BakeError::Version)?;
    Ok((cells, cache))
}
