//! Settles each column's type and the decimal mark, reading only as much of a file as that takes.

use super::TextFile;
use super::cells::{Fit, Look, shown};
use super::records::Cursor;
use super::roles::{Expected, Role};
use super::source::at_line;
use crate::Result;
use crate::data::{ColumnKind, time};
use crate::params::Decimal;

/// Rows that settle a column's type, if they show enough of it.
const SURVEYED_ROWS: usize = 1000;
/// A wide file is judged by fewer rows.
const SURVEYED_CELLS: usize = 100_000;
/// A few amounts, such as loans of `36 months` and `60 months`, serve well as categories.
const MOST_AMOUNTS_AS_LABELS: usize = 12;

/// How a column's numbers, or its dates, fit their two readings.
#[derive(Clone, Default)]
struct Fits {
    /// By `Fit`.
    counts: [usize; 4],
    /// The line and the text of the first ambiguous cell.
    ambiguous: Option<(usize, String)>,
}

impl Fits {
    fn add(&mut self, fit: Fit, cell: &[u8], line: impl FnOnce() -> usize) {
        self.counts[fit as usize] += 1;
        if fit == Fit::Ambiguous {
            self.ambiguous.get_or_insert_with(|| (line(), shown(cell)));
        }
    }

    fn has(&self, fit: Fit) -> bool {
        self.counts[fit as usize] > 0
    }

    fn total(&self) -> usize {
        self.counts.iter().sum()
    }

    fn is_settled(&self) -> bool {
        self.has(Fit::First) || self.has(Fit::Second)
    }
}

/// What the cells of a column have looked like.
#[derive(Clone, Default)]
struct Evidence {
    numbers: Fits,
    times: Fits,
    time_kind: Option<ColumnKind>,
    /// Those of the numbers that have a point or a comma.
    fractions: usize,
    flags: usize,
    /// Numbers and dates in forms that are not read.
    unreadable: usize,
    words: usize,
    with_units: usize,
    /// The distinct amounts that have a unit, up to one past the limit.
    amounts: Vec<f64>,
}

impl Evidence {
    fn add(&mut self, look: Look, cell: &[u8], line: impl FnOnce() -> usize) {
        match look {
            Look::Missing => {}
            Look::Flag => self.flags += 1,
            Look::Number(fit) => {
                self.numbers.add(fit, cell, line);
                self.fractions += usize::from(cell.contains(&b'.') || cell.contains(&b','));
            }
            Look::Time(kind, fit) => {
                self.times.add(fit, cell, line);
                self.time_kind.get_or_insert(kind);
            }
            Look::OtherNumber | Look::OtherDate => self.unreadable += 1,
            Look::WithUnit(amount) => {
                self.with_units += 1;
                if self.amounts.len() <= MOST_AMOUNTS_AS_LABELS && !self.amounts.contains(&amount) {
                    self.amounts.push(amount);
                }
            }
            Look::Word => self.words += 1,
        }
    }

    /// The cells that are neither missing, numbers nor flags.
    fn texts(&self) -> usize {
        self.times.total() + self.unreadable + self.words + self.with_units
    }

    /// A column of values is given its role even if some cells are words, which are then errors.
    fn role(&self, expected: &Expected) -> Role {
        let numbers = self.numbers.total() + self.flags;
        let is_labels = match expected {
            Expected::Values(_) => false,
            Expected::Categories => self.texts() > 0,
            Expected::Labels { has_numbers, .. } => *has_numbers || self.texts() + self.flags > 0,
            Expected::Anything => {
                // As categories, measurements would lose their order.
                let is_measured = numbers > 0 || self.amounts.len() > MOST_AMOUNTS_AS_LABELS;
                let words = self.words + if is_measured { 0 } else { self.with_units };
                // Many fractions mean measurements too, with an unknown word for the missing ones.
                words > (numbers + self.texts() - words).max(10 * self.fractions)
            }
        };
        match (self.time_kind, expected) {
            (_, Expected::Labels { labels, .. }) if is_labels => Role::Text(Some(labels.clone())),
            _ if is_labels => Role::Text(None),
            (Some(kind), _) if self.times.total() > numbers => {
                let day_first = self.times.has(Fit::First) || !self.times.has(Fit::Second);
                Role::Time { kind, day_first }
            }
            _ => Role::Number,
        }
    }

    /// Whether later rows could change the column's role.
    fn is_open(&self, expected: &Expected) -> bool {
        match self.role(expected) {
            Role::Time { .. } => self.times.has(Fit::Ambiguous) && !self.times.is_settled(),
            Role::Number => {
                matches!(expected, Expected::Categories | Expected::Labels { .. })
                    || self.numbers.total() + self.flags + self.texts() == 0
            }
            _ => false,
        }
    }

