//! A dataset's bins as text, for debugging.

use std::path::Path;

use super::Dataset;
use crate::{Result, files};

impl Dataset {
    /// Writes a line of the features' names, and then a line of bins for each row. Commas separate
    /// the features, and those that cannot be split on have `NA`.
    pub fn dump_bins(&self, path: &Path) -> Result<()> {
        let column = |index| Some(&self.features[self.position_of(index)?].column);
        let columns = Vec::from_iter((0..self.num_features()).map(column));
        let quoted = |name: &String| format!("\"{}\"", name.replace('"', "\"\""));
        let names = Vec::from_iter(self.schema.names().iter().map(quoted));
        files::write_atomically(path, |out| {
            writeln!(out, "{}", names.join(","))?;
            for row in 0..self.num_rows() {
                for (index, column) in columns.iter().enumerate() {
                    let comma = if index > 0 { "," } else { "" };
                    match column {
                        Some(column) => write!(out, "{comma}{}", column.get(row))?,
                        None => write!(out, "{comma}NA")?,
                    }
                }
                writeln!(out)?;
            }
            Ok(())
        })
    }
}
