//! The pixels' trees, and one image's pass over them.

use std::hint::black_box;

use super::counts::PixelCounts;
use super::density::ImageDensity;
use crate::distributions::Recoding;
use crate::support::memory::try_filled;
use crate::support::model::ModelState;
use crate::support::odds::Odds;
use crate::support::saving::{StateReader, StateWriter};
use crate::support::undo::{Undo, atomically, try_out};
use crate::tree::{ContextBits, Dirichlet, Lookup, Rule, Switching, Tree, TreePath, TreeSettings};
use crate::{Error, Poll, Result};

const NEIGHBOURS: u32 = 4;
/// More than the bytes that one new context takes.
const CONTEXT_BYTES: usize = 192;
/// More than the bytes that one step reserves and may not use.
const SLACK_BYTES: usize = 1024;
const MAX_IMAGES: u64 = u32::MAX as u64;
const NO_PATCH: u64 = u64::MAX;
/// The pixels whose nodes are fetched together. Each pixel's work waits on the cache at every
/// node, whereas a loop that only loads lets those waits overlap.
const GROUP: usize = 32;
/// A tree of fewer nodes stays in the cache.
const CACHED_NODES: usize = 1 << 15;

/// A CTS for each pixel. A patch is a pixel's value in the low byte, and its context above.
pub struct PixelTrees<T: PixelCounts> {
    width: usize,
    count: u64,
    tree: Tree<T, Switching>,
    lookup: Lookup<T>,
    /// The image that the patches are of, if there is one.
    last_image: Vec<u8>,
    patches: Vec<u64>,
    /// Each pixel's path and prediction for its latest patch. Most patches stay the same from image
    /// to image, and then the prediction that ended one image starts the next.
    paths: Vec<TreePath<T>>,
    predictions: Vec<T::PerSymbol>,
    changed: Vec<usize>,
    /// The count at each open transaction.
    savepoints: Vec<u64>,
}

/// A neighbour as a context symbol: a bit that says if it differs from the `nearer` one, and if
/// so its value. That names the same contexts, but in a flat area takes one branch of the tree
/// for each neighbour, not one for each of its bits.
#[inline(always)]
fn symbol(value: u64, nearer: u64) -> u64 {
    u64::from(value != nearer) * (2 * value + 1)
}

/// Each pixel's patch, for symbols of `bits` bits. It passes over a row if both that and the one
/// above it are as they were in the `last` image.
#[inline(always)]
fn for_each_patch(
    image: &[u8],
    last: &[u8],
    width: usize,
    bits: u32,
    mut visit: impl FnMut(usize, u64),
) {
    let (mut upper_row, mut was_same): (&[u8], _) = (&[], true);
    for (y, row) in image.chunks_exact(width).enumerate() {
        let (above, is_same) = (
            std::mem::replace(&mut upper_row, row),
            last.get(y * width..(y + 1) * width) == Some(row),
        );
        if std::mem::replace(&mut was_same, is_same) && is_same {
            continue;
        }
        let upper = |x: usize| u64::from(above.get(x).copied().unwrap_or(0));
        let (mut left, mut up_left, mut up) = (0, 0, upper(0));
        for (x, &value) in row.iter().enumerate() {
            let up_right = upper(x + 1);
            let far = symbol(up_left, up) | symbol(up_right, up) << bits;
            let context = symbol(left, 0) | symbol(up, left) << bits | far << (2 * bits);
            visit(y * width + x, context << 8 | u64::from(value));
            (left, up_left, up) = (value.into(), up, up_right);
        }
    }
}

impl<T: PixelCounts> PixelTrees<T> {
    pub fn boxed(
        height: usize,
        width: usize,
        settings: TreeSettings,
    ) -> Result<Box<dyn ImageDensity>> {
        let estimator = Dirichlet::new(1.0 / f64::from(settings.alphabet), settings.alphabet)?;
        let tree = Tree::new(settings, Switching::new(0.5)?, estimator)?;
        Ok(Box::new(Self::over(tree, height * width, width)?))
    }

    fn over(tree: Tree<T, Switching>, pixels: usize, width: usize) -> Result<Self> {
        Ok(Self {
            width,
            count: 0,
            tree,
            lookup: Lookup::default(),
            last_image: Vec::new(),
            patches: try_filled(NO_PATCH, pixels)?,
            paths: try_filled(TreePath::default(), pixels)?,
            predictions: try_filled(T::PerSymbol::default(), pixels)?,
            changed: try_filled(0, pixels)?,
            savepoints: Vec::new(),
        })
    }

