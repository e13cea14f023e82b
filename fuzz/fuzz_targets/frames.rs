//! Frames whose headers and checks are valid as far as they can be, around arbitrary payloads.

#![no_main]

use contextree::compression::{
    DecodeOptions, Decompressor, FrameCount, FrameSurvey, decompress_with,
};
use contextree_fuzz::{Choices, go};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

fn varint(value: usize) -> impl Iterator<Item = u8> {
    let more = value.max(1).ilog2() / 7;
    (0..=more).map(move |at| (value >> (7 * at)) as u8 & 0x7f | u8::from(at < more) << 7)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut choices = Choices(input);
    let (mut settings, dictionary) = choices.settings();
    let is_masked = settings[0] == 2;
    if is_masked {
        // A mark has no options and no width of check. Blocks of runs need 4 MiB.
        settings.truncate(settings.len() - 2);
        settings.remove(3);
        settings[2] = (settings[2] & 0x9f) + 6 * choices.below(2) as u8;
        settings.extend((xxh3_64(&settings) as u16).to_le_bytes());
    }
    let (mut frame, mut seed) = ([b"\x89CTW", &settings[..]].concat(), xxh3_64(&settings));
    for left in (0..=choices.below(6)).rev() {
        let (form, mut payload) =
            if left == 0 { (0, Vec::new()) } else { (choices.below(8), choices.content()) };
        let is_coded = form & 2 == 0 && left > 0;
        let length = payload.len() + if is_coded { choices.below(3000) } else { 0 };
        let mut header: Vec<u8> = varint(length << 3 | form).collect();
        header.extend(varint(payload.len()).filter(|_| is_coded));
        let check = (xxh3_64_with_seed(&payload, seed) as u32).to_le_bytes();
        header.extend(check);
        let masks = check.iter().cycle().take(if is_masked { payload.len() } else { 0 });
        payload.iter_mut().zip(masks).for_each(|(byte, mask)| *byte ^= mask);
        seed = xxh3_64_with_seed(&header, seed);
        frame.extend([header, payload].concat());
    }
    frame = frame.repeat(1 + choices.below(2));
    choices.damage(&mut frame);

    let options = DecodeOptions {
        dictionaries: Vec::from_iter(dictionary.cloned()),
        ..DecodeOptions::default()
    };
    let whole = decompress_with(&frame, options.clone(), u64::MAX, &mut go);

    let mut reader = Decompressor::new(options, FrameCount::Many).unwrap();
    let target = choices.below(2) * choices.below(2000);
    reader.seek(target as u64);
    let mut parts = frame.chunks(1 + choices.below(2000));
    let streamed = parts.try_fold(Vec::new(), |content, part| {
        reader.push(part)?;
        reader.read_all(usize::MAX, &mut go).map(|more| [content, more].concat())
    });
    reader.finish();
    let streamed = streamed.and_then(|content| reader.read_all(1, &mut go).map(|_| content));

    let mut survey = FrameSurvey::default();
    let summary = survey.push(&frame).and_then(|()| survey.finish());
    match whole {
        Ok(content) => {
            assert_eq!(streamed.unwrap(), content[target.min(content.len())..]);
            assert_eq!(summary.unwrap().content, content.len() as u64);
        }
        Err(_) => assert!(target > 0 || streamed.is_err()),
    }
});
