//! A density model of images with a CTS for each pixel (Bellemare et al., 2016).

use super::density::atomically;
use super::novelty::Novelty;
use super::probe::Probe;
use crate::estimators::arena::{Undo, try_filled};
use crate::estimators::odds::Odds;
use crate::estimators::tree::{Context, Dense, Rule, Settings, Sparse, Switching, Tally, Tree};
use crate::estimators::wire::{MAX_COUNT, Reader, Writer, damaged};
use crate::{Error, Poll, Result};

const MAX_PIXELS: usize = 1 << 20;
const DENSE_LEVELS: usize = 8;
const NEIGHBOURS: u32 = 4;
/// More than the bytes that one new context takes.
const CONTEXT_BYTES: usize = 256;

/// A density over frames, which are passed end to end, each row by row.
pub trait FrameDensity: Send + Sync {
    /// Learns frames in order, and returns each one's pseudo-count. A failure changes nothing.
    fn update(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>>;
    /// The pseudo-count that each frame would get if it came next.
    fn pseudo_count(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>>;
    /// log₂ of each frame's probability.
    fn log2_prob(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>>;
    /// How many frames were learned.
    fn count(&self) -> u64;
    /// The bytes that the trees take.
    fn nbytes(&self) -> usize;
    /// An independent copy.
    fn try_clone(&self) -> Result<Box<dyn FrameDensity>>;
    /// Writes what [`load_frame_density`] reads.
    fn save(&self, out: &mut Writer, poll: Poll<'_>) -> Result<()>;
    /// Fills a new model from the saved data that follows its settings.
    fn restore(&mut self, input: &mut Reader<'_>, poll: Poll<'_>) -> Result<()>;
}

/// A model of frames whose pixels are below `levels`.
///
/// Near `max_bytes`, a new context is treated as the known one that shares most of it. With more
/// than eight levels counts take memory too, so contexts stop at half the cap, and an update
/// fails if counts fill the rest.
pub fn frame_density(
    height: usize,
    width: usize,
    levels: usize,
    max_bytes: usize,
) -> Result<Box<dyn FrameDensity>> {
    if !(1..=MAX_PIXELS).contains(&height.saturating_mul(width)) || !(2..=256).contains(&levels) {
        return Err(Error::Argument(format!(
            "a frame has 1 to {MAX_PIXELS} pixels of 2 to 256 levels, \
             not {height} by {width} of {levels}"
        )));
    }
    let settings = Settings {
        alphabet: levels as u32,
        width: (levels - 1).ilog2() + 1,
        alpha: 1.0 / levels as f64,
        discount: 0.0,
        max_bytes,
    };
    let rule = Switching::new(0.5)?;
    Ok(if levels <= DENSE_LEVELS {
        Box::new(Pixels::<Dense<DENSE_LEVELS>>::new(height, width, Tree::new(settings, rule)?))
    } else {
        Box::new(Pixels::<Sparse>::new(height, width, Tree::new(settings, rule)?))
    })
}

/// Reads what [`FrameDensity::save`] wrote.
pub fn load_frame_density(input: &mut Reader<'_>, poll: Poll) -> Result<Box<dyn FrameDensity>> {
    let mut size = || input.integer(usize::MAX as u64).map(|size| size as usize);
    let mut model = frame_density(size()?, size()?, size()?, size()?).map_err(|_| damaged())?;
    model.restore(input, poll)?;
    Ok(model)
}

struct Pixels<T: Tally> {
    height: usize,
    width: usize,
    count: u64,
    tree: Tree<T, Switching>,
    probe: Probe<T>,
}

impl<T: Tally> Pixels<T> {
    fn new(height: usize, width: usize, tree: Tree<T, Switching>) -> Self {
        Self { height, width, count: 0, tree, probe: Probe::default() }
    }

    /// Runs `visit` on each frame, after checking them all.
    fn each(
        &mut self,
        pixels: &[u8],
        poll: Poll<'_>,
        mut visit: impl FnMut(&mut Self, &[u8]) -> Result<f64>,
    ) -> Result<Vec<f64>> {
        let (frames, levels) = (pixels.chunks_exact(self.height * self.width), self.levels());
        let brightest = pixels.iter().fold(0, |a, &b| b.max(a));
        if !frames.remainder().is_empty() || usize::from(brightest) >= levels {
            return Err(Error::Argument(format!("expected whole frames of pixels below {levels}")));
        }
        let mut results = try_filled(0.0, frames.len())?;
        for (result, frame) in results.iter_mut().zip(frames) {
            poll()?;
            *result = visit(self, frame)?;
        }
        Ok(results)
    }

    fn levels(&self) -> usize {
        self.tree.settings().alphabet as usize
    }

    /// Visits each pixel's root, context and value.
    #[inline(always)]
    fn scan(
        &mut self,
        frame: &[u8],
        mut visit: impl FnMut(&mut Self, usize, Context<'static>, u32) -> Result<()>,
    ) -> Result<()> {
        let (width, bits) = (self.width, self.tree.settings().width);
        let room = self.tree.settings().max_bytes / if T::DENSE { 1 } else { 2 };
        // Deciding once a frame keeps the check out of the loop.
        let full = self.tree.nbytes() + frame.len() * CONTEXT_BYTES > room;
        let mut above: &[u8] = &[];
        for (y, row) in frame.chunks_exact(width).enumerate() {
            let at = |row: &[u8], x: usize| u64::from(row.get(x).copied().unwrap_or(0));
            for (x, &value) in row.iter().enumerate() {
                let (root, left) = (y * width + x, x.wrapping_sub(1));
                let far = at(above, left) | at(above, x + 1) << bits;
                let near = at(row, left) | at(above, x) << bits;
                let (mut context, len) = (near | far << (2 * bits), NEIGHBOURS * bits);
                if full && self.probe.find(&self.tree, root, &[context], len).is_some() {
                    context = self.probe.nearest[0];
                }
                visit(self, root, Context::short(context, len), value.into())?;
            }
            above = row;
        }
        Ok(())
    }

    /// Learns one frame, and returns its pseudo-count.
    fn learn(&mut self, frame: &[u8]) -> Result<f64> {
        let levels = self.levels();
        // Where a pixel is all but certain, only the other values' probabilities keep their digits.
        let miss = |lanes: &T::Lanes, value: u32| {
            if !T::DENSE {
                return 1.0 - T::lane(lanes, value);
            }
            let other = |(at, &lane): (usize, &f64)| {
                if at < levels && at != value as usize { lane } else { 0.0 }
            };
            lanes.as_ref().iter().enumerate().map(other).sum()
        };
        let mut novelty = Novelty::default();
        self.tree.rule.set_time(self.count);
        self.scan(frame, |Self { tree, probe: Probe { trail, .. }, .. }, root, context, value| {
            let before = tree.learn(trail, root, context, value)?;
            let after = tree.forecast(trail, value);
            let (hit, still) = (T::lane(&before, value), miss(&after, value));
            let rise =
                if hit < 0.5 { T::lane(&after, value) - hit } else { miss(&before, value) - still };
            novelty.include(Novelty { gain: rise / hit, miss: still });
            Ok(())
        })?;
        self.count += 1;
        Ok(novelty.pseudo_count())
    }
}

impl<T: Tally> FrameDensity for Pixels<T> {
    fn update(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>> {
        let count = self.count;
        atomically(self, |model| model.each(pixels, poll, Self::learn))
            .inspect_err(|_| self.count = count)
    }

    fn pseudo_count(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>> {
        let count = self.count;
        self.each(pixels, poll, |model, frame| {
            model.begin();
            let result = model.learn(frame);
            model.undo();
            model.count = count;
            result
        })
    }

    fn log2_prob(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>> {
        self.each(pixels, poll, |model, frame| {
            let mut probability = Odds::ONE;
            model.scan(
                frame,
                |Self { tree, probe: Probe { trail, .. }, .. }, root, context, value| {
                    probability
                        .multiply(T::lane(&tree.predict(trail, root, context, value), value));
                    Ok(())
                },
            )?;
            Ok(probability.log2())
        })
    }

    fn count(&self) -> u64 {
        self.count
    }

    fn nbytes(&self) -> usize {
        self.tree.nbytes()
    }

    fn try_clone(&self) -> Result<Box<dyn FrameDensity>> {
        let copy = Self::new(self.height, self.width, self.tree.try_clone()?);
        Ok(Box::new(Self { count: self.count, ..copy }))
    }

    fn save(&self, out: &mut Writer, poll: Poll<'_>) -> Result<()> {
        for size in [self.height, self.width, self.levels(), self.tree.settings().max_bytes] {
            out.integer(size as u64);
        }
        out.integer(self.count);
        self.tree.save(out, poll)
    }

    fn restore(&mut self, input: &mut Reader<'_>, poll: Poll<'_>) -> Result<()> {
        self.count = input.integer(MAX_COUNT as u64)?;
        let (pixels, len) = (self.height * self.width, NEIGHBOURS * self.tree.settings().width);
        self.tree.load(input, |root| (root < pixels).then_some(len), poll)
    }
}

impl<T: Tally> Undo for Pixels<T> {
    fn begin(&mut self) {
        self.tree.begin();
    }

    fn commit(&mut self) {
        self.tree.commit();
    }

    fn undo(&mut self) {
        self.tree.undo();
    }
}
