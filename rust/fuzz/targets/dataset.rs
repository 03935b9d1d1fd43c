//! Binary datasets, with the checksum mended. Whatever loads must save, subset and train.
#![no_main]

use leafwise_core::{Dataset, Params, Trainer};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let fields = &bytes[..bytes.len().saturating_sub(4)];
    let mended = [fields, &crc32fast::hash(fields).to_le_bytes()].concat();
    let Ok(dataset) = Dataset::from_bytes(&mended) else {
        return;
    };
    let saved = dataset.to_bytes().unwrap();
    assert!(Dataset::from_bytes(&saved).unwrap().to_bytes().unwrap() == saved);
    if dataset.num_rows().max(dataset.num_features()) > 5000 {
        return;
    }
    let _ = dataset.subset(&[2, 0, 0, 1], 1);
    let pairs = [
        ("num_threads", "1"),
        ("min_data_in_leaf", "1"),
        ("num_leaves", "4"),
    ];
    let params = Params::parse(&pairs.map(|(name, value)| (name.to_owned(), value.into())))
        .unwrap()
        .0;
    if let Ok(mut trainer) = Trainer::new(dataset, params, None) {
        let _ = trainer.step();
    }
});
