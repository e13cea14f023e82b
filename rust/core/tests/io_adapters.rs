//! The `io::Write` and `io::Read` adapters, against the one-shot calls.

use std::io::{self, ErrorKind, Read, Write};

use contextree::Error;
use contextree::compression::{
    CompressWriter, DecodeOptions, DecompressReader, Dictionary, EncodeOptions, compress,
    decompress,
};

/// More than two blocks.
fn lines() -> Vec<u8> {
    (0..60_000_u64).flat_map(|n| format!("item {}\n", n * n % 1_000_003).into_bytes()).collect()
}

/// Moves a few bytes at a time, and fails on every third call.
struct Flaky<T> {
    inner: T,
    calls: usize,
}

impl<T> Flaky<T> {
    fn allow(&mut self, wanted: usize) -> io::Result<usize> {
        self.calls += 1;
        match self.calls % 6 {
            0 => Err(ErrorKind::WouldBlock.into()),
            3 => Err(ErrorKind::Interrupted.into()),
            _ => Ok(wanted.min(100)),
        }
    }
}

impl Write for Flaky<&mut Vec<u8>> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.allow(data.len()).and_then(|count| self.inner.write(&data[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Flaky<&[u8]> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.allow(buffer.len()).and_then(|count| self.inner.read(&mut buffer[..count]))
    }
}

fn retried<T>(mut call: impl FnMut() -> io::Result<T>) -> T {
    loop {
        match call() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            outcome => return outcome.unwrap(),
        }
    }
}

/// The content before the first error, and that error's kind.
fn read(frames: &[u8]) -> (Vec<u8>, Option<ErrorKind>) {
    let mut content = Vec::new();
    let outcome = DecompressReader::new(frames).read_to_end(&mut content);
    (content, outcome.err().map(|error| error.kind()))
}

#[test]
fn the_writer_gives_the_one_shot_frame_however_it_is_fed() {
    let (data, frame) = (lines(), compress(&lines(), 1).unwrap());
    for size in [7, 100_000, usize::MAX] {
        let mut writer = CompressWriter::new(Vec::new(), 1).unwrap();
        data.chunks(size).for_each(|part| writer.write_all(part).unwrap());
        assert!(writer.finish().unwrap() == frame);
    }
}

#[test]
fn dropping_ends_the_frame_but_a_panic_does_not() {
    let (mut dropped, mut cut) = (Vec::new(), Vec::new());
    CompressWriter::new(&mut dropped, 1).unwrap().write_all(b"whole").unwrap();
    assert_eq!(decompress(&dropped).unwrap(), b"whole");

    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let mut writer = CompressWriter::new(&mut cut, 1).unwrap();
        writer.write_all(b"flushed").and_then(|()| writer.flush()).unwrap();
        panic!("the producer failed");
    }));
    assert_eq!(read(&cut), (b"flushed".to_vec(), Some(ErrorKind::UnexpectedEof)));
}

#[test]
fn errors_of_the_streams_underneath_lose_nothing() {
    let (data, mut frame, mut content) = (lines(), Vec::new(), Vec::new());
    let mut writer = CompressWriter::new(Flaky { inner: &mut frame, calls: 0 }, 1).unwrap();
    let mut rest = &data[..];
    while !rest.is_empty() {
        rest = &rest[retried(|| writer.write(rest))..];
    }
    retried(|| writer.flush());
    drop(writer.finish());

    // The end marker may have met an error too, so only the flushed content is certain.
    let mut reader =
        DecompressReader::new(Flaky { inner: &frame[..], calls: 0 }).take(data.len() as u64);
    retried(|| reader.read_to_end(&mut content));
    assert!(content == data);
}

#[test]
fn finish_reports_a_full_output() {
    let mut space = [0; 10];
    let mut writer = CompressWriter::new(&mut space[..], 1).unwrap();
    writer.write_all(b"more than fits").unwrap();
    assert_eq!(writer.finish().unwrap_err().kind(), ErrorKind::WriteZero);
}

#[test]
fn the_reader_joins_frames_and_stops_at_a_fault() {
    let (data, frame) = (lines(), compress(&lines(), 1).unwrap());
    let joined = [&frame[..], &compress(b"", 1).unwrap(), &frame].concat();
    assert!(read(&joined) == (data.repeat(2), None));
    assert_eq!(read(b""), (Vec::new(), Some(ErrorKind::UnexpectedEof)));
    assert_eq!(read(b"plain text"), (Vec::new(), Some(ErrorKind::InvalidData)));

    let mut damaged = frame.clone();
    damaged[frame.len() - 50] ^= 1;
    assert!(read(&damaged) == (data[..512 << 10].to_vec(), Some(ErrorKind::InvalidData)));
}

#[test]
fn options_reach_both_adapters() {
    let dictionary = Some(Dictionary::train(&["a sample"], 1).unwrap());
    let options =
        EncodeOptions { dictionary: dictionary.clone(), threads: 2, ..Default::default() };
    let mut writer = CompressWriter::with_options(Vec::new(), options).unwrap();
    writer.write_all(b"a sample too").unwrap();
    let frame = writer.finish().unwrap();
    let open =
        |options| io::read_to_string(DecompressReader::with_options(&frame[..], options).unwrap());

    let options = DecodeOptions {
        dictionaries: Vec::from_iter(dictionary),
        threads: 2,
        ..DecodeOptions::default()
    };
    assert_eq!(open(options.clone()).unwrap(), "a sample too");
    assert_eq!(read(&frame).1, Some(ErrorKind::InvalidData));
    let refused = open(DecodeOptions { memory_limit: 1, ..options }).unwrap_err();
    assert!(matches!(refused.downcast(), Ok(Error::Limit { argument: "memory_limit", .. })));
}
