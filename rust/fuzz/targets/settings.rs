//! Parameters as text, and the small files that go with a dataset. The first byte says which the
//! rest is. Whatever is accepted must train or be refused, and its model must load.
#![no_main]

use std::fs;
use std::path::Path;

use leafwise_core::Result;
use leafwise_core::dataset::{Dataset, DatasetOptions};
use leafwise_core::model::{Model, SaveOptions};
use leafwise_core::params::{Params, Value};
use leafwise_core::train::{Set, Trainer};

const ROWS: &str = "0,1,0,5\n1,2,1,\n1,3,2,4\n0,4,0,3\n1,5,1,0\n0,6,2,\n1,7,1,2\n1,8,0,1\n";
const SMALL: &str = "min_data_in_leaf=1\nmin_data_in_bin=1\ncategorical_feature=1\n";
const SIDE_FILES: [&str; 4] = ["weight", "query", "init", "position"];

fn pairs(text: &str) -> Vec<(String, Value)> {
    let lines = text.lines().filter_map(|line| line.split_once('='));
    Vec::from_iter(lines.map(|(name, value)| (name.to_owned(), value.into())))
}

/// The input must not pick the files that are read or written, or the number of threads.
fn confined(mut params: Params) -> Params {
    params.forcedsplits_filename.clear();
    params.forcedbins_filename.clear();
    (params.snapshot_freq, params.num_threads) = (-1, 1);
    params
}

fn fit(data: &Path, params: Params) -> Result<()> {
    let dataset = Dataset::from_file(data, DatasetOptions::default(), &params, None)?;
    let mut trainer = Trainer::new(dataset, params, None)?;
    trainer.step()?;
    trainer.step()?;
    trainer.evaluate(Set::Train)?;
    let text = trainer.model().to_text(SaveOptions::default())?;
    Params::from_listing(&Model::from_bytes(text.as_bytes()).unwrap().parameters);
    Ok(())
}

fn run(kind: u8, bytes: &[u8], folder: &Path) -> Result<()> {
    let data = folder.join("rows");
    let write = |extension: &str, bytes: &[u8]| {
        let path = data.with_extension(extension);
        fs::write(&path, bytes).unwrap();
        path.display().to_string()
    };
    write("", ROWS.as_bytes());
    let given = pairs(&String::from_utf8_lossy(bytes));
    let small = Params::parse(&pairs(SMALL))?.0;
    let mut params = confined(match kind {
        0 => small.updated(&given)?.0,
        1 => Params::parse_xgboost(&given)?.0,
        5 | 7 => small.updated(&pairs("objective=lambdarank"))?.0,
        _ => small,
    });
    if kind < 2 || kind == 7 {
        write("query", b"5\n3\n");
    }
    match kind {
        0 | 1 => {}
        2 => params.forcedsplits_filename = write("json", bytes),
        3 => params.forcedbins_filename = write("json", bytes),
        _ => drop(write(SIDE_FILES[usize::from(kind - 4)], bytes)),
    }
    // These are legal, but slow.
    if params.num_class * params.num_parallel_tree > 20 || params.pairs_per_row() > 1000 {
        return Ok(());
    }
    fit(&data, params)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((kind, rest)) = bytes.split_first() else {
        return;
    };
    let folder = std::env::temp_dir().join(format!("leafwise-fuzz-{}", std::process::id()));
    fs::create_dir(&folder).unwrap();
    let _ = run(kind % 8, rest, &folder);
    fs::remove_dir_all(&folder).unwrap();
});
