//! Messages on one ordered connection: the model carries over from each to the next.

mod decoder;
mod encoder;
mod state;

pub use decoder::MessageDecoder;
pub use encoder::MessageEncoder;
