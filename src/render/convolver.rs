//! Convolution by partitions of four sizes, with no latency and the same load in every block.
//!
//! A stage with partitions of N frames gathers N frames of input, and then has N frames' worth of blocks to
//! transform, multiply and transform back. So it can take over from the stage before it 2 (N - BLOCK) frames into
//! the filter. Its work is a fixed list of steps, dealt to those blocks by cost.

use std::sync::{Arc, LazyLock};

use fearless_simd::{Level, Simd, dispatch, prelude::*};
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::num_complex::Complex32;

use super::BLOCK;
use super::lanes::{LANES, Lanes, floats};

/// The partition sizes, in frames.
const SIZES: [usize; 4] = [BLOCK, 4 * BLOCK, 16 * BLOCK, 64 * BLOCK];
/// What a transform costs, in multiplications of two spectra of its size.
const TRANSFORM_COST: usize = 6;

/// A block of one channel.
pub(super) type Row = [Lanes; BLOCK / LANES];
pub(super) const SILENCE: Row = [Lanes::ZERO; BLOCK / LANES];

/// Eight bins of a spectrum: the real parts, then the imaginary.
type Bins = [Lanes; 2];

/// Where in a filter a stage starts.
fn offset(stage: usize) -> usize {
    SIZES.get(stage).map_or(usize::MAX, |size| 2 * (size - BLOCK))
}

/// How many [`Bins`] hold a spectrum, the Nyquist bin included.
fn width(stage: usize) -> usize {
    SIZES[stage] / LANES + 1
}

type Plans = (Arc<dyn RealToComplex<f32>>, Arc<dyn ComplexToReal<f32>>);
static PLANS: LazyLock<[Plans; SIZES.len()]> = LazyLock::new(|| {
    let mut planner = RealFftPlanner::new();
    SIZES.map(|size| (planner.plan_fft_forward(2 * size), planner.plan_fft_inverse(2 * size)))
});

