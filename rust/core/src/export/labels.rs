//! The steps that find a label's code, under any spelling that `predict` would match.
//!
//! The tables are made by asking `predict`'s own matching, so that its rules stay in one place.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use rustc_hash::FxHashSet;
use unicode_normalization::char::canonical_combining_class;

use super::program::{Function, InputKind, MISSING, Program, Step, UNKNOWN, Value, WHOLE_LIMIT};
use super::trees::Tree;
use crate::data::{Label, Labels, Schema, folded};
use crate::{Result, ensure};

/// The numbers that [`Step::SpelledNumber`] reads. Longer ones could overflow, which is an error in
/// some hosts.
pub const NUMBER_PATTERN: &str =
    "[-+]?([0-9]{1,40}([.][0-9]{0,40})?|[.][0-9]{1,40})([eE][-+]?0?[0-9]{1,2})?";
/// The most characters that one character folds to.
pub const LONGEST_FOLD: usize = 4;
/// No later character has a letter case or an accent.
const LAST_FOLDED: char = '\u{2ffff}';
/// The most ways in which the accents of one label may be ordered.
const MAX_ACCENT_ORDERS: usize = 4096;

/// How to match text in other padding, letter case or Unicode form: remove its [`padding`], make
/// the `replacements`, and look the result up in `codes`.
pub struct Folding {
    /// Only those that can lead to a label. They may be made all at once, or in this order.
    pub replacements: Vec<(char, &'static str)>,
    /// Ascending by text.
    pub codes: Vec<(String, u32)>,
}

/// The characters that count as padding.
pub fn padding() -> impl Iterator<Item = char> {
    ('\0'..='\u{3000}').filter(|letter| letter.is_whitespace())
}

/// The code of a column that has labels, or [`UNKNOWN`].
pub fn code(program: &mut Program, schema: &Schema, column: usize) -> Result<Value> {
    let Some(labels) = schema.labels(column) else {
        return Ok(MISSING);
    };
    let code_of = |label: Label| schema.code_of(labels, &label);
    if program.inputs[column].kind != InputKind::Text {
        let seconds = program.push(Step::Number { column });
        let code = NumberCodes::new(labels, |number| code_of(Label::Float(number)))?
            .look_up(program, seconds);
        return Ok(program.if_at_most(seconds, f64::INFINITY, code, MISSING));
    }

    let mut codes = BTreeMap::new();
    for text in labels.iter().map(Label::to_string) {
        codes.extend(code_of(text.as_str().into())?.map(|code| (text, code)));
    }
    let mut code = match Vec::from_iter(codes) {
        codes if codes.is_empty() => MISSING,
        codes => program.push(Step::Code { column, codes }),
    };
    // This spelling is no label's own, so only its number can match.
    let numbers = NumberCodes::new(labels, |number| {
        code_of(Label::Text(format!("{number:+e}")))
    })?;
    let are_all_numbers = numbers.count == labels.len();
    if numbers.count > 0 {
        let number = program.push(Step::SpelledNumber {
            column,
            ignores_padding: schema.has_kinds() && labels.iter().all(|l| l.number().is_some()),
        });
        let by_number = numbers.look_up(program, number);
        code = program.if_at_most(code, UNKNOWN, by_number, code);
    }
    if schema.has_kinds()
        && !are_all_numbers
        && let Some(folding) = Folding::new(labels, &schema.name(column))?
    {
        code = program.push(Step::FoldedCode {
            column,
            exact: code,
            folding,
        });
    }
    Ok(code)
}

/// The numbers that match some label.
#[derive(Default)]
struct NumberCodes {
    /// The labels that a number can match.
    count: usize,
    wholes: BTreeMap<i64, f64>,
    /// The least and greatest of some neighbouring numbers, and their code. A fraction also matches
    /// when it has been through single precision or fewer digits.
    ranges: Vec<(f64, f64, f64)>,
}

impl NumberCodes {
    fn new(labels: &Labels, code_of: impl Fn(f64) -> Result<Option<u32>>) -> Result<Self> {
        let mut found = Self::default();
        for number in labels.iter().filter_map(Label::number) {
            let Some(code) = code_of(number)?.filter(|_| number.abs() < WHOLE_LIMIT) else {
                continue;
            };
            found.count += 1;
            if number.fract() == 0.0 {
                found.wholes.insert(number as i64, code.into());
                continue;
            }
            let matches = |number| Ok(code_of(number)? == Some(code));
            let (single, own) = (number as f32, found.ranges.len());
            let printed = single.to_string().parse().unwrap_or(number);
            for seed in [number, single.into(), printed] {
                let mut known = found.ranges[own..].iter();
                if !known.any(|range| (range.0..=range.1).contains(&seed)) && matches(seed)? {
                    let ends = (furthest(seed, -1, matches)?, furthest(seed, 1, matches)?);
                    (found.ranges).push((ends.0.min(ends.1), ends.0.max(ends.1), code.into()));
                }
            }
        }
        found
            .ranges
            .sort_by(|left, right| left.0.total_cmp(&right.0));
        Ok(found)
    }

