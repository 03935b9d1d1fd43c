//! Cox's proportional hazards, with Breslow's rule for ties. A negative label is a censored time.

use super::labels::{Labels, Weights};
use crate::math::{exp, ln};
use crate::params::{Domain, Params};
use crate::{Result, memory, vectorised};

pub(crate) struct Cox {
    /// The rows in order of time.
    subjects: Vec<Subject>,
    weights: Weights,
    /// XGBoost leaves weights out of the risk sets, and counts tied events one row at a time.
    has_plain_risk_sets: bool,
}

struct Subject {
    row: u32,
    /// What it counts for in a risk set.
    mass: f32,
    has_event: bool,
    ties_with_next: bool,
}

impl Cox {
    pub fn new(params: &Params, source: &Labels) -> Result<Cox> {
        let (metadata, labels) = (source.metadata, source.checked(Domain::Real)?);
        let (labels, weights) = (labels.doubles()?, source.weights()?);
        let time = |row: u32| labels[row as usize].abs();
        let mut order = memory::with_capacity(metadata.num_rows)?;
        order.extend(0..metadata.num_rows as u32);
        order.sort_unstable_by_key(|&row| (time(row).to_bits(), row));
        let mut subjects = memory::with_capacity(order.len())?;
        subjects.extend(order.iter().enumerate().map(|(rank, &row)| {
            Subject {
                row,
                mass: if params.conventions().has_plain_risk_sets {
                    1.0
                } else {
                    weights.get(row as usize) as f32
                },
                has_event: labels[row as usize] > 0.0,
                ties_with_next: order
                    .get(rank + 1)
                    .is_some_and(|&next| time(next) == time(row)),
            }
        }));
        Ok(Cox {
            subjects,
            weights,
            has_plain_risk_sets: params.conventions().has_plain_risk_sets,
        })
    }

    /// Calls `visit` for each group of tied subjects in order of time, with their hazards and
    /// the summed hazard of all who are still at risk.
    fn for_each_time(
        &self,
        scores: &[f64],
        mut visit: impl FnMut(&[Subject], &[f64], f64),
    ) -> Result<()> {
        let highest = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let mut hazards = memory::collected(
            self.subjects
                .iter()
                .map(|subject| scores[subject.row as usize]),
        )?;
        vectorised! {
            for hazard in &mut hazards {
                *hazard = exp((*hazard - highest).max(-300.0));
            }
        }
        // Summed from the end, as subtracting those who leave would cancel.
        let (mut at_risk, mut sum) = (memory::copied(&hazards)?, 0.0);
        for (at_risk, subject) in at_risk.iter_mut().zip(&self.subjects).rev() {
            sum += *at_risk * f64::from(subject.mass);
            *at_risk = sum;
        }
        let mut first = 0;
        for tied in self
            .subjects
            .split_inclusive(|subject| !subject.ties_with_next)
        {
            visit(
                tied,
                &hazards[first..first + tied.len()],
                at_risk[first].max(1e-150),
            );
            first += tied.len();
        }
        Ok(())
    }

    pub fn gradients(
        &self,
        scores: &[f64],
        gradients: &mut [f32],
        hessians: &mut [f32],
    ) -> Result<()> {
        // With no L2 penalty by default, only a floor under the hessian bounds a leaf's step.
        let least_share = if self.has_plain_risk_sets { 0.0 } else { 0.005 };
        let (mut first_order, mut second_order) = (0.0, 0.0);
        self.for_each_time(scores, |tied, hazards, at_risk| {
            let (inverse, batch) = (
                1.0 / at_risk,
                if self.has_plain_risk_sets {
                    1
                } else {
                    tied.len()
                },
            );
            for (tied, hazards) in tied.chunks(batch).zip(hazards.chunks(batch)) {
                let events: f64 = tied.iter().map(Subject::event_mass).sum();
                first_order += events * inverse;
                second_order += events * inverse * inverse;
                for (subject, &hazard) in tied.iter().zip(hazards) {
                    let (row, expected) = (subject.row as usize, hazard * first_order);
                    let overlap = f64::from(subject.mass) * hazard * hazard * second_order;
                    gradients[row] = (expected - f64::from(subject.has_event)) as f32;
                    hessians[row] =
                        ((expected - overlap) as f32).max(least_share * gradients[row].abs());
                }
            }
        })?;
        self.weights.apply(0, gradients);
        self.weights.apply(0, hessians);
        Ok(())
    }

    /// Adding a constant to every score changes nothing, yet XGBoost starts with a Newton step.
    pub fn start(&self) -> Result<f64> {
        let rows = self.subjects.len();
        let (mut gradients, mut hessians) = (memory::zeroed(rows)?, memory::zeroed(rows)?);
        self.gradients(&memory::zeroed(rows)?, &mut gradients, &mut hessians)?;
        let sum = |values: &[f32]| values.iter().map(|&value| f64::from(value)).sum::<f64>();
        Ok(-sum(&gradients) / sum(&hessians).max(1e-6))
    }

    /// The negative log of the partial likelihood, for each event.
    pub fn mean_loss(&self, scores: &[f64]) -> Result<f64> {
        let (mut loss, mut events) = (0.0, 0.0);
        self.for_each_time(scores, |tied, hazards, at_risk| {
            for (subject, &hazard) in tied.iter().zip(hazards).filter(|pair| pair.0.has_event) {
                loss += subject.event_mass() * ln(at_risk / hazard);
                events += subject.event_mass();
            }
        })?;
        Ok(if events > 0.0 { loss / events } else { 0.0 })
    }
}

impl Subject {
    fn event_mass(&self) -> f64 {
        f64::from(self.mass) * f64::from(self.has_event)
    }
}
