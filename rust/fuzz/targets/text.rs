//! Text files. The first two bytes pick the parameters. Reading whole and in batches must agree.
#![no_main]

use leafwise_core::{Dataset, DatasetOptions, FileContents, Params, Trainer};

const SETTINGS: [(&str, &str); 16] = [
    ("header", "true"),
    ("label_column", "1"),
    ("weight_column", "1"),
    ("group_column", "0"),
    ("ignore_column", "2"),
    ("categorical_feature", "1"),
    ("zero_as_missing", "true"),
    ("max_bin", "3"),
    // Of two values for one parameter, the first wins.
    ("header", "false"),
    ("delimiter", ";"),
    ("delimiter", "space"),
    ("decimal", ","),
    ("decimal", "."),
    ("na_values", "-1,x"),
    ("date_format", "%d/%m/%y"),
    ("date_format", "%Y%m%d %H:%M%z"),
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((choices, text)) = bytes.split_first_chunk() else {
        return;
    };
    let chosen = (0..)
        .zip(SETTINGS)
        .filter(|(bit, _)| u16::from_le_bytes(*choices) >> bit & 1 == 1)
        .map(|(_, setting)| setting);
    let always = [
        ("num_threads", "1"),
        ("min_data_in_leaf", "1"),
        ("min_data_in_bin", "1"),
    ];
    let pairs = Vec::from_iter(
        chosen
            .chain(always)
            .map(|(name, value)| (name.to_owned(), value.into())),
    );
    let params = Params::parse(&pairs).unwrap().0;
    let path = std::env::temp_dir().join(format!("leafwise-fuzz-{}", std::process::id()));
    std::fs::write(&path, text).unwrap();

    let rows = FileContents::read(&path, &params, true);
    let options = DatasetOptions::default;
    // A few bytes can name millions of columns, which is legal but slow.
    if rows.is_ok_and(|rows| rows.table.num_columns() < 2000)
        && let Ok(whole) = Dataset::from_file(&path, options(), &params, None)
    {
        let saved = whole.to_bytes().unwrap();
        let batched = Dataset::from_file_in_batches(&path, options(), &params, None, None);
        assert!(batched.unwrap().to_bytes().unwrap() == saved);
        Dataset::from_bytes(&saved).unwrap();
        let _ = Dataset::from_file(&path, options(), &params, Some(&whole));
        if let Ok(model) = Trainer::new(whole, params.clone(), None).map(Trainer::into_model) {
            let _ = (model.read_file(&path, &params)).and_then(|(table, _)| model.predict(&table));
        }
    }
    std::fs::remove_file(&path).unwrap();
});