    /// Runs `visit` on each image, after checking them all.
    fn each(
        &mut self,
        pixels: &[u8],
        poll: Poll<'_>,
        mut visit: impl FnMut(&mut Self, &[u8]) -> Result<f64>,
    ) -> Result<Vec<f64>> {
        let images = pixels.chunks_exact(self.patches.len());
        let levels = self.tree.settings().alphabet;
        let brightest = pixels.iter().fold(0, |a, &b| b.max(a));
        if !images.remainder().is_empty() || u32::from(brightest) >= levels {
            return Err(Error::Argument(format!("expected whole frames of pixels below {levels}")));
        }
        let mut results = try_filled(0.0, images.len())?;
        for (result, image) in results.iter_mut().zip(images) {
            poll()?;
            *result = visit(self, image)?;
        }
        Ok(results)
    }

    fn forget_patches(&mut self) {
        self.patches.fill(NO_PATCH);
        self.last_image.clear();
    }

    /// Whether an image of new contexts might not fit.
    fn is_full(&self) -> bool {
        let room = self.tree.settings().max_bytes / if T::HAS_ENTRIES { 2 } else { 1 };
        self.tree.nbytes() + self.patches.len() * CONTEXT_BYTES + SLACK_BYTES > room
    }

    /// A patch's context or, in a `full` tree, the nearest that the pixel knows.
    #[inline(always)]
    fn context(&mut self, pixel: usize, patch: u64, full: bool) -> ContextBits<'static> {
        let (context, len) = (patch >> 8, NEIGHBOURS * self.tree.settings().width);
        let replaced = full && self.lookup.find(&self.tree, pixel, &[context], len).is_some();
        ContextBits::short(if replaced { self.lookup.nearest[0] } else { context }, len)
    }

    /// Finds the path and the prediction of each pixel whose patch has changed.
    fn prepare(&mut self, image: &[u8]) -> Result<()> {
        let (full, mut changes) = (self.is_full(), 0);
        for_each_patch(
            image,
            &self.last_image,
            self.width,
            self.tree.settings().width,
            |pixel, patch| {
                self.changed[changes] = pixel;
                changes += usize::from(std::mem::replace(&mut self.patches[pixel], patch) != patch);
            },
        );
        image.clone_into(&mut self.last_image);
        for at in 0..changes {
            if at % GROUP == 0 {
                self.fetch_new_paths(&self.changed[at..changes.min(at + GROUP)]);
            }
            let pixel = self.changed[at];
            let patch = self.patches[pixel];
            let context = self.context(pixel, patch, full);
            let path = &mut self.paths[pixel];
            self.tree.locate(path, pixel, context);
            self.tree.complete(path, pixel, context)?;
            self.predictions[pixel] = self.tree.predict_path(path, patch as u32 & 0xff);
        }
        Ok(())
    }

    /// Brings into the cache the nodes that these pixels' patches lead to, descending side by side.
    fn fetch_new_paths(&self, pixels: &[usize]) {
        let (nodes, len) = (self.tree.nodes(), NEIGHBOURS * self.tree.settings().width);
        let (mut descents, mut active) = ([(0, 0); GROUP], 0);
        for &pixel in pixels {
            if let Some(root) = self.tree.root(pixel) {
                descents[active] = (root.node, self.patches[pixel] >> 8);
                active += 1;
            }
        }
        while active > 0 {
            for at in 0..std::mem::take(&mut active) {
                let (node, context) = (&nodes[descents[at].0 as usize], descents[at].1);
                descents[active] = (node.children[(context >> node.depth) as usize & 1], context);
                active += usize::from(u32::from(node.depth) < len);
            }
        }
        black_box(descents);
    }

    /// Learns one image, and returns its pseudo-count. Only inline counts may do without a
    /// transaction, since for them nothing can fail once the image is prepared.
    fn learn(&mut self, image: &[u8]) -> Result<f64> {
        if self.count >= MAX_IMAGES {
            return Err(Error::Argument(format!("a model learns at most {MAX_IMAGES} frames")));
        }
        if self.savepoints.is_empty() {
            atomically(self, |model| model.prepare(image))?;
        } else {
            self.prepare(image)?;
        }
        let Self { tree, paths, predictions, patches, savepoints, .. } = self;
        let len = NEIGHBOURS * tree.settings().width;
        tree.rule.set_time(self.count);
        let mut recoding = Recoding::default();
        // Inline counts that need no undoing need no room, so all pixels can go in one pass.
        let is_cached = tree.nodes().len() < CACHED_NODES;
        let group = if savepoints.is_empty() && is_cached { paths.len() } else { GROUP };
        for (first, paths) in (0..).step_by(group).zip(paths.chunks_mut(group)) {
            if !is_cached {
                for &index in paths.iter().flat_map(TreePath::nodes) {
                    black_box(tree.nodes()[index as usize].levels);
                }
            }
            if !savepoints.is_empty() {
                tree.reserve_paths(paths, len)?;
            }
            let (patches, predictions) = (&patches[first..], &mut predictions[first..]);
            tree.update_and_predict(
                paths,
                |at| patches[at] as u32 & 0xff,
                |at, pw| {
                    let ([hit, miss], after) = (T::chances(&predictions[at]), T::chances(&pw));
                    let rise = if hit < 0.5 { after[0] - hit } else { miss - after[1] };
                    recoding.include(Recoding { gain: rise / hit, miss: after[1] });
                    predictions[at] = pw;
                },
            );
        }
        self.count += 1;
        Ok(recoding.pseudo_count())
    }
}

