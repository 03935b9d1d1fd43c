//! Parameters as text, and the small files that go with a dataset. The first byte says which the
//! rest is. Whatever is accepted must train or be refused, and its model must load.
#![no_main]

use std::fs;
use std::path::Path;

use leafwise_core::{
    Dataset, DatasetOptions, Error, Model, Params, Result, SaveOptions, Set, Trainer, Value,
};

const ROWS: &str = "0,1,0,5\n1,2,1,\n1,3,2,4\n0,4,0,3\n1,5,1,0\n0,6,2,\n1,7,1,2\n1,8,0,1\n";
const SMALL: &str = "min_data_in_leaf=1\nmin_data_in_bin=1\ncategorical_feature=1\n";
const SIDE_FILES: [&str; 4] = ["weight", "query", "init", "position"];

fn pairs(text: &str) -> Vec<(String, Value)> {
    let lines = text.lines().filter_map(|line| line.split_once('='));
    Vec::from_iter(lines.map(|(name, value)| (name.to_owned(), value.into())))
}

/// The input must not pick the files that are read or written, or the number of threads.
fn confined(params: Params) -> Result<Params> {
    let is_set = |name| {
        params
            .get(name)
            .is_some_and(|value| value != Value::from(""))
    };
    let picks_files = is_set("forcedsplits_filename") || is_set("forcedbins_filename");
    if picks_files || number(&params, "snapshot_freq") > 0 {
        return Err(Error::Parameter("the input names files".into()));
    }
    Ok(params.updated(&pairs("n_jobs=1"))?.0)
}

fn number(params: &Params, name: &str) -> i64 {
    match params.get(name) {
        Some(Value::Int(number)) => number,
        _ => 0,
    }
}

fn fit(data: &Path, params: Params) -> Result<()> {
    let dataset = Dataset::from_file(data, DatasetOptions::default(), &params, None)?;
    let mut trainer = Trainer::new(dataset, params, None)?;
    trainer.step()?;
    trainer.step()?;
    trainer.evaluate(Set::Train)?;
    let text = trainer.model().to_text(SaveOptions::default())?;
    Model::from_bytes(text.as_bytes()).unwrap().parameters();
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
    })?;
    if kind < 2 || kind == 7 {
        write("query", b"5\n3\n");
    }
    match kind {
        0 | 1 => {}
        2 | 3 => {
            let name = ["forcedsplits_filename", "forcedbins_filename"][usize::from(kind - 2)];
            params = params
                .updated(&[(name.into(), write("json", bytes).into())])?
                .0;
        }
        _ => drop(write(SIDE_FILES[usize::from(kind - 4)], bytes)),
    }
    // These are legal, but slow.
    let trees = number(&params, "num_class") * number(&params, "num_parallel_tree");
    if trees > 20 || number(&params, "lambdarank_num_pair_per_sample") > 1000 {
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
