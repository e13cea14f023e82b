//! A lattice as bytes. Its floats are saved too, so that a loaded one goes on bit for bit.

use super::lattice::{Estimate, Lattice, LatticeNode, ROOT_KEY, child_key, ones};
use super::prior::ALPHAS;
use crate::Result;
use crate::support::polling::Pacer;
use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::tree::{Counts, Sparse};

const LOG2_RANGE: std::ops::RangeInclusive<f64> = -1e30..=1e3;

impl Lattice {
    pub fn save(&self, out: &mut StateWriter, pacer: &mut Pacer<'_>) -> Result<()> {
        out.integer(self.nodes.len() as u64);
        let mut counts = Vec::new();
        for (at, node) in (0..).zip(self.nodes.iter()) {
            pacer.add(256)?;
            if at > 0 {
                self.keys.key(at).iter().for_each(|&word| out.integer(word));
            }
            out.float(node.log2_pw);
            let free = ones(self.all_inputs() ^ usize::from(node.fixed));
            free.for_each(|input| out.float(self.links_of(at)[input]));
            for estimate in self.estimates_of(at) {
                estimate.log2_pe.iter().for_each(|&log2| out.float(log2));
                out.count(estimate.counts.total());
                out.integer(estimate.counts.entries() as u64);
                estimate.counts.for_each(&self.entries, &mut |at, count| counts.push((at, count)));
                for (symbol, count) in counts.drain(..) {
                    out.integer(symbol);
                    out.count(count);
                }
            }
        }
        Ok(())
    }

    /// Fills an empty lattice, whose inputs have these largest codes.
    pub fn load(
        &mut self,
        input: &mut StateReader<'_>,
        largest: &[u64],
        pacer: &mut Pacer<'_>,
    ) -> Result<()> {
        for at in 0..input.length()? {
            pacer.add(256)?;
            self.nodes.reserve(1, 0)?;
            self.links.reserve(self.inputs, 0)?;
            self.estimates.reserve(self.spellings.len(), 0)?;
            let (key, fixed) = if at == 0 { (ROOT_KEY, 0) } else { self.load_key(input, largest)? };
            if self.keys.insert(&key)? as usize != at {
                return Err(damaged());
            }
            self.nodes.push(LatticeNode {
                log2_pw: input.float(LOG2_RANGE)?,
                fixed,
                is_stale: false,
            });
            for place in 0..self.inputs {
                let link = match fixed >> place & 1 {
                    0 => input.float(LOG2_RANGE)?,
                    _ => self.parent(key, place).ok_or_else(damaged)?.into(),
                };
                self.links.push(link);
            }
            for spelling in 0..self.spellings.len() {
                let estimate =
                    self.load_estimate(input, self.spellings[spelling].alphabet as u64)?;
                self.estimates.push(estimate);
            }
        }
        Ok(())
    }

    fn load_key(&self, input: &mut StateReader<'_>, largest: &[u64]) -> Result<([u64; 2], u16)> {
        let head = input.integer(u64::MAX)?;
        let top = head as u8 as usize;
        let value = input.integer(*largest.get(top).ok_or_else(damaged)?)?;
        let parent = self.nodes.get((head >> 8) as usize).filter(|node| node.fixed >> top == 0);
        Ok(([head, value], parent.ok_or_else(damaged)?.fixed | 1 << top))
    }

    /// The node that is the one with this key, but for leaving the input at `place` free.
    fn parent(&self, [head, value]: [u64; 2], place: usize) -> Option<u32> {
        let (below, top) = ((head >> 8) as u32, head as u8 as usize);
        if place == top {
            return Some(below);
        }
        self.keys.find(&child_key(self.links_of(below)[place] as u32, top, value))
    }

    fn load_estimate(&mut self, input: &mut StateReader<'_>, alphabet: u64) -> Result<Estimate> {
        let mut estimate = Estimate { counts: Sparse::EMPTY, log2_pe: [0.0; ALPHAS] };
        for log2 in &mut estimate.log2_pe {
            *log2 = input.float(LOG2_RANGE)?;
        }
        let (total, len) = (input.count()?, input.length()?);
        self.entries.reserve(len, 0)?;
        for _ in 0..len {
            let symbol = input.integer(alphabet - 1)? as u32;
            estimate.counts.add(&mut self.entries, symbol, input.count()?);
        }
        estimate.counts.restore_total(total);
        if len > 0 && total > 0.0 { Ok(estimate) } else { Err(damaged()) }
    }
}