impl<T: PixelCounts> ImageDensity for PixelTrees<T> {
    fn update(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>> {
        if !T::HAS_ENTRIES && pixels.len() == self.patches.len() {
            return self.each(pixels, poll, Self::learn);
        }
        atomically(self, |model| model.each(pixels, poll, Self::learn))
    }

    fn pseudo_count(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>> {
        self.each(pixels, poll, |model, image| try_out(model, |model| model.learn(image)))
    }

    fn log2_prob(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>> {
        let full = self.is_full();
        self.each(pixels, poll, |model, image| {
            let mut probability = Odds::ONE;
            for_each_patch(image, &[], model.width, model.tree.settings().width, |pixel, patch| {
                let (context, value) = (model.context(pixel, patch, full), patch as u32 & 0xff);
                let pw = model.tree.predict(&mut model.lookup.path, pixel, context, value);
                probability.multiply(T::chances(&pw)[0]);
            });
            Ok(probability.log2())
        })
    }

    fn clone_boxed(&self) -> Result<Box<dyn ImageDensity>> {
        let copy = Self::over(self.tree.try_clone()?, self.patches.len(), self.width)?;
        Ok(Box::new(Self { count: self.count, ..copy }))
    }

    fn restore(&mut self, input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<()> {
        self.count = input.integer(MAX_IMAGES)?;
        let (pixels, len) = (self.patches.len(), NEIGHBOURS * self.tree.settings().width);
        self.tree.load(input, |root| (root < pixels).then_some(len), poll)
    }
}

impl<T: PixelCounts> ModelState for PixelTrees<T> {
    fn count(&self) -> u64 {
        self.count
    }

    fn nbytes(&self) -> usize {
        self.tree.nbytes()
    }

    fn max_bytes(&self) -> usize {
        self.tree.settings().max_bytes
    }

    fn apply_cap(&mut self, max_bytes: usize) {
        self.tree.set_max_bytes(max_bytes);
        // A patch that stood for a nearby context may now get its own.
        self.forget_patches();
    }

    fn write(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        let TreeSettings { alphabet, max_bytes, .. } = *self.tree.settings();
        for size in [self.patches.len() / self.width, self.width, alphabet as usize, max_bytes] {
            out.integer(size as u64);
        }
        out.integer(self.count);
        self.tree.save(out, poll)
    }
}

impl<T: PixelCounts> Undo for PixelTrees<T> {
    fn begin(&mut self) {
        self.savepoints.push(self.count);
        self.tree.begin();
    }

    fn commit(&mut self) {
        self.savepoints.pop();
        self.tree.commit();
    }

    fn undo(&mut self) {
        self.count = self.savepoints.pop().unwrap_or(self.count);
        self.forget_patches();
        self.tree.undo();
    }
}