    /// A number that would be a thousand times another with the other decimal mark. Points are
    /// doubted only where they might well separate thousands: in a file of semicolons, and beside
    /// whole numbers or with `doubts_points` in any other file that is not of commas.
    fn doubtful_number(&self, delimiter: u8, doubts_points: bool) -> Option<&(usize, String)> {
        let doubts_points = delimiter == b';'
            || (delimiter != b',' && (doubts_points || self.numbers.has(Fit::Both)));
        (self.numbers.ambiguous.as_ref()).filter(|(_, text)| doubts_points || text.contains(','))
    }
}

/// The evidence of the columns that hold numbers.
fn numerical<'e>(
    evidence: &'e [Evidence],
    expected: &'e [Expected],
) -> impl Iterator<Item = (usize, &'e Evidence)> {
    let columns = evidence.iter().enumerate();
    columns.filter(|(column, evidence)| evidence.role(&expected[*column]) == Role::Number)
}

impl TextFile {
    /// Gives a type to each column whose role is `Number` so far. `expected` has an item for every
    /// column.
    pub(super) fn settle_types(&mut self, delimiter: u8, expected: &[Expected]) -> Result<()> {
        let evidence = self.survey(delimiter, expected)?;
        let numbers = || numerical(&evidence, expected);
        let ambiguity = |column, (line, text): &(usize, String), readings| {
            let cause = format!(
                "{text} in {} could have {readings}",
                self.column_name(column)
            );
            at_line(&self.path, *line, cause)
        };
        let decimal = if numbers().any(|(_, evidence)| evidence.numbers.has(Fit::First)) {
            Decimal::Point
        } else if numbers().any(|(_, evidence)| evidence.numbers.has(Fit::Second)) {
            Decimal::Comma
        } else if let Some((column, cell)) = numbers().find_map(|(column, evidence)| {
            Some((
                column,
                evidence.doubtful_number(delimiter, self.doubts_points)?,
            ))
        }) {
            let readings = "a decimal mark or a thousands separator; set decimal to point or comma";
            return Err(ambiguity(column, cell, readings));
        } else {
            self.notation.decimal
        };
        let mut roles = self.roles.clone();
        for (column, role) in roles
            .iter_mut()
            .enumerate()
            .filter(|(_, role)| **role == Role::Number)
        {
            *role = evidence[column].role(&expected[column]);
            let times = &evidence[column].times;
            if let (Role::Time { .. }, false, Some(cell)) =
                (role, times.is_settled(), &times.ambiguous)
            {
                let readings = "the day or the month first; set date_format, as in %d/%m/%Y";
                return Err(ambiguity(column, cell, readings));
            }
        }
        (self.notation.decimal, self.roles) = (decimal, roles);
        Ok(())
    }

    fn survey(&self, delimiter: u8, expected: &[Expected]) -> Result<Vec<Evidence>> {
        let mut evidence = vec![Evidence::default(); self.roles.len()];
        let is_read = |role: &Role| matches!(role, Role::Number | Role::Label | Role::Weight);
        let mut open = Vec::from_iter(self.roles.iter().map(is_read));
        let enough = (SURVEYED_CELLS / self.roles.len()).clamp(32, SURVEYED_ROWS);
        let mut rows = 0;
        for chunk in self.chunks(1 << 17)? {
            let chunk = chunk?;
            let mut cursor = Cursor::new(&chunk, delimiter);
            while cursor.next_record(usize::MAX).is_some() {
                let (start, mut column) = (cursor.at, 0);
                while cursor.in_record {
                    let cell = cursor.cell()?.trim_ascii();
                    if open.get(column) == Some(&true) {
                        let look = match (self.notation.look(cell), &expected[column]) {
                            // Such as a year, which only the model can tell from a number.
                            (Look::Number(_) | Look::Word, &Expected::Values(Some(kind)))
                                if time::parse_as(cell, kind).is_some() =>
                            {
                                Look::Time(kind, Fit::Both)
                            }
                            (look, _) => look,
                        };
                        evidence[column].add(look, cell, || chunk.line_at(start));
                    }
                    column += 1;
                }
                rows += 1;
                if rows % enough == 0
                    && !self.close_columns(&mut open, &evidence, expected, delimiter)
                {
                    return Ok(evidence);
                }
            }
        }
        Ok(evidence)
    }

    /// Ends the survey of the columns that have shown enough. Gives whether any is left.
    fn close_columns(
        &self,
        open: &mut [bool],
        evidence: &[Evidence],
        expected: &[Expected],
        delimiter: u8,
    ) -> bool {
        let numbers = || numerical(evidence, expected).map(|(_, evidence)| evidence);
        let lacks_decimal = self.notation.decimal == Decimal::Auto
            && !numbers().any(|evidence| evidence.numbers.is_settled())
            && (delimiter == b';'
                || numbers().any(|evidence| {
                    evidence
                        .doubtful_number(delimiter, self.doubts_points)
                        .is_some()
                }));
        for ((open, evidence), expected) in open.iter_mut().zip(evidence).zip(expected) {
            *open &= evidence.is_open(expected)
                || (lacks_decimal && evidence.role(expected) == Role::Number);
        }
        open.contains(&true)
    }
}
