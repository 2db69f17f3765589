//! The designer's controls, and why a source sounds as it does.

use super::{Client, Pending};
use crate::design::{CellDesign, PortalDesign, Scope, SoundDesign};
use crate::explanation::Explanation;
use crate::protocol;
use crate::protocol::design::{Answer, Change, Question};

impl Client {
    /// Sets how a source, a group or all sound, in place of what was last set for the same. What it leaves unset is
    /// as the scene file has it.
    pub fn design_sound(&mut self, scope: Scope, design: SoundDesign) {
        self.change(protocol::Change::Design(Change::Sound { scope, design: design.into() }));
    }

    /// Moves a source to a group, or to none.
    pub fn set_group(&mut self, source: u32, group: Option<&str>) {
        self.change(protocol::Change::Design(Change::Group { source, group: group.map(String::from) }));
    }

    /// Designs the room that holds a point, until another level is loaded. None gives back the scene file's design.
    pub fn design_cell(&mut self, position: [f64; 3], design: Option<CellDesign>) {
        self.change(protocol::Change::Design(Change::Cell { position, design: design.map(Box::new) }));
    }

    /// Likewise for the doorway, window or door that is nearest to a point, and within 2 m.
    pub fn design_portal(&mut self, position: [f64; 3], design: Option<PortalDesign>) {
        self.change(protocol::Change::Design(Change::Portal { position, design: design.map(Box::new) }));
    }

    /// Asks why a source sounds as it does to a listener, or why it isn't heard.
    pub fn explain(&mut self, source: u32, listener: u8) -> Pending<Explanation> {
        self.explanation(Question::Explain { source, listener })
    }

    /// Asks how a source of a group, or of none, would sound between any two places. That is a simulation of its own,
    /// beside the updates, so the answer takes about as long as 30 of those.
    pub fn explain_places(
        &mut self,
        source: [f64; 3],
        listener: [f64; 3],
        group: Option<&str>,
    ) -> Pending<Explanation> {
        self.explanation(Question::ExplainPlaces { source, listener, group: group.map(String::from) })
    }

    fn explanation(&mut self, question: Question) -> Pending<Explanation> {
        self.ask(protocol::Question::Design(question), |answer| match answer {
            protocol::Answer::Design(Answer::Explanation(explanation)) => Some(*explanation),
            _ => None,
        })
    }
}
