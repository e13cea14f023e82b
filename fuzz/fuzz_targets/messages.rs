//! Arbitrary packets and records, often with no check to stop them, and forged dictionaries and saved
//! connections.

#![no_main]

use contextree::compression::{CheckBits, Dictionary, MessageDecoder, MessageEncoder, RecordCoder};
use contextree_fuzz::{Choices, DICTIONARIES, go};

const CAP: u64 = 3000;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut choices = Choices(input);
    let dictionary = &DICTIONARIES[choices.below(4)];
    match choices.below(4) {
        0 => {
            let (mut packet, dictionary) = choices.settings();
            let mut decoder = MessageDecoder::new(dictionary.cloned(), 1 << 20, CAP);
            let mut failed = false;
            for _ in 0..8 {
                packet.extend(choices.content());
                let message = decoder.decode(&std::mem::take(&mut packet));
                assert!(
                    message.as_ref().map_or(true, |bytes| !failed && bytes.len() as u64 <= CAP)
                );
                failed = message.is_err();
            }
        }
        1 => {
            if let Ok(record) = dictionary.decompress_with(choices.0, CAP, &mut go) {
                let again = dictionary.compress(&record).unwrap();
                assert_eq!(dictionary.decompress_with(&again, CAP, &mut go).unwrap(), record);
            }
        }
        2 => {
            let mut encoder =
                MessageEncoder::new(None, Some(dictionary), CheckBits::None, 1 << 16, CAP).unwrap();
            encoder.encode(b"GET /item/7 404 Not Found").unwrap();
            let saved = choices.forge(&encoder.save().unwrap());
            if let (Ok(mut encoder), Ok(mut decoder)) = (
                MessageEncoder::resume(&saved, Some(dictionary), u64::MAX),
                MessageDecoder::new([dictionary.clone()], u64::MAX, u64::MAX).resume(&saved),
            ) {
                // They disagree if the forgery says that the first packet is still to come.
                let _ = decoder.decode(&encoder.encode(choices.0).unwrap());
            }
        }
        _ => {
            if let Ok(loaded) = Dictionary::from_bytes(&choices.forge(dictionary.as_bytes())) {
                let record = loaded.compress(choices.0).unwrap();
                assert_eq!(loaded.decompress_with(&record, u64::MAX, &mut go).unwrap(), choices.0);
            }
        }
    }
});
