//! Adapters that compress into any `io::Write` and decompress from any `io::Read`.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};

use super::compressor::{Compressor, Flush};
use super::decompressor::Decompressor;
use super::options::{DecodeOptions, EncodeOptions};
use super::scanner::{FrameCount, Gap};
use crate::{Error, Result, no_poll};

/// Keeps the [`Error`] inside, for `io::Error::downcast`.
fn io_error(error: Error) -> io::Error {
    let kind = match error {
        Error::Argument(_) => ErrorKind::InvalidInput,
        Error::Data(_) => ErrorKind::InvalidData,
        Error::Truncated(_) => ErrorKind::UnexpectedEof,
        Error::Memory(_) => ErrorKind::OutOfMemory,
        // Not `Interrupted`, which callers take as a reason to try again.
        Error::Limit { .. } | Error::Interrupted => ErrorKind::Other,
    };
    io::Error::new(kind, error)
}

/// Compresses what is written to it into one frame.
///
/// After `flush`, all that was written can be decoded. [`finish`](Self::finish) ends the frame.
/// Dropping the writer does too, but cannot report an error.
///
/// ```
/// use std::io::Write;
/// use contextree::compression::{CompressWriter, decompress};
///
/// let mut writer = CompressWriter::new(Vec::new(), 5)?;
/// writeln!(writer, "a line")?;
/// assert_eq!(decompress(&writer.finish()?)?, b"a line\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct CompressWriter<W: Write> {
    compressor: Compressor,
    /// Absent once the frame has been ended.
    output: Option<W>,
    /// Coded bytes that the output has not taken yet. They survive its errors.
    unsent: VecDeque<u8>,
}

impl<W: Write> CompressWriter<W> {
    /// A writer at a `level` from 1 (fastest) to 9 (smallest).
    pub fn new(output: W, level: u8) -> Result<Self> {
        Self::with_options(output, EncodeOptions { level: Some(level), ..EncodeOptions::default() })
    }

    /// A writer with a dictionary or threads.
    pub fn with_options(output: W, options: EncodeOptions) -> Result<Self> {
        let compressor = Compressor::new(options)?;
        Ok(Self { compressor, output: Some(output), unsent: VecDeque::new() })
    }

    /// Ends the frame, flushes the output and returns it.
    pub fn finish(mut self) -> io::Result<W> {
        let ended = self.write_out(Flush::Frame);
        let output = self.output.take().expect("only `finish` takes the output");
        ended.map(|()| output)
    }

    fn output(&mut self) -> &mut W {
        self.output.as_mut().expect("only `finish` takes the output")
    }

    /// Sends the earlier output first, so that an error means that none of `data` was taken.
    fn compress(&mut self, data: &[u8], flush: Flush) -> io::Result<()> {
        self.send()?;
        self.unsent = self.compressor.compress(data, flush).map_err(io_error)?.into();
        Ok(())
    }

    fn write_out(&mut self, flush: Flush) -> io::Result<()> {
        self.compress(&[], flush)?;
        self.send()?;
        self.output().flush()
    }

    fn send(&mut self) -> io::Result<()> {
        while let (Some(output), false) = (&mut self.output, self.unsent.is_empty()) {
            match output.write(self.unsent.as_slices().0) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(count) => self.unsent.consume(count),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl<W: Write> Write for CompressWriter<W> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        // Taking one batch at most bounds the output that is held.
        let count = data.len().min(self.compressor.room());
        self.compress(&data[..count], Flush::Continue).map(|()| count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.write_out(Flush::Block)
    }
}

impl<W: Write> Drop for CompressWriter<W> {
    fn drop(&mut self) {
        // Content that a panic cut short must not pass for a whole frame.
        if self.output.is_some() && !std::thread::panicking() {
            let _ = self.write_out(Flush::Frame);
        }
    }
}

/// Decompresses one or more frames as it is read. It hands out only bytes that passed their check.
///
/// Damage is an error of kind `InvalidData`, and input that ends early one of `UnexpectedEof`.
///
/// ```
/// use contextree::compression::{DecompressReader, compress};
///
/// let frame = compress(b"a line\n", 5)?;
/// assert_eq!(std::io::read_to_string(DecompressReader::new(&frame[..]))?, "a line\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct DecompressReader<R> {
    decompressor: Decompressor,
    input: BufReader<R>,
}

impl<R: Read> DecompressReader<R> {
    /// A reader with the default options.
    pub fn new(input: R) -> Self {
        Self::with_options(input, DecodeOptions::default()).expect("the defaults are in range")
    }

    /// A reader with a dictionary, threads or other limits.
    pub fn with_options(input: R, options: DecodeOptions) -> Result<Self> {
        let decompressor = Decompressor::new(options, FrameCount::Many)?;
        Ok(Self { decompressor, input: BufReader::new(input) })
    }

    /// What has been skipped so far, under [`skip_damaged`](DecodeOptions::skip_damaged).
    pub fn gaps(&self) -> &[Gap] {
        self.decompressor.gaps()
    }
}

impl<R: Read> Read for DecompressReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            while self.decompressor.needs_input() {
                match self.input.fill_buf()? {
                    [] => self.decompressor.finish(),
                    bytes => {
                        let count = bytes.len();
                        self.decompressor.push(bytes).map_err(io_error)?;
                        self.input.consume(count);
                    }
                }
            }
            let content = self.decompressor.read(buffer.len(), &mut no_poll).map_err(io_error)?;
            let count = content.len();
            buffer[..count].copy_from_slice(content);
            if count > 0 || !self.decompressor.needs_input() {
                return Ok(count);
            }
        }
    }
}
