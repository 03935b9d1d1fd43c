//! Notices labels that were probably typed in two ways, such as `Bern` and `BERN.`.

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::TextFile;
use super::roles::Role;
use crate::Result;
use crate::data::label_index::folded;
use crate::data::{Label, Labels, Storage, Table};

/// More labels than this are identifiers, which nobody types.
const MOST_LABELS: usize = 1000;

/// A label of the file that training did not see, and another that differs only in letter case, a
/// final point or the Unicode form of its letters.
fn near_duplicates<'l>(
    labels: &'l Labels,
    known: Option<&'l Labels>,
) -> Result<Option<[&'l Label; 2]>> {
    let key = |label: &Label| {
        let text = String::from_iter(label.to_string().nfkd());
        String::from_iter(folded(text.trim_end_matches('.')))
    };
    let known_labels = known.map_or(&[][..], |known| &known[..]);
    if labels.len().max(known_labels.len()) > MOST_LABELS {
        return Ok(None);
    }
    let mut seen = FxHashMap::from_iter(known_labels.iter().map(|label| (key(label), label)));
    for label in labels.iter() {
        if let Some(known) = known
            && known.index()?.closest(label)?.is_some()
        {
            continue;
        }
        if let Some(other) = seen.insert(key(label), label) {
            return Ok(Some([other, label]));
        }
    }
    Ok(None)
}

impl TextFile {
    pub(super) fn label_warning(&self, table: &Table) -> Result<Option<String>> {
        let features = (self.roles.iter().enumerate()).filter(|(_, role)| role.is_feature());
        for (feature, (column, role)) in features.enumerate() {
            if let Role::Text(known) = role
                && let Storage::Categories(dictionary) = table.columns()[feature].storage()
                && let Some([one, other]) = near_duplicates(&dictionary.labels, known.as_ref())?
            {
                return Ok(Some(format!(
                    "{}: '{one}' and '{other}' in {} are read as two labels; if they are one, \
                     spell them alike",
                    self.path.display(),
                    self.column_name(column)
                )));
            }
        }
        Ok(None)
    }
}
