//! Buffers and accessors. Every read is checked against the bytes that are really there.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use percent_encoding::percent_decode_str;

use super::schema::{Document, item};
use crate::scene::error::{Fault, invalid};
use crate::scene::input;
use crate::scene::limits::MAX_MESH_BYTES;

/// A document's buffers, each read when it is first needed, so that one with only textures may be missing.
pub(super) struct Buffers<'a> {
    document: &'a Document,
    path: &'a Path,
    embedded: Option<&'a [u8]>,
    loaded: Vec<OnceCell<Cow<'a, [u8]>>>,
}

impl<'a> Buffers<'a> {
    pub fn new(document: &'a Document, path: &'a Path, embedded: Option<&'a [u8]>) -> Self {
        Self { document, path, embedded, loaded: vec![OnceCell::new(); document.buffers.len()] }
    }

    fn bytes(&self, index: usize) -> Result<&[u8], Fault> {
        let slot = item(&self.loaded, index, "buffer")?;
        if let Some(bytes) = slot.get() {
            return Ok(bytes);
        }
        let bytes = match &self.document.buffers[index].uri {
            None => Cow::Borrowed(self.embedded.ok_or_else(|| invalid!("buffer {index} has no data"))?),
            Some(uri) => Cow::Owned(self.fetch(uri)?),
        };
        Ok(slot.get_or_init(|| bytes))
    }

    fn fetch(&self, uri: &str) -> Result<Vec<u8>, Fault> {
        if let Some(data) = uri.strip_prefix("data:") {
            let (_, encoded) = data.split_once(";base64,").ok_or_else(|| invalid!("a data URI isn't base64"))?;
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(base64::decoded_len_estimate(encoded.len()))?;
            let decoded = STANDARD_PAD_INDIFFERENT.decode_vec(encoded, &mut bytes);
            return decoded.map(|()| bytes).map_err(|error| invalid!("a data URI is damaged: {error}"));
        }
        if uri.contains("://") {
            return Err(Fault::Unsupported(format!("the buffer {uri:?} isn't a path relative to the file")));
        }
        let path = input::beside(self.path, &percent_decode_str(uri).decode_utf8_lossy());
        input::read(&path, MAX_MESH_BYTES).map_err(|fault| Fault::Linked(Box::new(fault.in_file(&path))))
    }

    /// An accessor of `N` components.
    pub fn accessor<const N: usize>(&self, index: usize) -> Result<Accessor<'_, N>, Fault> {
        let accessor = item(&self.document.accessors, index, "accessor")?;
        let shape = ["SCALAR", "VEC2", "VEC3", "VEC4"][N - 1];
        if accessor.shape != shape {
            return Err(invalid!("accessor {index} is {:?} where {shape} is needed", accessor.shape));
        }
        let (count, component) = (accessor.count, Component::new(accessor.component_type, accessor.normalized)?);
        let dense = accessor.buffer_view.map(|view| self.array(view, accessor.byte_offset, count, component));
        let sparse = accessor.sparse.as_ref().map(|sparse| {
            let (indices, values) = (&sparse.indices, &sparse.values);
            let index_type = Component::new(indices.component_type, false)?;
            Ok::<_, Fault>((
                self.array(indices.buffer_view, indices.byte_offset, sparse.count, index_type)?,
                self.array(values.buffer_view, values.byte_offset, sparse.count, component)?,
            ))
        });
        Ok(Accessor { count, dense: dense.transpose()?, sparse: sparse.transpose()? })
    }

    fn array<const N: usize>(
        &self,
        index: usize,
        offset: usize,
        count: usize,
        component: Component,
    ) -> Result<Array<'_, N>, Fault> {
        let view = item(&self.document.buffer_views, index, "buffer view")?;
        let bytes = self.bytes(view.buffer)?.get(view.byte_offset..).and_then(|rest| rest.get(..view.byte_length));
        let bytes =
            bytes.ok_or_else(|| invalid!("buffer {} is cut short: view {index} runs past its end", view.buffer))?;
        let size = N * component.size;
        let stride = view.byte_stride.filter(|&stride| stride > 0).unwrap_or(size);
        let length = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
        let bytes = bytes.get(offset..).and_then(|rest| rest.get(..length));
        let bytes = bytes.ok_or_else(|| invalid!("an accessor runs past the end of buffer view {index}"))?;
        Ok(Array { bytes, stride, count, component })
    }
}

/// How one number is stored.
#[derive(Clone, Copy)]
struct Component {
    size: usize,
    read: fn(&[u8]) -> f64,
    /// The stored value that means 1, if it is normalised.
    full_scale: Option<f64>,
}

impl Component {
    fn new(code: u32, normalized: bool) -> Result<Self, Fault> {
        let (size, read, full_scale): (_, fn(&[u8]) -> f64, _) = match code {
            5120 => (1, |b| f64::from(b[0] as i8), 127.0),
            5121 => (1, |b| f64::from(b[0]), 255.0),
            5122 => (2, |b| f64::from(i16::from_le_bytes([b[0], b[1]])), 32767.0),
            5123 => (2, |b| f64::from(u16::from_le_bytes([b[0], b[1]])), 65535.0),
            5125 => (4, |b| f64::from(u32::from_le_bytes([b[0], b[1], b[2], b[3]])), 0.0),
            5126 => (4, |b| f64::from(f32::from_le_bytes([b[0], b[1], b[2], b[3]])), 0.0),
            _ => return Err(invalid!("{code} isn't a glTF component type")),
        };
        Ok(Self { size, read, full_scale: (normalized && size < 4).then_some(full_scale) })
    }
}

/// Elements that are known to lie within `bytes`.
struct Array<'a, const N: usize> {
    bytes: &'a [u8],
    stride: usize,
    count: usize,
    component: Component,
}

impl<const N: usize> Array<'_, N> {
    fn get(&self, index: usize) -> [f64; N] {
        let Component { size, read, full_scale } = self.component;
        std::array::from_fn(|axis| {
            let stored = read(&self.bytes[index * self.stride + axis * size..]);
            full_scale.map_or(stored, |full| (stored / full).max(-1.0))
        })
    }
}

/// Elements that are read in place, so that a count that the file merely claims takes no memory.
pub(super) struct Accessor<'a, const N: usize> {
    pub count: usize,
    /// Without it, the elements are zero.
    dense: Option<Array<'a, N>>,
    /// Rising indices, and the elements that stand in for those.
    sparse: Option<(Array<'a, 1>, Array<'a, N>)>,
}

impl<const N: usize> Accessor<'_, N> {
    pub fn get(&self, index: usize) -> Result<[f64; N], Fault> {
        if index >= self.count {
            return Err(invalid!("it refers to element {index} of an accessor that has only {}", self.count));
        }
        if let Some((indices, values)) = &self.sparse {
            let (mut low, mut high) = (0, indices.count);
            while low < high {
                let middle = low.midpoint(high);
                match (indices.get(middle)[0] as usize).cmp(&index) {
                    std::cmp::Ordering::Less => low = middle + 1,
                    std::cmp::Ordering::Equal => return Ok(values.get(middle)),
                    std::cmp::Ordering::Greater => high = middle,
                }
            }
        }
        Ok(self.dense.as_ref().map_or([0.0; N], |dense| dense.get(index)))
    }
}
