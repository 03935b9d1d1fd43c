//! Tells a column of measurements, such as `5 kg`, from labels that start with a number.

/// A few amounts, such as loans of `36 months` and `60 months`, serve well as categories.
const MOST_LABELS: usize = 12;
/// Enough for `day` and `days`. More endings mean labels, such as `1st`, `2nd` and `3rd`.
const MOST_UNITS: usize = 2;

/// The number and the unit in a cell. One letter straight after a whole number, as in seat `12A`,
/// is not taken for a unit.
pub(super) fn split(text: &[u8]) -> Option<(f64, &str)> {
    let text = text.trim_ascii();
    let is_numeral = |byte: &&u8| b"0123456789.,+-".contains(byte);
    let (numeral, rest) = text.split_at(text.iter().take_while(is_numeral).count());
    let number = |has_comma| super::cells::number(numeral, has_comma);
    let amount = number(false)
        .or_else(|| number(true))
        .filter(|amount| amount.is_finite())?;
    let rest = str::from_utf8(rest).ok()?;
    let unit = rest.trim_start();
    let is_unit = !unit.is_empty()
        && unit
            .chars()
            .all(|sign| sign.is_alphabetic() || "°²³/".contains(sign))
        && (rest.len() > 1 || amount.fract() != 0.0);
    is_unit.then_some((amount, unit))
}

/// The cells of one column that have a unit.
#[derive(Clone, Default)]
pub(super) struct Quantities {
    pub count: usize,
    /// Distinct ones, up to one past the limit.
    amounts: Vec<f64>,
    units: Vec<String>,
}

impl Quantities {
    pub fn add(&mut self, text: &[u8]) {
        let Some((amount, unit)) = split(text) else {
            return;
        };
        self.count += 1;
        if self.amounts.len() <= MOST_LABELS && !self.amounts.contains(&amount) {
            self.amounts.push(amount);
        }
        if self.units.len() <= MOST_UNITS && !self.units.iter().any(|known| known == unit) {
            self.units.push(unit.to_owned());
        }
    }

    /// Whether making them categories would lose their order, or part `5 kg` from a bare `5`.
    pub fn are_measurements(&self, bare_numbers: usize) -> bool {
        self.units.len() <= MOST_UNITS && (bare_numbers > 0 || self.amounts.len() > MOST_LABELS)
    }
}
