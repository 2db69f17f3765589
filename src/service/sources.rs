//! Whose each source is. Games number their own, and the simulation has one number for each of them all.

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::engine::{Caller, Engine, Notice, Outcome};
use crate::protocol::GameId;
use crate::snapshot::SourceId;

/// Owns the sources that the service makes itself. No connection has this number.
pub const SERVICE: GameId = 0;

#[derive(Default)]
pub struct Sources {
    ids: FxHashMap<(GameId, u32), SourceId>,
    names: FxHashMap<SourceId, (GameId, u32)>,
    /// Numbers aren't used again until all have been, so a stale one finds nothing.
    next: u32,
}

impl Sources {
    pub fn count(&self) -> usize {
        self.ids.len()
    }

    /// The simulation's number for a game's source.
    pub fn id(&self, owner: GameId, source: u32) -> Option<SourceId> {
        self.ids.get(&(owner, source)).copied()
    }

    /// A source's owner, and its number there.
    pub fn name(&self, id: SourceId) -> Option<(GameId, u32)> {
        self.names.get(&id).copied()
    }

    pub fn of(&self, game: GameId) -> Vec<SourceId> {
        self.names.iter().filter(|(_, (owner, _))| *owner == game).map(|(&id, _)| id).collect()
    }

    fn unused(&mut self) -> SourceId {
        while self.names.contains_key(&SourceId(self.next)) {
            self.next = self.next.wrapping_add(1);
        }
        let id = SourceId(self.next);
        self.next = self.next.wrapping_add(1);
        id
    }
}

impl Engine {
    /// The simulation's number for a source that a caller names.
    pub fn source(&self, caller: &Caller, source: u32) -> Outcome<SourceId> {
        Ok(self.sources.id(caller.owner, source).ok_or_else(|| format!("there is no source {source}"))?)
    }

    /// Moves a source, or makes it if it is new.
    pub fn place_source(&mut self, owner: GameId, source: u32, position: DVec3) -> Outcome<SourceId> {
        let known = self.sources.id(owner, source);
        if known.is_none() && owner != SERVICE && self.games.caller(owner).is_none() {
            return Err(format!("source {source}: there is no connection {owner}").into());
        }
        let id = known.unwrap_or_else(|| self.sources.unused());
        self.simulation.set_source(id, position).map_err(|error| format!("source {source}: {error}"))?;
        if known.is_none() {
            self.sources.ids.insert((owner, source), id);
            self.sources.names.insert(id, (owner, source));
        }
        self.playback.placed(id);
        Ok(id)
    }

    pub fn remove_source(&mut self, id: SourceId) {
        self.notify(Notice::SourceRemoved(id));
        self.simulation.remove_source(id);
        self.sources.names.remove(&id).map(|name| self.sources.ids.remove(&name));
    }
}
