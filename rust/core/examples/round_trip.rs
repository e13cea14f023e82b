//! Compresses a file and decompresses it again: `cargo run --release --example round_trip FILE`

use contextree::compression::{DecodeOptions, EncodeOptions, compress, decompress};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give the file to compress")?;
    let data = std::fs::read(path)?;
    let never_stop = &mut || Ok(());
    for level in [1, 5, 9] {
        let options = EncodeOptions { level: Some(level), ..EncodeOptions::default() };
        let frame = compress(&data, options, never_stop)?;
        let restored = decompress(&frame, DecodeOptions::default(), data.len() as u64, never_stop)?;
        assert!(restored == data);
        println!("level {level}: {} bytes to {}", data.len(), frame.len());
    }
    Ok(())
}
