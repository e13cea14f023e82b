//! Arbitrary packets and records, often with no check to stop them, and forged dictionaries.

#![no_main]

use contextree::compression::{Dictionary, MessageDecoder};
use contextree_fuzz::{Choices, DICTIONARIES, go};

const CAP: u64 = 3000;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut choices = Choices(input);
    let dictionary = &DICTIONARIES[choices.below(4)];
    match choices.below(3) {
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
        _ => {
            if let Ok(loaded) = Dictionary::from_bytes(&choices.forge(dictionary.as_bytes())) {
                let record = loaded.compress(choices.0).unwrap();
                assert_eq!(loaded.decompress_with(&record, u64::MAX, &mut go).unwrap(), choices.0);
            }
        }
    }
});
