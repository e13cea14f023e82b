//! Whatever is written, however it is cut and flushed, must come back.

#![no_main]

use contextree::compression::{
    CheckBits, Compressor, DecodeOptions, EncodeOptions, Flush, MessageDecoder, MessageEncoder,
    decompress_with,
};
use contextree_fuzz::{Choices, DICTIONARIES, LEVELS, go};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut choices = Choices(input);
    let profile = choices.below(4);
    let dictionary = (choices.below(2) == 1).then(|| DICTIONARIES[profile].clone());
    let parts: Vec<_> = (0..choices.below(8)).map(|_| choices.content()).collect();
    if choices.below(2) == 0 {
        let options = EncodeOptions {
            level: Some(LEVELS[profile]),
            dictionary: dictionary.clone(),
            ..Default::default()
        };
        let mut compressor = Compressor::new(options).unwrap();
        let mut frames = Vec::new();
        for part in &parts {
            let flush =
                [Flush::Continue, Flush::Block, Flush::Block, Flush::Frame][choices.below(4)];
            frames.extend(compressor.compress(part, flush).unwrap());
        }
        frames.extend(compressor.compress(&[], Flush::Frame).unwrap());
        let options =
            DecodeOptions { dictionaries: Vec::from_iter(dictionary), ..DecodeOptions::default() };
        assert_eq!(decompress_with(&frames, options, u64::MAX, &mut go).unwrap(), parts.concat());
    } else {
        let mut encoder = MessageEncoder::new(
            Some(LEVELS[profile]),
            dictionary.as_ref(),
            CheckBits::None,
            1 << 16,
            u64::MAX,
        )
        .unwrap();
        let mut decoder = MessageDecoder::new(dictionary, 1 << 18, u64::MAX);
        for part in &parts {
            let packet = encoder.encode(part).unwrap();
            assert_eq!(&decoder.decode(&packet).unwrap(), part);
        }
    }
});
