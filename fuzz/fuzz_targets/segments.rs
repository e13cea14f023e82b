//! Real frames of numbers in short segments, damaged, and then recovered, skimmed and mended.

#![no_main]

use contextree::compression::{
    DecodeOptions, Decompressor, EncodeOptions, FrameCount, FrameSurvey, compress_with, decompress,
};
use contextree_fuzz::{Choices, go};

/// Numbers that follow a rule, which the encoder turns into planes, sorted or not.
fn numbers(choices: &mut Choices, width: usize) -> Vec<u8> {
    let (count, order) = (choices.below(3000), choices.below(3));
    let mut steps = choices.bytes(40).iter().cycle();
    let mut sums = [0_u64; 3];
    let next = |_| {
        sums[0] = steps.next().map_or(0, |&step| u64::from(step) << (step % 4 * 5));
        sums[1] = sums[1].wrapping_add(sums[0]);
        sums[2] = sums[2].wrapping_add(sums[1]);
        sums[order].to_le_bytes().into_iter().cycle().take(width)
    };
    (0..count).flat_map(next).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut choices = Choices(input);
    let (width, size) = (1 + choices.below(12), 4096 + choices.below(9000));
    let options = EncodeOptions {
        level: Some([1, 5][choices.below(2)]),
        segment_size: Some(size as u64),
        item_size: Some(width),
        ..EncodeOptions::default()
    };
    let content = numbers(&mut choices, width);
    let mut frame = compress_with(&content, options, &mut go).unwrap();
    assert!(decompress(&frame).unwrap() == content);
    for _ in 0..choices.below(4) {
        let at = choices.below(frame.len());
        frame[at] ^= choices.byte();
    }
    choices.damage(&mut frame);

    let options = DecodeOptions { skip_damaged: true, ..DecodeOptions::default() };
    let mut reader = Decompressor::new(options, FrameCount::Many).unwrap();
    let mut found = Vec::new();
    for part in frame.chunks(1 + choices.below(300)) {
        reader.push(part).unwrap();
        found.extend(reader.read_all(usize::MAX, &mut go).unwrap_or_default());
    }
    reader.finish();
    if let Ok(rest) = reader.read_all(usize::MAX, &mut go) {
        found.extend(rest);
        let mut segments = content.chunks(size);
        assert!(found.chunks(size).all(|one| segments.any(|segment| segment == one)));
        assert_eq!(reader.gaps().is_empty(), decompress(&frame).is_ok());
    }

    let (mut survey, length) = (FrameSurvey::default(), frame.len() as u64);
    let mut offset = Some(survey.offset_to_skim(length));
    while let Some(at) = offset {
        offset = survey.skim(&frame[at as usize..frame.len().min(at as usize + 100)], u64::MAX);
    }
    if !survey.finish().is_ok_and(|summary| !summary.unfinished)
        && let Ok(start) = survey.tail_start(length)
        && let Ok(repair) =
            survey.repair(&frame[start as usize..], &DecodeOptions::default(), &mut go)
    {
        let mended = [&frame[..repair.keep as usize], &repair.ending].concat();
        assert!(mended.is_empty() || FrameSurvey::default().push(&mended).is_ok());
    }
});
