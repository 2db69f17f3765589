//! How the service fared in a match.

use std::fmt;

use nextroom_client::Status;

/// Of the statuses while the game was connected.
#[derive(Default)]
pub struct Tally {
    count: u32,
    /// The sum and the most of voices, of the audio thread's load, and of an update's length.
    figures: [[f32; 2]; 3],
    most_cut: u32,
    last: Status,
}

impl Tally {
    pub fn add(&mut self, status: Status) {
        if status.connections > 1 {
            let values = [status.voices as f32, 100.0 * status.audio_load, status.update_ms];
            for ([sum, most], value) in self.figures.iter_mut().zip(values) {
                (*sum, *most) = (*sum + value, most.max(value));
            }
            (self.count, self.most_cut) =
                (self.count + 1, self.most_cut.max(status.voices_reduced + status.voices_dropped));
        }
        self.last = status;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.count == 0 {
            return write!(out, "the game wasn't seen to use the service; try `-- +set s_useOpenAL 1`");
        }
        let Status { underruns, refused, triangles, cells, portals, .. } = self.last;
        let [[voices, most_voices], [load, _], [update, longest]] =
            self.figures.map(|[sum, most]| [sum / self.count as f32, most]);
        write!(out, "{underruns} underruns and {refused} refused changes; ")?;
        write!(
            out,
            "{voices:.1} voices on average and {most_voices} at most, with up to {} cut back; ",
            self.most_cut
        )?;
        write!(
            out,
            "audio load {load:.1} %; updates of {update:.2} ms on average and {longest:.2} ms in the worst second; "
        )?;
        write!(out, "the last map has {triangles} triangles, {cells} cells and {portals} portals")
    }
}
