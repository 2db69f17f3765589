//! Takes a source's sound apart into paths and their losses.

use glam::Vec3;

use super::ambience::Spill;
use super::layer::reverberate;
use super::ledger::{Ledger, interfere, level};
use super::levels::{each, loudest, whole};
use super::outlook::Outlook;
use super::shape::{Late, Part, Physical, Shaping};
use super::{Cause, Designer, Explanation, Loss, Path, PathKind, SILENT_DB, Silence, Span, Tail};
use crate::paths::{Edges, NEAREST, Obstacle, ObstacleKind, Place, Space, outside_radius, through_air};
use crate::snapshot::{Reverberation, bin_start, decay_of};
use crate::units::{Energy, SOUND_SPEED, Seconds};

/// The energy, 90 dB down, under which a source counts as unheard.
const FAINT: f32 = 1e-9;
/// Metres from a point of reflection within which a triangle is its mirror.
const ON_MIRROR: f32 = 0.05;

/// An explanation being put together.
struct Account<'a> {
    designer: &'a Designer,
    space: Space<'a>,
    physical: Physical<'a>,
    ends: [Vec3; 2],
    /// What design did, in order.
    gains: Vec<(Part, Cause, Energy)>,
    paths: Vec<Path>,
    total: Energy,
}

impl Designer {
    /// Explains a source as the last update left it. `edges` are those of `space`.
    pub fn explain(&self, space: Space, edges: &Edges, listener: Place, physical: Physical) -> Explanation {
        let (source, ends) = (physical.heard.source, [physical.place.position, listener.position]);
        let (settings, mut outlook, mut gains) = (self.settings(source), Outlook::default(), Vec::new());
        outlook.follow(space, self.site.as_ref(), listener);
        let note = |part, cause, gain| gains.push((part, cause, gain));
        let mut shaping = Shaping { space, outlook: &outlook, settings, physical, points: &mut Vec::new(), note };
        let ambience = self.site.as_ref().filter(|_| settings.ambience);
        let spill = ambience.map(|site| Spill::new(site, space, physical.place, listener));
        let mut arrivals = Vec::new();
        let late = match &spill {
            Some(spill) => {
                shaping.ambience(spill, &mut arrivals);
                Late::SILENT
            }
            None => shaping.point(whole(&physical.heard.reverberation.envelope), &mut arrivals),
        };

        let (paths, total) = Default::default();
        let mut account = Account { designer: self, space, physical, ends, gains, paths, total };
        let reverberation = match spill {
            Some(spill) => {
                account.ambience(&spill);
                None
            }
            None => {
                account.direct(edges);
                account.reflections();
                account.tail(late)
            }
        };
        let is_reflected = |path: &Path| path.kind == PathKind::Reflected;
        account.paths.sort_by(|a, b| is_reflected(a).cmp(&is_reflected(b)).then(b.level.mid.total_cmp(&a.level.mid)));
        let (whole_level, interference) = interfere(account.total, &arrivals);
        Explanation {
            position: account.world(ends[0]),
            listener: account.world(ends[1]),
            group: self.members.get(&source).and_then(|member| member.group.clone()),
            level: whole_level,
            interference,
            silence: account.silence(listener, reverberation.as_ref()),
            paths: account.paths,
            reverberation,
        }
    }
}

