//! Outputs of linear leaves.

use crate::model::Tree;

/// Leaves with more terms than this are not padded.
const MAX_PADDED_TERMS: usize = 16;

/// Adds the output of each row's leaf to its score. `row(position)` gives a whole row, and `terms`
/// is scratch space.
#[inline]
pub fn add_outputs<'a>(
    tree: &Tree,
    leaves: &[u32],
    row: impl Fn(usize) -> &'a [f64],
    terms: &mut Vec<(u32, f64)>,
    scores: &mut [f64],
) {
    let exact = |leaf: usize, row: &[f64]| tree.leaf_output(leaf, |feature| row[feature]);
    let rows = scores.iter_mut().zip(leaves).enumerate();
    // Padding pays only if the rows outnumber the leaves.
    let models = tree
        .linear
        .as_deref()
        .filter(|all| all.len() < leaves.len());
    let models = models.unwrap_or_default();
    let Some(width @ 1..=MAX_PADDED_TERMS) = models.iter().map(|model| model.features.len()).max()
    else {
        return rows
            .for_each(|(position, (score, &leaf))| *score += exact(leaf as usize, row(position)));
    };
    // With as many terms in every leaf, the loop over them has no branch to mispredict. The extra
    // terms add zero, or else make the output NaN, as a missing value does.
    terms.clear();
    for model in models {
        let own = (model.features.iter().copied()).zip(model.coefficients.iter().copied());
        let padding = (model.features.first().copied().unwrap_or(0), 0.0);
        terms.extend(own.chain(std::iter::repeat(padding)).take(width));
    }
    for (position, (score, &leaf)) in rows {
        let (leaf, row) = (leaf as usize, row(position));
        let add =
            |sum, &(feature, coefficient): &(u32, f64)| sum + coefficient * row[feature as usize];
        let output = terms[leaf * width..][..width]
            .iter()
            .fold(models[leaf].constant, add);
        *score += match output.is_nan() {
            true => exact(leaf, row),
            false => output,
        };
    }
}
