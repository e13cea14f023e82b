//! Compresses a file and decompresses it again: `cargo run --release --example round_trip FILE`

use contextree::compression::{compress, decompress};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give the file to compress")?;
    let data = std::fs::read(path)?;
    for level in [1, 5, 9] {
        let frame = compress(&data, level)?;
        assert!(decompress(&frame)? == data);
        println!("level {level}: {} bytes to {}", data.len(), frame.len());
    }
    Ok(())
}
