//! The yardstick: exact binary context tree weighting, as a textbook gives it.
//!
//! `plain_ctw DEPTH FILE` learns the file's bits, most significant first, from a context of zeros.
//! It prints their code length in bits, and the bytes that the tree takes.
//!
//! Every context that occurs has a node, and every bit updates all the nodes on its path. A node
//! keeps β = Pe / (Pw₀ Pw₁), so that a step needs no logarithm:
//!
//! ```text
//! Pw(x) = (β Pe(x) + Pw_child(x)) / (β + 1),  and then  β ← β Pe(x) / Pw_child(x)
//! ```

use std::error::Error;

const MAX_DEPTH: usize = 64;
/// 2²⁵⁶. Multiplying or dividing by it is exact.
const RADIX: f64 = f64::from_bits((1023 + 256) << 52);

/// The number `fraction` × `RADIX` ^ `exponent`. β and block probabilities outgrow an `f64`.
#[derive(Clone, Copy)]
struct Wide {
    /// Between 1 / `RADIX` and `RADIX`.
    fraction: f64,
    exponent: i64,
}

impl Wide {
    const ONE: Self = Self { fraction: 1.0, exponent: 0 };

    fn multiply(&mut self, factor: f64) {
        self.fraction *= factor;
        if self.fraction > RADIX {
            *self = Self { fraction: self.fraction / RADIX, exponent: self.exponent + 1 };
        } else if self.fraction < 1.0 / RADIX {
            *self = Self { fraction: self.fraction * RADIX, exponent: self.exponent - 1 };
        }
    }

    /// β / (β + 1). Two steps from exponent 0, it is within 2⁻²⁵⁶ of 0 or 1.
    fn share(self) -> f64 {
        let beta = match self.exponent {
            0 => self.fraction,
            1 => self.fraction * RADIX,
            -1 => self.fraction / RADIX,
            2.. => return 1.0,
            _ => return 0.0,
        };
        beta / (beta + 1.0)
    }

    fn log2(self) -> f64 {
        self.fraction.log2() + self.exponent as f64 * RADIX.log2()
    }
}

#[derive(Clone, Copy)]
struct Node {
    beta: Wide,
    counts: [u32; 2],
    /// Indices into the tree. The root is no node's child, so 0 means none.
    children: [u32; 2],
}

impl Node {
    const UNSEEN: Self = Self { beta: Wide::ONE, counts: [0; 2], children: [0; 2] };

    /// Counts the bit, and returns the probability that the KT estimator gave it.
    fn count(&mut self, bit: usize) -> f64 {
        let total = self.counts[0] + self.counts[1];
        let pe = (f64::from(self.counts[bit]) + 0.5) / (f64::from(total) + 1.0);
        self.counts[bit] += 1;
        pe
    }
}

struct Tree {
    nodes: Vec<Node>,
    /// The inner nodes of the present context, from the root down.
    path: Vec<usize>,
    /// The latest bits, with the newest lowest.
    context: u64,
}

impl Tree {
    /// Learns the bit, and returns the probability that it had.
    fn update(&mut self, bit: usize) -> f64 {
        let (mut at, mut context) = (0, self.context);
        for step in &mut self.path {
            *step = at;
            let branch = (context & 1) as usize;
            context >>= 1;
            at = self.nodes[at].children[branch] as usize;
            if at == 0 {
                at = self.nodes.len();
                self.nodes[*step].children[branch] = at.try_into().expect("under 2³² nodes");
                self.nodes.push(Node::UNSEEN);
            }
        }
        self.context = self.context << 1 | bit as u64;

        let leaf = self.nodes[at].count(bit);
        self.path.iter().rev().fold(leaf, |below, &at| {
            let node = &mut self.nodes[at];
            let (pe, share) = (node.count(bit), node.beta.share());
            node.beta.multiply(pe / below);
            share * pe + (1.0 - share) * below
        })
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [depth, file] = arguments.as_slice() else {
        return Err("usage: plain_ctw DEPTH FILE".into());
    };
    let depth: usize = depth.parse()?;
    if depth > MAX_DEPTH {
        return Err(format!("the depth is at most {MAX_DEPTH}").into());
    }

    let mut tree = Tree { nodes: vec![Node::UNSEEN], path: vec![0; depth], context: 0 };
    let mut probability = Wide::ONE;
    for byte in std::fs::read(file)? {
        for place in (0..8).rev() {
            probability.multiply(tree.update(usize::from(byte >> place & 1)));
        }
    }
    println!("{:.6} {}", -probability.log2(), size_of_val(tree.nodes.as_slice()));
    Ok(())
}
