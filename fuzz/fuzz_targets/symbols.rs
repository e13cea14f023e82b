//! Symbols learned in batches and coded with random cuts and flushes, and damaged symbol streams.

#![no_main]

use contextree::sequences::{
    SequenceModel, SymbolDecoder, SymbolEncoder, SymbolVec, Symbols, decode_with,
};
use contextree::{Result, TryClone, Undo};
use contextree_fuzz::{Choices, go};

fn piece(choices: &mut Choices, model: &SequenceModel) -> Vec<u8> {
    let (pattern, length) = (choices.bytes(40), choices.below(120));
    pattern.iter().cycle().take(length).map(|byte| byte % model.alphabet() as u8).collect()
}

/// Learns some pieces, with trials between them. Batches must give what single steps do.
fn train(choices: &mut Choices, model: &mut SequenceModel) -> Result<()> {
    let mut stepped = model.try_clone()?;
    for _ in 0..choices.below(5) {
        let (symbols, is_trial) = (piece(choices, model), choices.below(3) == 0);
        let mut costs = vec![0.0; symbols.len()];
        for model in [&mut *model, &mut stepped] {
            model.begin();
        }
        model.surprisal_with(Symbols::Narrow(&symbols), &mut costs, &mut go)?;
        for (&symbol, cost) in symbols.iter().zip(costs) {
            assert_eq!(stepped.update_one(symbol.into())?, cost);
        }
        for model in [&mut *model, &mut stepped] {
            if is_trial { model.undo() } else { model.commit() }
        }
    }
    Ok(())
}

fn round_trip(choices: &mut Choices, model: &SequenceModel) -> Result<Vec<u8>> {
    let mut encoder = SymbolEncoder::new(model, b"", &mut go)?;
    let (mut sent, mut coded) = (Vec::new(), Vec::new());
    for _ in 0..choices.below(4) {
        let symbols = piece(choices, model);
        coded.extend(encoder.encode(Symbols::Narrow(&symbols), &mut go)?);
        if choices.below(2) == 0 {
            coded.extend(encoder.flush(false)?);
        }
        sent.extend(symbols);
    }
    coded.extend(encoder.flush(true)?);

    let (mut decoder, mut received) = (SymbolDecoder::new(model, b"", 1000, &mut go)?, Vec::new());
    for part in coded.chunks(1 + choices.below(50)) {
        let SymbolVec::Narrow(symbols) = decoder.decode(part, &mut go)? else { unreachable!() };
        received.extend(symbols);
    }
    assert_eq!((received, decoder.trailing()), (sent, Some(&[][..])));
    Ok(coded)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let choices = &mut Choices(input);
    let mut model = choices.sequence_model().unwrap();
    train(choices, &mut model).unwrap();
    let mut coded = round_trip(choices, &model).unwrap();

    // One byte after the header's two integers guards the decoder. One of its values is right.
    choices.damage(&mut coded);
    let header_end = (0..coded.len()).filter(|&at| coded[at] < 0x80).nth(1);
    if let Some(check) = header_end.map(|end| end + 1).filter(|&check| check < coded.len()) {
        for byte in 0..=u8::MAX {
            coded[check] = byte;
            drop(decode_with(&mut model, b"", &coded, 300, &mut go));
        }
    }
});