/// The transforms of one size, and their working memory.
struct Transform {
    plans: &'static Plans,
    simd: Level,
    time: Vec<f32>,
    spectrum: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl Transform {
    fn new(stage: usize) -> Self {
        let plans = &PLANS[stage];
        Self {
            plans,
            simd: Level::new(),
            time: plans.0.make_input_vec(),
            spectrum: vec![Complex32::ZERO; width(stage) * LANES],
            scratch: vec![Complex32::ZERO; plans.0.get_scratch_len().max(plans.1.get_scratch_len())],
        }
    }

    /// Transforms at most one partition of samples, padded with zeros.
    fn forward(&mut self, samples: &[f32], out: &mut [Bins]) {
        let nyquist = self.time.len() / 2;
        self.time[..samples.len()].copy_from_slice(samples);
        self.time[samples.len()..].fill(0.0);
        // It fails only on wrong lengths, and these come from the plan.
        let _ = self.plans.0.process_with_scratch(&mut self.time, &mut self.spectrum[..=nyquist], &mut self.scratch);
        dispatch!(self.simd, _ => separate(&self.spectrum, out));
    }

    /// Transforms back, and leaves `sum` zero.
    fn inverse(&mut self, sum: &mut [Bins]) -> &[f32] {
        let nyquist = self.time.len() / 2;
        dispatch!(self.simd, _ => pair(sum, &mut self.spectrum));
        (self.spectrum[0].im, self.spectrum[nyquist].im) = (0.0, 0.0);
        let _ = self.plans.1.process_with_scratch(&mut self.spectrum[..=nyquist], &mut self.time, &mut self.scratch);
        self.spectrum[nyquist..].fill(Complex32::ZERO);
        &self.time
    }
}

#[inline(always)]
fn separate(spectrum: &[Complex32], out: &mut [Bins]) {
    for (bins, values) in out.iter_mut().zip(spectrum.as_chunks::<LANES>().0) {
        *bins = [Lanes(values.map(|value| value.re)), Lanes(values.map(|value| value.im))];
    }
}

#[inline(always)]
fn pair(sum: &mut [Bins], spectrum: &mut [Complex32]) {
    for (bins, values) in sum.iter_mut().zip(spectrum.as_chunks_mut::<LANES>().0) {
        let [re, im] = std::mem::take(bins);
        *values = std::array::from_fn(|lane| Complex32::new(re.0[lane], im.0[lane]));
    }
}

#[inline(always)]
fn multiply_add<S: Simd>(simd: S, sum: &mut [Bins], input: &[Bins], filter: &[Bins]) {
    for ((sum, x), h) in sum.iter_mut().zip(input).zip(filter) {
        let (xr, xi, hr, hi) = (x[0].load(simd), x[1].load(simd), h[0].load(simd), h[1].load(simd));
        sum[0] = Lanes::of(xr.mul_sub(hr, xi.mul_sub(hi, sum[0].load(simd))));
        sum[1] = Lanes::of(xr.mul_add(hi, xi.mul_add(hr, sum[1].load(simd))));
    }
}

/// An impulse response, as the spectra of its partitions.
pub(super) struct Filter {
    stages: [Vec<Bins>; SIZES.len()],
}

impl Filter {
    pub fn new(response: &[f32]) -> Self {
        let stages = std::array::from_fn(|stage| {
            let part = &response[offset(stage).min(response.len())..offset(stage + 1).min(response.len())];
            let mut spectra: Vec<Bins> = bytemuck::zeroed_vec(part.len().div_ceil(SIZES[stage]) * width(stage));
            let mut transform = None;
            for (samples, spectrum) in part.chunks(SIZES[stage]).zip(spectra.chunks_mut(width(stage))) {
                let scaled: Vec<f32> = samples.iter().map(|sample| sample / (2 * SIZES[stage]) as f32).collect();
                transform.get_or_insert_with(|| Transform::new(stage)).forward(&scaled, spectrum);
            }
            spectra
        });
        Self { stages }
    }

    fn partitions(&self, stage: usize) -> usize {
        self.stages[stage].len() / width(stage)
    }
}

/// A block of inputs that feed the same outputs: for each output, a filter for each input.
pub(super) type Matrix<F> = Vec<F>;

#[derive(Clone, Copy)]
enum Step {
    Forward { input: usize },
    Multiply { input: usize, output: usize, filter: usize, partition: usize },
    Inverse { output: usize },
}

/// The spectra of an input's latest chunks.
struct History {
    spectra: Vec<Bins>,
    /// Which of them aren't silent.
    sounding: Vec<bool>,
}

struct Stage {
    index: usize,
    transform: Transform,
    histories: Vec<History>,
    sum: Vec<Bins>,
    summed: bool,
    /// What to do in each block of the cycle.
    schedule: Vec<Vec<Step>>,
}

/// A signal's latest or coming blocks.
struct Ring {
    rows: Vec<Row>,
    /// Which blocks aren't silent. The others are zero.
    sounding: Vec<bool>,
}

impl Ring {
    fn new(blocks: usize) -> Self {
        Self { rows: bytemuck::zeroed_vec(blocks), sounding: vec![false; blocks] }
    }
}

/// Convolves many inputs into many outputs. Silent inputs cost nothing.
pub(super) struct Convolver<F> {
    simd: Level,
    /// For each output, the filters of its group's inputs.
    filters: Vec<F>,
    stages: Vec<Stage>,
    inputs: Vec<Ring>,
    outputs: Vec<Ring>,
    block: usize,
}

impl<F: AsRef<[Filter]>> Convolver<F> {
    /// Inputs and outputs are numbered through the groups in order.
    pub fn new(groups: Vec<Matrix<F>>) -> Self {
        let stages: Vec<Stage> = (0..SIZES.len()).filter_map(|stage| Stage::new(stage, &groups)).collect();
        let blocks = stages.last().map_or(1, |stage| stage.schedule.len());
        let inputs = groups.iter().flat_map(|group| group[0].as_ref()).map(|_| Ring::new(2 * blocks)).collect();
        let filters: Vec<F> = groups.into_iter().flatten().collect();
        let outputs = filters.iter().map(|_| Ring::new(4 * blocks)).collect();
        Self { simd: Level::new(), filters, stages, inputs, outputs, block: 0 }
    }