    /// The code of `number`, or [`UNKNOWN`] even if it is missing.
    fn look_up(self, program: &mut Program, number: Value) -> Value {
        let mut code = Value::Constant(UNKNOWN);
        if !self.wholes.is_empty() {
            let held = program.clamp(number, -WHOLE_LIMIT, WHOLE_LIMIT);
            let floor = program.apply(Function::Floor, held);
            let whole = program.if_at_most(held, floor, floor, MISSING);
            code = program.lookup(whole, self.wholes.into_iter().collect(), UNKNOWN);
        }
        if !self.ranges.is_empty() {
            let tree = Tree::of_ranges(program.step_of(number), &self.ranges, UNKNOWN);
            let (start, trees) = (0.0, vec![tree]);
            let by_range = program.push(Step::Trees { start, trees });
            code = match code {
                Value::Constant(_) => by_range,
                Value::Step(_) => program.if_at_most(code, UNKNOWN, by_range, code),
            };
        }
        code
    }
}

/// The end of the run of matching numbers around `seed`, away from zero or toward it.
fn furthest(seed: f64, direction: i64, matches: impl Fn(f64) -> Result<bool>) -> Result<f64> {
    let moved = |steps: i64| f64::from_bits(seed.to_bits().wrapping_add_signed(direction * steps));
    let (mut inside, mut outside) = (0, 1);
    while matches(moved(outside))? {
        (inside, outside) = (outside, 2 * outside);
    }
    while outside - inside > 1 {
        let middle = inside.midpoint(outside);
        match matches(moved(middle))? {
            true => inside = middle,
            false => outside = middle,
        }
    }
    Ok(moved(inside))
}

impl Folding {
    /// `None` if `predict` would match no text in this way.
    fn new(labels: &Labels, name: &str) -> Result<Option<Self>> {
        let mut codes = Vec::new();
        for (text, code) in labels.index()?.foldable_texts()? {
            let orders = accent_orders(folded(text).collect());
            ensure!(
                orders.len() <= MAX_ACCENT_ORDERS,
                Model,
                "cannot export the label '{text}' of '{name}', as its stacked accents can be \
                 written in more than {MAX_ACCENT_ORDERS} orders"
            );
            codes.extend(orders.iter().map(|order| (String::from_iter(order), code)));
        }
        codes.sort_unstable();
        let parts = FxHashSet::from_iter(codes.iter().flat_map(|(text, _)| short_parts(text)));
        let is_in_a_label = |letter: char| parts.contains(&*letter.encode_utf8(&mut [0; 4]));
        let mut replacements: Vec<_> = (all_folds().iter())
            .filter(|(letter, fold)| parts.contains(fold.as_str()) || is_in_a_label(*letter))
            .map(|(letter, fold)| (*letter, fold.as_str()))
            .collect();
        // `ẞ` folds to `ß`, which must not then be folded again.
        replacements.sort_by_key(|&(letter, _)| !is_in_a_label(letter));
        Ok((!codes.is_empty()).then_some(Self {
            replacements,
            codes,
        }))
    }
}

/// Each run of up to [`LONGEST_FOLD`] characters.
fn short_parts(text: &str) -> impl Iterator<Item = &str> {
    text.char_indices().flat_map(move |(start, _)| {
        let letters = text[start..].char_indices().take(LONGEST_FOLD);
        letters.map(move |(offset, last)| &text[start..start + offset + last.len_utf8()])
    })
}

/// Every character that folding changes inside a text, with what it becomes.
fn all_folds() -> &'static [(char, String)] {
    static FOLDS: OnceLock<Vec<(char, String)>> = OnceLock::new();
    FOLDS.get().unwrap_or_else(|| {
        let fold = |letter: char| {
            // The brackets keep a space from being taken for padding.
            let fold = String::from_iter(folded(&String::from_iter(['[', letter, ']'])));
            let fold = &fold[1..fold.len() - 1];
            (!fold.chars().eq([letter])).then(|| (letter, fold.to_owned()))
        };
        // Made outside the cell's lock, which a forked child could inherit.
        let folds = ('\0'..=LAST_FOLDED).filter_map(fold).collect();
        FOLDS.get_or_init(|| folds)
    })
}

/// Folding sorts the accents on a letter, which replacing characters cannot. So a label is listed
/// under each order that sorts to it, or under more than [`MAX_ACCENT_ORDERS`] of them.
fn accent_orders(sorted: Vec<char>) -> BTreeSet<Vec<char>> {
    let (mut orders, mut pending) = (BTreeSet::new(), vec![sorted]);
    while let Some(order) = pending.pop().filter(|_| orders.len() <= MAX_ACCENT_ORDERS) {
        if orders.contains(&order) {
            continue;
        }
        for (place, pair) in order.windows(2).enumerate() {
            if (1..canonical_combining_class(pair[1])).contains(&canonical_combining_class(pair[0]))
            {
                let mut swapped = order.clone();
                swapped.swap(place, place + 1);
                pending.push(swapped);
            }
        }
        orders.insert(order);
    }
    orders
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_on_folding_hold_for_all_of_unicode() {
        let longest = all_folds()
            .iter()
            .map(|(_, fold)| fold.chars().count())
            .max();
        assert!(longest <= Some(LONGEST_FOLD));
        let is_kept = |letter: char| folded(letter.encode_utf8(&mut [0; 4])).eq([letter]);
        assert!((LAST_FOLDED..=char::MAX).all(is_kept));
        let all = ('\0'..=char::MAX).filter(|letter| letter.is_whitespace());
        assert!(all.eq(padding()));
    }
}
