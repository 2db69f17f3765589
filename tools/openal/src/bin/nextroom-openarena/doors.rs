//! The map's doors, followed in the game's log.
//!
//! With `cl_shownet 3`, the game prints `12:  delta: 75` for an entity that has changed, and on the next line each field
//! that has changed to something other than zero. A door's velocity changes sign whenever it starts to move. Which
//! entity has which of the map's models is in two lists of the same order: the fields that come as a map starts, which
//! lack the entities' numbers, and what the `entitylist` command prints.

use std::collections::BTreeMap;

use glam::Vec3;
use nextroom_client::Client;

use crate::Outcome;
use crate::map::Map;

/// The game's `eType` for what moves with a model of the map's.
const MOVER: f32 = 4.0;
/// Steps from shut to open. Each is a change of geometry for the service.
const STEPS: f32 = 8.0;

struct Door {
    /// The way that it opens, at its speed in units a second.
    velocity: Vec3,
    seconds: f32,
    /// How open it is when a match starts, and now, and where it is going.
    rest: f32,
    openness: f32,
    goal: f32,
    sent: f32,
}

#[derive(Default)]
pub struct Doors {
    /// By model, which is also its number in the service.
    doors: BTreeMap<u16, Door>,
    /// The two lists, of all that moves.
    models: Vec<u16>,
    entities: Vec<u16>,
    /// The entity that the next line is about.
    subject: Option<u16>,
}

/// What makes the game print all that, and list its entities whenever a map has started. It saves none of these.
pub const SETTINGS: [[&str; 2]; 4] = [
    ["cl_shownet", "3"],
    ["con_notifytime", "0"],
    ["nextroom_list", "entitylist;set activeAction vstr nextroom_list;"],
    ["activeAction", "vstr nextroom_list"],
];

impl Doors {
    pub fn hang(map: &Map, audio: &mut Client) -> Outcome<Self> {
        let mut doors = BTreeMap::new();
        for entity in
            map.entities.iter().filter(|entity| entity.get("classname").is_some_and(|class| class == "func_door"))
        {
            let numbers = |key| {
                entity.get(key).into_iter().flat_map(|value| value.split_whitespace().flat_map(str::parse::<f32>))
            };
            let model = entity.get("model").and_then(|model| model.strip_prefix('*')?.parse::<u16>().ok());
            let Some(model) = model else { continue };
            let origin = <[f32; 3]>::try_from(numbers("origin").collect::<Vec<_>>()).unwrap_or_default();
            let leaf = map.mesh(model.into(), origin.into())?;
            if leaf.triangles.is_empty() {
                continue;
            }
            let pitch = numbers("angles").next().unwrap_or(0.0).to_radians();
            let way = match numbers("angle").next().or(numbers("angles").nth(1)).unwrap_or(0.0) {
                -1.0 => Vec3::Z,
                -2.0 => Vec3::NEG_Z,
                yaw => (glam::Vec2::from_angle(yaw.to_radians()) * pitch.cos()).extend(-pitch.sin()),
            };
            // The defaults are the game's.
            let (speed, lip) =
                (numbers("speed").find(|&speed| speed > 0.0).unwrap_or(400.0), numbers("lip").next().unwrap_or(8.0));
            let [low, high] = map.models[usize::from(model)].bounds.map(Vec3::from);
            let seconds = ((way.abs().dot(high - low) - lip) / speed).max(1e-3);
            let rest = (numbers("spawnflags").next().unwrap_or(0.0) as u32 & 1) as f32;
            audio.hang_door(model, leaf);
            doors.insert(model, Door { velocity: way * speed, seconds, rest, openness: rest, goal: rest, sent: 1.0 });
        }
        Ok(Self { doors, ..Self::default() })
    }

    pub fn restart(&mut self) {
        self.doors.values_mut().for_each(|door| door.goal = door.rest);
    }

    /// Whether a line is one of those that [`SETTINGS`] bring.
    pub fn read(&mut self, line: &str) -> bool {
        let subject = self.subject.take();
        let numbered =
            line.split_once(':').and_then(|(number, rest)| Some((number.trim().parse::<u16>().ok()?, rest.trim())));
        let Some((number, rest)) = numbered else {
            return line == "------------------" || line.starts_with("   snapshot:");
        };
        if let Some(entity) = rest.strip_prefix("delta: ").or(rest.strip_prefix("baseline: ")) {
            self.subject = entity.parse().ok();
        } else if rest.starts_with("ET_MOVER") && !self.entities.contains(&number) {
            self.entities.push(number);
        } else if rest.starts_with('#') {
            self.read_fields(subject, rest);
        }
        true
    }

    fn read_fields(&mut self, entity: Option<u16>, fields: &str) {
        let field = |name: &str| {
            fields.split(' ').find_map(|field| field.strip_prefix(name)?.strip_prefix(':')?.parse::<f32>().ok())
        };
        if let (Some(MOVER), Some(model)) = (field("eType"), field("modelindex")) {
            self.models.extend(Some(model as u16).filter(|model| !self.models.contains(model)));
        }
        let found = self.entities.iter().zip(&self.models).find(|(listed, _)| Some(**listed) == entity);
        let Some(door) = found.and_then(|(_, model)| self.doors.get_mut(model)) else { return };
        let velocity = ["pos.trDelta[0]", "pos.trDelta[1]", "pos.trDelta[2]"].map(|name| field(name).unwrap_or(0.0));
        let along = Vec3::from(velocity).dot(door.velocity) / door.velocity.length_squared();
        // Until it has first moved, the field holds its speed times its distance.
        if (0.5..1.5).contains(&along.abs()) {
            door.goal = f32::from(along > 0.0);
        }
    }

    /// Another kind of match on the same map may have other entities.
    pub fn forget_entities(&mut self) {
        (self.models, self.entities) = Default::default();
    }

    pub fn advance(&mut self, seconds: f32, audio: &mut Client) {
        for (&number, door) in &mut self.doors {
            door.openness += (door.goal - door.openness).clamp(-seconds / door.seconds, seconds / door.seconds);
            let stepped = (door.openness * STEPS).round() / STEPS;
            if std::mem::replace(&mut door.sent, stepped) != stepped {
                audio.set_door(number, stepped);
            }
        }
    }
}