    /// Gives an input its next block, or silence. Every input must be given one before each [`Self::advance`].
    #[inline(always)]
    pub fn feed(&mut self, input: usize, row: Option<&Row>) {
        let ring = &mut self.inputs[input];
        let at = self.block & (ring.rows.len() - 1);
        if row.is_some() || ring.sounding[at] {
            ring.rows[at] = *row.unwrap_or(&SILENCE);
        }
        ring.sounding[at] = row.is_some();
    }

    /// Does one block's work.
    pub fn advance(&mut self) {
        for ring in &mut self.outputs {
            let at = self.block.wrapping_sub(1) & (ring.rows.len() - 1);
            if std::mem::take(&mut ring.sounding[at]) {
                ring.rows[at] = SILENCE;
            }
        }
        self.block += 1;
        for stage in &mut self.stages {
            let blocks = stage.schedule.len();
            let Some(chunk) = (self.block / blocks).checked_sub(1) else { continue };
            let (width, phase) = (width(stage.index), self.block % blocks);
            for &step in &stage.schedule[phase] {
                match step {
                    Step::Forward { input } => {
                        let (ring, history) = (&self.inputs[input], &mut stage.histories[input]);
                        let (from, slot) = ((chunk * blocks) & (ring.rows.len() - 1), chunk % history.sounding.len());
                        history.sounding[slot] = ring.sounding[from..][..blocks].contains(&true);
                        if history.sounding[slot] {
                            let samples = floats(ring.rows[from..][..blocks].as_flattened());
                            stage.transform.forward(samples, &mut history.spectra[slot * width..][..width]);
                        }
                    }
                    Step::Multiply { input, output, filter, partition } => {
                        let history = &stage.histories[input];
                        let slot = (chunk + history.sounding.len() - partition) % history.sounding.len();
                        if history.sounding[slot] {
                            let x = &history.spectra[slot * width..];
                            let h = &self.filters[output].as_ref()[filter].stages[stage.index][partition * width..];
                            dispatch!(self.simd, simd => multiply_add(simd, &mut stage.sum, x, h));
                            stage.summed = true;
                        }
                    }
                    Step::Inverse { output } if std::mem::take(&mut stage.summed) => {
                        let (ring, first) = (&mut self.outputs[output], chunk * blocks + offset(stage.index) / BLOCK);
                        for (i, samples) in stage.transform.inverse(&mut stage.sum).chunks(BLOCK).enumerate() {
                            let at = (first + i) & (ring.rows.len() - 1);
                            ring.sounding[at] = true;
                            let row = super::lanes::floats_mut(&mut ring.rows[at]);
                            row.iter_mut().zip(samples).for_each(|(sum, sample)| *sum += sample);
                        }
                    }
                    Step::Inverse { .. } => {}
                }
            }
        }
    }

