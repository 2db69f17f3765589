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
use super::lanes::{LANES, Lanes, floats, floats_mut};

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
            time: vec![0.0; 2 * SIZES[stage]],
            spectrum: vec![Complex32::ZERO; width(stage) * LANES],
            scratch: vec![Complex32::ZERO; plans.0.get_scratch_len().max(plans.1.get_scratch_len())],
        }
    }

    /// Transforms one partition, padded with zeros. It comes in blocks, the last of which may be short.
    fn forward<'a>(&mut self, blocks: impl Iterator<Item = &'a [f32]>, out: &mut [Bins]) {
        let (nyquist, mut length) = (self.time.len() / 2, 0);
        for block in blocks {
            self.time[length..][..block.len()].copy_from_slice(block);
            length += block.len();
        }
        self.time[length..].fill(0.0);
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
                transform.get_or_insert_with(|| Transform::new(stage)).forward(scaled.chunks(BLOCK), spectrum);
            }
            spectra
        });
        Self { stages }
    }

    fn partitions(&self, stage: usize) -> usize {
        self.stages[stage].len() / width(stage)
    }
}

/// A transform of each size.
pub(super) struct Transforms([Transform; SIZES.len()]);

impl Transforms {
    pub fn new() -> Self {
        Self(std::array::from_fn(Transform::new))
    }
}

#[derive(Clone, Copy)]
enum Step {
    Forward { input: usize },
    Multiply { input: usize, output: usize, partition: usize },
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
    histories: Vec<History>,
    sum: Vec<Bins>,
    summed: bool,
    /// What to do in each block of the cycle.
    schedule: Vec<Vec<Step>>,
}

/// A signal's latest or coming blocks.
struct Ring {
    rows: Vec<Row>,
    /// Which blocks aren't silent. The others hold rubbish.
    sounding: Vec<bool>,
}

impl Ring {
    fn new(blocks: usize) -> Self {
        Self { rows: bytemuck::zeroed_vec(blocks), sounding: vec![false; blocks] }
    }
}

/// Convolves each input with a filter for each output. Silent inputs cost nothing.
pub(super) struct Convolver<F> {
    simd: Level,
    /// For each output, a filter for each input.
    filters: Vec<F>,
    stages: Vec<Stage>,
    inputs: Vec<Ring>,
    outputs: Vec<Ring>,
    block: usize,
    /// Blocks after an input until nothing is left of it, and how many of those are still to come.
    memory: usize,
    awake: usize,
}

impl<F: AsRef<[Filter]>> Convolver<F> {
    /// It starts `phase` blocks into its cycle of work.
    pub fn new(filters: Vec<F>, phase: usize) -> Self {
        let stages: Vec<Stage> = (0..SIZES.len()).filter_map(|stage| Stage::new(stage, &filters)).collect();
        let blocks = stages.last().map_or(1, |stage| stage.schedule.len());
        let inputs = filters[0].as_ref().iter().map(|_| Ring::new(2 * blocks)).collect();
        let outputs = filters.iter().map(|_| Ring::new(4 * blocks)).collect();
        let depth = |stage: &Stage| stage.histories.iter().map(|history| history.sounding.len()).max().unwrap_or(0);
        let memory = stages.iter().map(|stage| (depth(stage) + 6) * stage.schedule.len()).max().unwrap_or(0);
        Self { simd: Level::new(), filters, stages, inputs, outputs, block: phase, memory, awake: 0 }
    }

    /// Gives an input its next block. One that isn't given any before the next [`Self::advance`] is silent.
    #[inline(always)]
    pub fn feed(&mut self, input: usize, row: &Row) {
        let ring = &mut self.inputs[input];
        let at = self.block & (ring.rows.len() - 1);
        (ring.rows[at], ring.sounding[at], self.awake) = (*row, true, self.memory);
    }

