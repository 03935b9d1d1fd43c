//! The objectives whose gradients the device computes from its own scores.

use super::queue::{Buffer, Queue};
use super::types::{
    self, GAMMA_LOSS, LOGISTIC_LOSS, POISSON_LOSS, SOFTMAX_LOSS, SQUARED_LOSS, TWEEDIE_LOSS,
};
use super::{GpuBackend, GpuScores, launch};
use crate::Result;
use crate::objective::{Objective, Pointwise, Softmax};
use crate::params::Loss;

pub struct GpuObjective {
    queue: Queue,
    /// One for each output.
    losses: Vec<types::Loss>,
    has_unit_hessians: bool,
    labels: Buffer<f64>,
    weights: Buffer<f32>,
    /// Each row's part of [`GpuObjective::loss_along`], and their sum.
    row_losses: Buffer<f64>,
    sum: Buffer<f64>,
}

impl GpuObjective {
    /// `None` if the host must compute this objective's gradients.
    pub fn new(queue: &Queue, objective: &Objective) -> Result<Option<Self>> {
        let (losses, labels, weights) = match (objective.pointwise(), objective.softmax()) {
            (Some(loss), _) => (pointwise_losses(loss), &loss.labels, &loss.weights),
            (_, Some(loss)) => (Some(softmax_losses(loss)), &loss.labels, &loss.weights),
            _ => return Ok(None),
        };
        let Some(losses) = losses else {
            return Ok(None);
        };
        Ok(Some(GpuObjective {
            losses,
            has_unit_hessians: objective.has_constant_hessian(),
            labels: queue.upload(&labels.doubles()?)?,
            weights: queue.upload(weights.all().unwrap_or_default())?,
            row_losses: queue.empty(),
            sum: queue.allocate(1)?,
            queue: queue.clone(),
        }))
    }

    /// Gives the back end the gradients and hessians of every output.
    pub fn compute(&self, scores: &GpuScores, backend: &mut GpuBackend) -> Result<()> {
        backend.has_unit_hessians = self.has_unit_hessians;
        let (queue, labels, weights) = (&self.queue, &self.labels, &self.weights);
        let (groups, scores, out) = (
            queue.groups_for(scores.bins.rows),
            &scores.sums,
            &backend.pairs,
        );
        match &self.losses[0] {
            loss if loss.kind == SOFTMAX_LOSS => {
                launch! { queue, softmax_gradients[groups], loss, scores, labels, weights, out }
            }
            _ => self.losses.iter().try_for_each(|loss| {
                launch! { queue, pointwise_gradients[groups], loss, scores, labels, weights, out }
            }),
        }
    }

    /// [`Objective::loss_along`] for one of the leaves of [`GpuBackend::find_leaves`].
    pub fn loss_along(
        &mut self,
        (scores, backend): (&GpuScores, &GpuBackend),
        output: usize,
        leaf: usize,
        step: f64,
    ) -> Result<f64> {
        let (queue, loss) = (&self.queue, &self.losses[output]);
        self.row_losses.reserve(scores.bins.rows)?;
        launch! {
            queue, leaf_losses[queue.groups_for(scores.bins.rows)],
            loss, &scores.sums, &self.labels, &self.weights, &backend.leaves, &(leaf as u32), &step,
            &self.row_losses
        }?;
        launch! { queue, sum_in_order[1], &self.row_losses, &loss.rows, &self.sum, &0u32 }?;
        Ok(self.sum.download(0..1)?[0])
    }
}

fn pointwise_losses(objective: &Pointwise) -> Option<Vec<types::Loss>> {
    let losses = objective.outputs.iter().zip(0..).map(|(output, index)| {
        let (kind, argument) = match output.loss {
            Loss::Squared => (SQUARED_LOSS, 0.0),
            Loss::Logistic(slope) => (LOGISTIC_LOSS, slope),
            Loss::Poisson(damping) => (POISSON_LOSS, damping),
            Loss::Gamma => (GAMMA_LOSS, 0.0),
            Loss::Tweedie(power) => (TWEEDIE_LOSS, power),
            _ => return None,
        };
        Some(types::Loss {
            argument,
            first_label: output.offset as u64,
            class_weights: output.class_weights.unwrap_or((1.0, 1.0)).into(),
            kind,
            rows: objective.rows as u32,
            output: index,
            num_outputs: objective.outputs.len() as u32,
            has_classes: output.class.is_some().into(),
            has_weights: objective.weights.all().is_some().into(),
            spare_bits: objective.spare_bits,
            padding: 0,
        })
    });
    losses.collect()
}

fn softmax_losses(objective: &Softmax) -> Vec<types::Loss> {
    let loss = |output| types::Loss {
        argument: objective.hessian_factor.into(),
        first_label: 0,
        class_weights: [1.0; 2],
        kind: SOFTMAX_LOSS,
        rows: objective.rows as u32,
        output,
        num_outputs: objective.classes as u32,
        has_classes: 1,
        has_weights: objective.weights.all().is_some().into(),
        spare_bits: objective.spare_bits,
        padding: 0,
    };
    (0..objective.classes as u32).map(loss).collect()
}