    /// What the last [`Self::advance`] made, unless that is silence.
    #[inline(always)]
    pub fn output(&self, output: usize) -> Option<&Row> {
        let ring = &self.outputs[output];
        let at = self.block.wrapping_sub(1) & (ring.rows.len() - 1);
        ring.sounding[at].then_some(&ring.rows[at])
    }
}

impl Stage {
    /// None if no filter is long enough to need it.
    fn new<F: AsRef<[Filter]>>(index: usize, groups: &[Matrix<F>]) -> Option<Self> {
        let (mut steps, mut histories, mut output) = (Vec::new(), Vec::new(), 0);
        for group in groups {
            let first = histories.len();
            for filter in 0..group[0].as_ref().len() {
                let depth = group.iter().map(|row| row.as_ref()[filter].partitions(index)).max().unwrap_or(0);
                histories.push(History {
                    spectra: bytemuck::zeroed_vec(depth * width(index)),
                    sounding: vec![false; depth],
                });
            }
            for (nth, row) in group.iter().enumerate() {
                for (filter, response) in row.as_ref().iter().enumerate() {
                    let input = first + filter;
                    if nth == 0 && !histories[input].sounding.is_empty() {
                        steps.push(Step::Forward { input });
                    }
                    let partitions = 0..response.partitions(index);
                    steps.extend(partitions.map(|partition| Step::Multiply { input, output, filter, partition }));
                }
                steps.push(Step::Inverse { output });
                output += 1;
            }
        }
        if histories.iter().all(|history| history.sounding.is_empty()) {
            return None;
        }
        let cost = |step: &Step| if matches!(step, Step::Multiply { .. }) { 1 } else { TRANSFORM_COST };
        let (total, mut spent) = (steps.iter().map(cost).sum::<usize>(), 0);
        let mut schedule = vec![Vec::new(); SIZES[index] / BLOCK];
        for step in steps {
            schedule[(spent + cost(&step) / 2) * (SIZES[index] / BLOCK) / total].push(step);
            spent += cost(&step);
        }
        let sum = bytemuck::zeroed_vec(width(index));
        Some(Self { index, transform: Transform::new(index), histories, sum, summed: false, schedule })
    }
}

#[cfg(test)]
mod tests {
    use super::super::lanes::floats_mut;
    use super::*;

    #[test]
    fn it_equals_direct_convolution_through_every_stage_and_across_silences() {
        let mut random = fastrand::Rng::with_seed(1);
        let lengths: [&[[usize; 2]]; 2] = [&[[70_000, 1_537], [300, 33_000]], &[[7_681, 1]]];
        let mut noise = |frames: usize| (0..frames).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
        let responses: Vec<Vec<_>> = lengths.iter().map(|g| g.iter().map(|r| r.map(&mut noise)).collect()).collect();
        let filters = responses.iter().map(|g| g.iter().map(|r| r.each_ref().map(|h| Filter::new(h))).collect());
        let mut convolver = Convolver::new(filters.collect());

        // Sparse input keeps the direct sum quick, and leaves whole chunks silent.
        let frames = 900 * BLOCK;
        let (mut inputs, mut expected) = (vec![vec![0.0; frames]; 4], vec![vec![0.0; frames]; 3]);
        for input in 0..4 {
            let times: [usize; 40] = std::array::from_fn(|_| random.usize(..frames));
            for at in times.into_iter().chain([0, 255, 256, 16_383, 16_384]) {
                if (50_000..140_000).contains(&at) {
                    continue;
                }
                let sample = random.f32() - 0.5;
                inputs[input][at] += sample;
                for (nth, row) in responses[input / 2].iter().enumerate() {
                    let out = &mut expected[input / 2 * 2 + nth][at..];
                    out.iter_mut().zip(&row[input % 2]).for_each(|(sum, h)| *sum += sample * h);
                }
            }
        }
        for start in (0..frames).step_by(BLOCK) {
            for (input, samples) in inputs.iter().enumerate() {
                let mut row = SILENCE;
                floats_mut(&mut row).copy_from_slice(&samples[start..][..BLOCK]);
                convolver.feed(input, (row != SILENCE).then_some(&row));
            }
            convolver.advance();
            for (output, expected) in expected.iter().enumerate() {
                for (found, expected) in
                    floats(convolver.output(output).unwrap_or(&SILENCE)).iter().zip(&expected[start..])
                {
                    assert!((found - expected).abs() < 1e-5, "output {output} near {start}: {found} for {expected}");
                }
            }
        }
    }
}