impl Account<'_> {
    fn world(&self, point: Vec3) -> [f64; 3] {
        self.space.level.to_world(point).into()
    }

    fn material(&self, index: Option<u32>) -> &str {
        index.and_then(|index| self.space.level.materials.get(index as usize)).map_or("", |material| &material.name)
    }

    /// An account with what any path of some metres loses.
    fn travel(&self, length: f32) -> Ledger {
        let mut ledger = Ledger::new();
        ledger.enter(Cause::Distance, Energy::splat(length.max(NEAREST).powi(-2)));
        let size = outside_radius(Seconds::to_travel(length), self.physical.heard.voicing.radius);
        ledger.enter(Cause::Size, Energy::splat(size));
        ledger.enter(Cause::Air, through_air(length, &self.space.level.air));
        ledger
    }

    fn aim(&self, ledger: &mut Ledger, departure: Vec3) {
        self.physical.aim.into_iter().for_each(|aim| ledger.enter(Cause::Directivity, aim.toward(departure)));
    }

    /// Adds the design's gains on some parts, and closes the account.
    fn close(&mut self, mut ledger: Ledger, parts: &[Part]) -> (super::Decibels, Vec<Loss>) {
        let own = self.gains.iter().filter(|(part, ..)| *part == Part::All || parts.contains(part));
        own.for_each(|&(_, cause, gain)| ledger.enter(cause, gain));
        self.total += ledger.energy();
        ledger.close()
    }

    fn add(&mut self, kind: PathKind, points: &[Vec3], length: f32, ledger: Ledger, parts: &[Part]) {
        let (level, losses) = self.close(ledger, parts);
        let points = points.iter().map(|&point| self.world(point)).collect();
        self.paths.push(Path { kind, points, length, delay: Seconds::to_travel(length).0, level, losses });
    }

    fn ambience(&mut self, spill: &Spill) {
        if let Some(arrival) = spill.arrival() {
            let mut ledger = Ledger::new();
            ledger.enter(Cause::Rooms, arrival.energy);
            let points = [self.ends[1] + arrival.direction, self.ends[1]];
            self.add(PathKind::Ambience, &points, arrival.delay.0 * SOUND_SPEED, ledger, &[Part::Dry]);
        }
    }

    fn direct(&mut self, edges: &Edges) {
        let (Physical { direct, heard, .. }, ends @ [source, listener]) = (self.physical, self.ends);
        let departures: Vec<_> = direct.departures().collect();
        for (index, strand) in direct.strands().all.iter().enumerate() {
            let Some(arrival) = heard.arrivals.get(strand.arrival) else { continue };
            let (energy, points) = (arrival.energy * strand.share, Vec::from_iter(direct.points(strand)));
            if energy == Energy::ZERO {
                continue;
            }
            let length = points.windows(2).map(|leg| leg[0].distance(leg[1])).sum();
            let mut ledger = self.travel(length);
            for Obstacle { kind, point, material, loss } in direct.obstacles(self.space, edges, strand) {
                let cause = match kind {
                    ObstacleKind::Edge => Cause::Edge,
                    ObstacleKind::Slit => Cause::Slit,
                    ObstacleKind::Wall if self.designer.places.is_door(point) => Cause::Door,
                    ObstacleKind::Wall => Cause::Wall,
                };
                ledger.enter_at(
                    cause,
                    each(loss, |loss| (-loss).exp()),
                    self.material(material),
                    Some(self.world(point)),
                );
            }
            departures.get(strand.arrival).into_iter().for_each(|&departure| self.aim(&mut ledger, departure));
            ledger.balance(Cause::Overlap, energy);
            let kind = match points.len() {
                _ if strand.is_walled() => PathKind::Through,
                2 => PathKind::Straight,
                _ => PathKind::Bent,
            };
            self.add(kind, &points, length, ledger, &[Part::Strand(index), Part::Dry]);
        }
        if self.gains.iter().any(|(part, ..)| *part == Part::Leak) {
            let mut ledger = self.travel(source.distance(listener));
            self.aim(&mut ledger, (listener - source).normalize_or(Vec3::Y));
            self.add(PathKind::Through, &ends, source.distance(listener), ledger, &[Part::Leak, Part::Dry]);
        }
    }

    fn reflections(&mut self) {
        let (Physical { reflections, heard, .. }, [source, listener]) = (self.physical, self.ends);
        let (arrivals, walls) = (&heard.arrivals[self.physical.direct_arrivals()..], self.space.walls);
        let each =
            arrivals.iter().zip(reflections.bounces(source, listener)).zip(reflections.departures(source, listener));
        for (index, ((arrival, (order, bounces)), departure)) in each.enumerate() {
            if arrival.energy == Energy::ZERO {
                continue;
            }
            let (points, length) =
                ([&[source], &bounces[..order], &[listener]].concat(), arrival.delay.0 * SOUND_SPEED);
            let mut ledger = self.travel(length);
            for leg in points[..=order].windows(2) {
                let (heading, span) = (leg[1] - leg[0]).normalize_and_length();
                let short = ON_MIRROR.min(0.5 * span);
                let contact = walls.bvh.cast(leg[1] - heading * short, heading, short + ON_MIRROR);
                let mirror = contact.map(|contact| contact.triangle);
                // Where the mirror isn't found, its loss goes with the rest.
                if let Some(mirror) = mirror.filter(|&mirror| walls.surface_of(mirror).mirrored.mean() > 0.0) {
                    let material = self.material(Some(walls.faces[mirror as usize].surface));
                    let at = Some(self.world(leg[1]));
                    ledger.enter_at(Cause::Reflection, walls.surface_of(mirror).mirrored, material, at);
                }
            }
            self.aim(&mut ledger, departure);
            ledger.balance(Cause::SmallMirror, arrival.energy);
            self.add(PathKind::Reflected, &points, length, ledger, &[Part::Reflection(index), Part::Wet, Part::Early]);
        }
    }

    fn tail(&mut self, late: Late) -> Option<Tail> {
        let (physical, mut designed) = (&self.physical.heard.reverberation, Reverberation::default());
        let energy = Some(whole(&physical.envelope)).filter(|energy| *energy != Energy::ZERO)?;
        let mut ledger = Ledger::new();
        ledger.enter(Cause::Rooms, energy);
        let (whole_level, losses) = self.close(ledger, &[Part::Wet, Part::Late]);
        reverberate(physical, late, &mut designed);
        let Reverberation { onset: Seconds(onset), envelope, direction, .. } = designed;
        let used = envelope.iter().rposition(|bin| *bin != Energy::ZERO).map_or(0, |last| last + 1);
        let span = |bin: usize| Span {
            start: onset + bin_start(bin).0,
            end: onset + bin_start(bin + 1).0,
            level: level(envelope[bin]),
        };
        Some(Tail {
            level: whole_level,
            losses,
            onset,
            decay: decay_of(&envelope).1,
            direction: direction.into(),
            echogram: (0..used).map(span).collect(),
        })
    }

    fn silence(&self, listener: Place, tail: Option<&Tail>) -> Option<Silence> {
        if loudest(self.total) >= FAINT {
            return None;
        }
        let accounts = self.paths.iter().map(|path| &path.losses).chain(tail.map(|tail| &tail.losses));
        // The part that physics leaves loudest, and the cause that takes most from it, however many times it is met.
        let least = |loss: &Loss| loss.loss.bands.into_iter().fold(-SILENT_DB, f32::min);
        let physics =
            |losses: &&Vec<Loss>| losses.iter().filter(|loss| !loss.cause.is_design()).map(least).sum::<f32>();
        let best = accounts.min_by(|a, b| physics(a).total_cmp(&physics(b)));
        let losses = best.map_or(&[][..], Vec::as_slice);
        let all_of = |cause: &Cause| losses.iter().filter(|loss| loss.cause == *cause).map(least).sum::<f32>();
        Some(match losses.iter().map(|loss| loss.cause).max_by(|a, b| all_of(a).total_cmp(&all_of(b))) {
            Some(Cause::Cutoff) => Silence::CutOff,
            Some(Cause::Curve) => Silence::BeyondCurve,
            Some(cause) if cause.is_design() => Silence::Faint(cause),
            _ if self.physical.place.cell.is_none() => Silence::SourceInSolid,
            _ if listener.cell.is_none() => Silence::ListenerInSolid,
            Some(cause) => Silence::Faint(cause),
            None => Silence::Sealed,
        })
    }
}
