//! Cox's proportional hazards, with Breslow's rule for ties. A negative label is a censored time.

use super::labels::{Labels, Weights};
use super::row_blocks::Round;
use crate::math::{exp, ln};
use crate::params::Domain;
use crate::{Result, memory, vectorised};

/// The least hessian, as a share of the gradient's size. It bounds a leaf's Newton step.
const LEAST_HESSIAN: f32 = 0.005;
/// Scores beyond this are pulled back. Where the features order the times perfectly, the likelihood
/// has no maximum, and hazards would grow until they overflow.
const LARGEST_SCORE: f64 = 40.0;

pub(crate) struct Cox {
    /// The rows in order of time.
    subjects: Vec<Subject>,
    weights: Weights,
}

struct Subject {
    row: u32,
    weight: f32,
    has_event: bool,
    time: f64,
}

impl Cox {
    pub fn new(source: &Labels) -> Result<Cox> {
        let (labels, weights) = (source.checked(Domain::Real)?, source.weights()?);
        let mut subjects = memory::collected((0..labels.len()).map(|row| Subject {
            row: row as u32,
            weight: weights.get(row) as f32,
            has_event: labels.get(row) > 0.0,
            time: labels.get(row).abs(),
        }))?;
        subjects.sort_unstable_by_key(|subject| (subject.time.to_bits(), subject.row));
        Ok(Cox { subjects, weights })
    }

    /// Calls `visit` for each group of tied subjects in order of time, with their hazards and
    /// the summed hazard of all who are still at risk.
    fn for_each_time(
        &self,
        scores: &[f64],
        mut visit: impl FnMut(&[Subject], &[f64], f64),
    ) -> Result<()> {
        let highest = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let score = |subject: &Subject| scores[subject.row as usize];
        let mut hazards = memory::collected(self.subjects.iter().map(score))?;
        vectorised! {
            for hazard in &mut hazards {
                *hazard = exp((*hazard - highest).max(-300.0));
            }
        }
        // Summed from the end, as subtracting those who leave would cancel.
        let (mut at_risk, mut sum) = (memory::copied(&hazards)?, 0.0);
        for (at_risk, subject) in at_risk.iter_mut().zip(&self.subjects).rev() {
            sum += *at_risk * f64::from(subject.weight);
            *at_risk = sum;
        }
        let mut first = 0;
        for tied in self.subjects.chunk_by(|a, b| a.time == b.time) {
            let hazards = &hazards[first..first + tied.len()];
            visit(tied, hazards, at_risk[first].max(1e-150));
            first += tied.len();
        }
        Ok(())
    }

    pub(super) fn gradients(&self, round: &mut Round) -> Result<()> {
        let (scores, gradients, hessians) =
            (round.scores, &mut *round.gradients, &mut *round.hessians);
        let (mut first_order, mut second_order) = (0.0, 0.0);
        self.for_each_time(scores, |tied, hazards, at_risk| {
            let events: f64 = tied.iter().map(Subject::event_weight).sum();
            let inverse = 1.0 / at_risk;
            first_order += events * inverse;
            second_order += events * inverse * inverse;
            for (subject, &hazard) in tied.iter().zip(hazards) {
                let (row, expected) = (subject.row as usize, hazard * first_order);
                let overlap = f64::from(subject.weight) * hazard * hazard * second_order;
                let gradient = (expected - f64::from(subject.has_event)) as f32;
                let hessian = ((expected - overlap) as f32).max(LEAST_HESSIAN * gradient.abs());
                let excess =
                    (scores[row] - scores[row].clamp(-LARGEST_SCORE, LARGEST_SCORE)) as f32;
                gradients[row] = gradient + excess;
                hessians[row] = hessian + f32::from(excess != 0.0);
            }
        })?;
        self.weights.apply(0, gradients);
        self.weights.apply(0, hessians);
        Ok(())
    }

    /// The negative log of the partial likelihood, for each event.
    pub fn mean_loss(&self, scores: &[f64]) -> Result<f64> {
        let (mut loss, mut events) = (0.0, 0.0);
        self.for_each_time(scores, |tied, hazards, at_risk| {
            for (subject, &hazard) in tied.iter().zip(hazards).filter(|pair| pair.0.has_event) {
                loss += subject.event_weight() * ln(at_risk / hazard);
                events += subject.event_weight();
            }
        })?;
        Ok(if events > 0.0 { loss / events } else { 0.0 })
    }
}

impl Subject {
    fn event_weight(&self) -> f64 {
        f64::from(self.weight) * f64::from(self.has_event)
    }
}
