//! Sends a watcher each shape's triangles once, a piece at a time.

use std::ops::Range;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;

use crate::protocol::watch::{Part, Piece, Surface};
use crate::scene::{Level, Material};
use crate::simulation::Simulation;

/// The most triangles in one look: 10 MB, which is well within a message.
const AT_ONCE: usize = 1 << 18;
/// So few are copied on the engine's thread.
const FEW: usize = 2048;

struct Sent {
    /// Keeps its address from being used again, and not its triangles from being freed.
    _shape: Weak<Level>,
    number: u64,
    triangles: usize,
}

#[derive(Default)]
pub struct Shapes {
    /// By address.
    sent: FxHashMap<usize, Sent>,
    numbered: u64,
}

/// Triangles that are yet to be copied.
pub struct Due(Vec<(u64, Arc<Level>, Range<usize>)>);

impl Shapes {
    pub fn poll(&mut self, simulation: &Simulation) -> (Vec<Part>, Due) {
        let (mut before, mut due, mut room) = (std::mem::take(&mut self.sent), Vec::new(), AT_ONCE);
        let parts = simulation.parts().filter(|(shape, _)| !shape.triangles.is_empty()).map(|(shape, pose)| {
            let address = Arc::as_ptr(shape).addr();
            let sent = self.sent.entry(address).or_insert_with(|| {
                before.remove(&address).unwrap_or_else(|| {
                    self.numbered += 1;
                    Sent { _shape: Arc::downgrade(shape), number: self.numbered, triangles: 0 }
                })
            });
            let next = sent.triangles..shape.triangles.len().min(sent.triangles + room);
            if !next.is_empty() {
                (sent.triangles, room) = (next.end, room - next.len());
                due.push((sent.number, shape.clone(), next));
            }
            Part { shape: sent.number, triangles: shape.triangles.len() as u32, pose: pose.as_affine3a() }
        });
        (parts.collect(), Due(due))
    }
}

impl Due {
    pub fn is_small(&self) -> bool {
        self.0.iter().map(|(_, _, range)| range.len()).sum::<usize>() <= FEW
    }

    pub fn copy(self) -> Vec<Piece> {
        let piece = |(shape, level, range): (u64, Arc<Level>, Range<usize>)| Piece {
            shape,
            first: range.start as u32,
            triangles: level.triangles[range.clone()].into(),
            material_of: level.material_of[range].into(),
            materials: level.materials.iter().map(surface).collect(),
        };
        self.0.into_iter().map(piece).collect()
    }
}

pub fn surface(material: &Material) -> Surface {
    Surface {
        name: material.bare_name().into(),
        absorption: material.absorption,
        scattering: material.scattering,
        transmission_loss: material.transmission.bands().map(|share| 0.0 - 10.0 * share.log10()),
    }
}
