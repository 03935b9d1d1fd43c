//! Model files. Whatever is read is validated, as the kernels skip bounds checks.

mod json;
mod lightgbm;
mod numbers;
pub mod xgboost;

use std::path::Path;

use rayon::prelude::*;

use super::footprint::READING_BYTES_PER_BYTE;
use super::{Footprint, Importance, Model, Rounds};
use crate::threads::Threads;
use crate::{Error, Result, fail, files, memory};

/// Models with fewer leaves than this are read and written on the calling thread.
const PARALLEL_LEAVES: usize = 5_000;

/// What to put in a file or dump. The default is the whole model.
#[derive(Clone, Copy, Debug, Default)]
pub struct SaveOptions {
    /// The rounds to keep.
    pub rounds: Rounds,
    /// The kind of importance that the file lists.
    pub importance: Importance,
}

impl Model {
    /// Reads LightGBM's text format, or XGBoost's JSON or UBJSON.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        parse(bytes).map_err(within("cannot load the model"))
    }

    /// Reads a file in LightGBM's text format, or in XGBoost's JSON or UBJSON.
    pub fn load(path: &Path) -> Result<Self> {
        let context = format!("cannot load the model in {}", path.display());
        parse(&files::read(path)?).map_err(within(context))
    }

    /// LightGBM's text format, down to its `pandas_categorical` line. Reading it restores the
    /// model exactly, so pickles and RDS files hold it too.
    pub fn to_text(&self, options: SaveOptions) -> Result<String> {
        self.expect_memory(self.trees_of(options.rounds), Footprint::TEXT)?;
        lightgbm::write(self, options)
    }

    /// Writes [`Model::to_text`] atomically.
    pub fn save(&self, path: &Path, options: SaveOptions) -> Result<()> {
        let text = self.to_text(options)?;
        files::write_atomically(path, |out| out.write_all(text.as_bytes()))
    }

    /// The JSON of LightGBM's `dump_model`, with `pandas_categorical`.
    pub fn to_json(&self, options: SaveOptions) -> Result<String> {
        self.expect_memory(self.trees_of(options.rounds), Footprint::JSON_DUMP)?;
        lightgbm::dump(self, options)
    }
}

fn parse(bytes: &[u8]) -> Result<Model> {
    let bytes = files::without_byte_order_mark(bytes);
    match bytes.trim_ascii_start() {
        [] => fail!(Model, "it is empty"),
        [0x1f, 0x8b, ..] => fail!(Model, "it is compressed with gzip; unpack it first"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => fail!(Model, "it is UTF-16 text; save it as UTF-8"),
        [0x80, 2..=5, ..] => fail!(
            Model,
            "it is a pickle; open it with pickle.load, or with joblib.load if joblib saved it"
        ),
        [b'b', b'i', b'n', b'f', ..] => fail!(
            Model,
            "it is in XGBoost's retired binary format; save it as JSON with XGBoost 2"
        ),
        document @ [b'{', ..] => {
            memory::expect(document.len(), READING_BYTES_PER_BYTE)?;
            xgboost::read(document)
        }
        text => {
            memory::expect(text.len(), READING_BYTES_PER_BYTE)?;
            lightgbm::read(text)
        }
    }
}

/// Says where a fault in a model was found.
fn within(context: impl std::fmt::Display) -> impl FnOnce(Error) -> Error {
    move |error| match error {
        Error::Model(cause) | Error::Data(cause) | Error::Parameter(cause) => {
            Error::Model(format!("{context}: {cause}"))
        }
        other => other,
    }
}

/// Converts each tree, on several threads if they have many `leaves` between them.
fn map_trees<T: Sync, U: Send>(
    trees: &[T],
    leaves: usize,
    convert: impl Fn(usize, &T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let each = |(index, tree)| convert(index, tree).map_err(within(format_args!("tree {index}")));
    if leaves < PARALLEL_LEAVES {
        return trees.iter().enumerate().map(each).collect();
    }
    // Collecting in two steps reports the first fault, whichever thread met it.
    let all = || Vec::from_par_iter(trees.par_iter().enumerate().map(each));
    Threads::new(0).install(all)?.into_iter().collect()
}
