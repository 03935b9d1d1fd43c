//! Reading a text file to predict for.

use std::path::Path;

use super::Model;
use crate::Result;
use crate::data::Table;
use crate::data::text::TextFile;
use crate::params::Params;

impl Model {
    /// The features in a text file, with or without labels, and the warnings of reading it.
    /// `label_column` and `na_values` are those of training unless `params` gives them.
    pub fn read_file(&self, path: &Path, params: &Params) -> Result<(Table<'static>, Vec<String>)> {
        let label_index = (self.label_index > 0).then(|| self.label_index.to_string());
        let mut inherited = Vec::new();
        for (name, text) in [
            ("label_column", label_index.as_deref()),
            ("na_values", self.parameter("na_values")),
        ] {
            let text = text.filter(|_| !params.was_given(name));
            inherited.extend(text.map(|text| (name.to_owned(), text.into())));
        }
        let mut file = TextFile::for_prediction(
            path,
            &params.updated(&inherited)?.0,
            &self.schema,
            self.parameter("decimal") == Some("comma"),
        )?;
        let rows = file.read()?;
        if let count @ 1.. = rows.extras.empty_rows {
            file.warnings.push(format!(
                "{}: {count} of the rows have only empty cells, and are read as missing values",
                path.display()
            ));
        }
        file.warnings.extend(rows.extras.label_warning);
        Ok((rows.table, file.warnings))
    }
}
