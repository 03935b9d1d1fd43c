//! Model files. Whatever is read is validated, as the kernels skip bounds checks.

use std::path::Path;

use super::{Importance, Model, Rounds};
use crate::{Result, files};

/// What to put in a file or dump. The default is the whole model.
#[derive(Clone, Copy, Debug, Default)]
pub struct SaveOptions {
    pub rounds: Rounds,
    /// The kind of importance that the file lists.
    pub importance: Importance,
}

impl Model {
    /// Reads LightGBM's text format, or XGBoost's JSON or UBJSON.
    pub fn from_bytes(_bytes: &[u8]) -> Result<Self> {
        todo!()
    }

    pub fn load(path: &Path) -> Result<Self> {
        Self::from_bytes(&files::read(path)?)
    }

    /// LightGBM's text format, down to its `pandas_categorical` line. Reading it restores the
    /// model exactly, so pickles and RDS files hold it too.
    pub fn to_text(&self, _options: SaveOptions) -> Result<String> {
        todo!()
    }

    /// Writes [`Model::to_text`] atomically.
    pub fn save(&self, path: &Path, options: SaveOptions) -> Result<()> {
        let text = self.to_text(options)?;
        files::write_atomically(path, |out| out.write_all(text.as_bytes()))
    }

    /// The JSON of LightGBM's `dump_model`, with `pandas_categorical`.
    pub fn to_json(&self, _options: SaveOptions) -> String {
        todo!()
    }
}
