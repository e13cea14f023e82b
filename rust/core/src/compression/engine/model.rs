//! The byte model of any profile.

use std::sync::Arc;

use super::bits::BitCoder;
use super::fields::{FieldModel, FrozenModel};
use super::plain::PlainModel;
use super::profiles::Profile;
use crate::Result;

/// Predicts bytes and learns from them. Both ends must make the same calls in the same order.
pub enum ByteModel {
    Plain(PlainModel),
    Fields(FieldModel),
}

/// A dictionary's model, which others read wherever they know nothing.
#[derive(Clone)]
pub enum SharedModel {
    Plain(Arc<PlainModel>),
    Fields(Arc<FrozenModel>),
}

macro_rules! either {
    ($self:ident, $model:ident => $call:expr) => {
        match $self {
            Self::Plain($model) => $call,
            Self::Fields($model) => $call,
        }
    };
}

impl ByteModel {
    /// A model of at most `1 << memory_log` bytes, over a `shared` one of the same profile.
    pub fn new(
        profile: &'static Profile,
        memory_log: u8,
        shared: Option<SharedModel>,
    ) -> Result<Self> {
        let plain = |shared| Ok(Self::Plain(PlainModel::new(profile, memory_log, shared)));
        let fields = |shared| FieldModel::new(profile, memory_log, shared).map(Self::Fields);
        match shared {
            Some(SharedModel::Plain(shared)) => plain(Some(shared)),
            Some(SharedModel::Fields(shared)) => fields(Some(shared)),
            None if profile.fields.is_some() => fields(None),
            None => plain(None),
        }
    }

    /// The bytes that this model holds, apart from a shared one.
    pub fn nbytes(&self) -> usize {
        either!(self, model => model.nbytes())
    }

    /// Says how many bytes are to come. It must come before each step.
    pub fn reserve(&mut self, upcoming: usize) -> Result<()> {
        match self {
            Self::Plain(model) => model.reserve(upcoming),
            Self::Fields(_) => Ok(()),
        }
    }

    /// Grows the tables as if all of `upcoming` more bytes were to go through the trees.
    pub fn reserve_in_full(&mut self, upcoming: usize) -> Result<()> {
        either!(self, model => model.reserve_in_full(upcoming))
    }

    /// Codes `count` bytes, at most a step's, or up to and including the first `stop`, and returns
    /// them. An encoder takes them from `given`; a decoder passes nothing.
    pub fn step<C: BitCoder>(
        &mut self,
        coder: &mut C,
        given: &[u8],
        count: usize,
        stop: Option<u8>,
    ) -> Result<&[u8]> {
        either!(self, model => model.step(coder, given, count, stop))
    }

    /// Says that the next byte is a message's first.
    pub fn begin_message(&mut self) {
        if let Self::Fields(model) = self {
            model.begin_message();
        }
    }

    /// Lets later matches find `bytes`, without the trees learning them.
    pub fn remember(&mut self, bytes: &[u8]) -> Result<()> {
        either!(self, model => model.remember(bytes))
    }

    /// Whether `bytes` look so random, and so new, that coding them would save nothing.
    pub fn is_noise(&self, bytes: &[u8]) -> Result<bool> {
        either!(self, model => model.is_noise(bytes))
    }
}