    /// Does one block's work.
    pub fn advance(&mut self, transforms: &mut Transforms) {
        self.block += 1;
        if self.awake == 0 {
            return;
        }
        self.awake -= 1;
        for ring in &mut self.outputs {
            let at = self.block.wrapping_sub(2) & (ring.rows.len() - 1);
            ring.sounding[at] = false;
        }
        for stage in &mut self.stages {
            let (blocks, transform) = (stage.schedule.len(), &mut transforms.0[stage.index]);
            let Some(chunk) = (self.block / blocks).checked_sub(1) else { continue };
            let (width, phase) = (width(stage.index), self.block % blocks);
            for &step in &stage.schedule[phase] {
                match step {
                    Step::Forward { input } => {
                        let (ring, history) = (&self.inputs[input], &mut stage.histories[input]);
                        let (from, slot) = ((chunk * blocks) & (ring.rows.len() - 1), chunk % history.sounding.len());
                        let (rows, sounding) = (&ring.rows[from..][..blocks], &ring.sounding[from..][..blocks]);
                        history.sounding[slot] = sounding.contains(&true);
                        if history.sounding[slot] {
                            let rows =
                                rows.iter().zip(sounding).map(|(row, &on)| floats(if on { row } else { &SILENCE }));
                            transform.forward(rows, &mut history.spectra[slot * width..][..width]);
                        }
                    }
                    Step::Multiply { input, output, partition } => {
                        let history = &stage.histories[input];
                        let slot = (chunk + history.sounding.len() - partition) % history.sounding.len();
                        if history.sounding[slot] {
                            let x = &history.spectra[slot * width..];
                            let h = &self.filters[output].as_ref()[input].stages[stage.index][partition * width..];
                            dispatch!(self.simd, simd => multiply_add(simd, &mut stage.sum, x, h));
                            stage.summed = true;
                        }
                    }
                    Step::Inverse { output } if std::mem::take(&mut stage.summed) => {
                        let (ring, first) = (&mut self.outputs[output], chunk * blocks + offset(stage.index) / BLOCK);
                        for (i, samples) in transform.inverse(&mut stage.sum).chunks(BLOCK).enumerate() {
                            let at = (first + i) & (ring.rows.len() - 1);
                            let row = floats_mut(&mut ring.rows[at]);
                            if std::mem::replace(&mut ring.sounding[at], true) {
                                row.iter_mut().zip(samples).for_each(|(sum, sample)| *sum += sample);
                            } else {
                                row.copy_from_slice(samples);
                            }
                        }
                    }
                    Step::Inverse { .. } => {}
                }
            }
        }
        for ring in &mut self.inputs {
            let at = self.block & (ring.rows.len() - 1);
            ring.sounding[at] = false;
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
    fn new<F: AsRef<[Filter]>>(index: usize, filters: &[F]) -> Option<Self> {
        let history = |input: usize| {
            let depth = filters.iter().map(|row| row.as_ref()[input].partitions(index)).max().unwrap_or(0);
            History { spectra: bytemuck::zeroed_vec(depth * width(index)), sounding: vec![false; depth] }
        };
        let histories: Vec<_> = (0..filters[0].as_ref().len()).map(history).collect();
        if histories.iter().all(|history| history.sounding.is_empty()) {
            return None;
        }
        let mut steps = Vec::new();
        for (output, row) in filters.iter().enumerate() {
            for (input, filter) in row.as_ref().iter().enumerate() {
                if output == 0 && !histories[input].sounding.is_empty() {
                    steps.push(Step::Forward { input });
                }
                steps.extend((0..filter.partitions(index)).map(|partition| Step::Multiply {
                    input,
                    output,
                    partition,
                }));
            }
            steps.push(Step::Inverse { output });
        }
        let cost = |step: &Step| if matches!(step, Step::Multiply { .. }) { 1 } else { TRANSFORM_COST };
        let (total, mut spent) = (steps.iter().map(cost).sum::<usize>(), 0);
        let mut schedule = vec![Vec::new(); SIZES[index] / BLOCK];
        for step in steps {
            schedule[(spent + cost(&step) / 2) * (SIZES[index] / BLOCK) / total].push(step);
            spent += cost(&step);
        }
        Some(Self { index, histories, sum: bytemuck::zeroed_vec(width(index)), summed: false, schedule })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_equals_direct_convolution_through_every_stage_and_across_silences() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = |frames: usize| (0..frames).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
        let responses = [[70_000, 1_537, 1], [300, 33_000, 7_681]].map(|lengths| lengths.map(&mut noise));
        let filters = responses.iter().map(|row| row.each_ref().map(|response| Filter::new(response)));
        let (mut convolver, mut transforms) = (Convolver::new(filters.collect(), 37), Transforms::new());

        // Sparse input keeps the direct sum quick, and leaves whole chunks silent. In the gap it falls asleep.
        let frames = 1500 * BLOCK;
        let (mut inputs, mut expected) = (vec![vec![0.0; frames]; 3], vec![vec![0.0; frames]; 2]);
        for input in 0..3 {
            let times: [usize; 80] = std::array::from_fn(|_| random.usize(..frames));
            for at in times.into_iter().chain([0, 255, 256, 16_383, 16_384]) {
                if (50_000..260_000).contains(&at) {
                    continue;
                }
                let sample = random.f32() - 0.5;
                inputs[input][at] += sample;
                for (row, expected) in responses.iter().zip(&mut expected) {
                    expected[at..].iter_mut().zip(&row[input]).for_each(|(sum, h)| *sum += sample * h);
                }
            }
        }
        for start in (0..frames).step_by(BLOCK) {
            for (input, samples) in inputs.iter().enumerate() {
                let mut row = SILENCE;
                floats_mut(&mut row).copy_from_slice(&samples[start..][..BLOCK]);
                if row != SILENCE {
                    convolver.feed(input, &row);
                }
            }
            convolver.advance(&mut transforms);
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
