//! Reversible rewritings of a block that make it easier to predict. They keep its length.
//!
//! A transform is a file here and a variant of [`Transform`]. The compiler then points to each
//! `match` that lacks it, including the one in `frame/layout.rs` that writes a block's header.

mod x86;

/// A way to rewrite a block before the model sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transform {
    /// Makes the relative targets of x86 calls and jumps absolute.
    X86Calls,
}

impl Transform {
    /// In the order in which the encoder tries them.
    const ALL: [Self; 1] = [Self::X86Calls];

    /// The first transform that is likely to help. The choice is not part of the format.
    pub fn choose(content: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|transform| match transform {
            Self::X86Calls => x86::helps(content),
        })
    }

    /// Rewrites a block that is `offset` bytes into its frame.
    pub fn apply(self, content: &mut [u8], offset: u64) {
        match self {
            Self::X86Calls => x86::apply(content, offset),
        }
    }

    /// Undoes [`apply`](Self::apply). It must accept any bytes, since they may be damaged.
    pub fn undo(self, content: &mut [u8], offset: u64) {
        match self {
            Self::X86Calls => x86::undo(content, offset),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::samples::mixed;

    #[test]
    fn every_transform_changes_some_data_and_is_undone() {
        let original = mixed(5, 300_000);
        for transform in Transform::ALL {
            let mut content = original.clone();
            transform.apply(&mut content, 1 << 18);
            assert!(content != original, "{transform:?}");
            transform.undo(&mut content, 1 << 18);
            assert!(content == original, "{transform:?}");
        }
    }
}
