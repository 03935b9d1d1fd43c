//! Boosting on a GPU: opening the device, and keeping a booster's scores and metrics there.

mod check;
mod round;
mod scores;

use std::sync::Arc;

#[cfg(test)]
pub(crate) use check::compare_with_cpu;
use round::Training;

use super::{Set, TreeBooster};
use crate::backend::gpu::{Choice, Device, GpuMetric, Queue};
use crate::dataset::Metadata;
use crate::metric::Metric;
use crate::params::Params;
use crate::{Result, ensure};

/// A booster's hold on a device.
pub(super) struct Gpu {
    choice: Choice,
    queue: Queue,
    /// Made by the first round that needs it.
    training: Option<Training>,
}

impl Gpu {
    fn new(choice: Choice, device: Arc<Device>) -> Result<Self> {
        Ok(Gpu {
            choice,
            queue: Queue::new(device)?,
            training: None,
        })
    }

    /// The chosen device, once it has given the CPU's results.
    fn open(choice: Choice) -> Result<Self> {
        let device = Device::open(choice)?;
        device.check_once(|| check::compare_with_cpu(&device))?;
        Gpu::new(choice, device)
    }
}

pub(super) fn check_worker(params: &Params) -> Result<()> {
    ensure!(
        !params.uses_gpu(),
        Parameter,
        "several workers cannot train on GPUs; use one machine, or train with device=cpu"
    );
    Ok(())
}

/// A metric, and what it keeps on a GPU.
pub(crate) struct BoundMetric {
    pub metric: Metric,
    on_gpu: Option<GpuMetric>,
}

impl BoundMetric {
    /// [`Metric::all`].
    pub fn all(params: &Params, labels: &Metadata) -> Result<Vec<Self>> {
        let bound = |metric| BoundMetric {
            metric,
            on_gpu: None,
        };
        Ok(Metric::all(params, labels)?
            .into_iter()
            .map(bound)
            .collect())
    }
}

impl TreeBooster {
    /// Puts all scores where the parameters say: on their GPU, or on the host. It does nothing if
    /// they are there already.
    pub(super) fn use_chosen_device(&mut self) -> Result<()> {
        let choice = Choice::of(&self.params);
        if self.gpu.as_ref().map(|gpu| gpu.choice) != choice {
            self.gpu = choice.map(Gpu::open).transpose()?;
        }
        let queue = self.gpu.as_ref().map(|gpu| &gpu.queue);
        let mut all = [&mut self.train_scores].into_iter().chain(&mut self.valid);
        all.try_for_each(|scores| scores.move_to(queue, &self.pool))
    }

    /// Fails unless the next rounds could be trained where these new parameters say.
    pub(super) fn check_device_for(&self, params: &Params) -> Result<()> {
        params.check_gpu()?;
        if self.is_worker {
            check_worker(params)?;
        }
        match Choice::of(params) {
            Some(choice) if Some(choice) != Choice::of(&self.params) => Gpu::open(choice).map(drop),
            _ => Ok(()),
        }
    }

    pub(super) fn gpu_queue(&self) -> Option<&Queue> {
        self.gpu.as_ref().map(|gpu| &gpu.queue)
    }

    /// Says that the training data or the objective has changed.
    pub(super) fn forget_gpu_training(&mut self) {
        self.gpu.iter_mut().for_each(|gpu| gpu.training = None);
    }

    /// A metric's value, if the scores are on a GPU and it can be computed there.
    pub(super) fn evaluate_on_gpu(
        &mut self,
        set: Set,
        bound: &mut BoundMetric,
    ) -> Result<Option<f64>> {
        if self.gpu.is_none() {
            bound.on_gpu = None;
            return Ok(None);
        }
        let (scores, model, pool) = self.scores_mut(set)?;
        scores.catch_up(model, pool)?;
        let Some(scores) = &scores.gpu else {
            return Ok(None);
        };
        bound.on_gpu.take_if(|own| own.queue != scores.queue);
        let own = (bound.on_gpu).get_or_insert_with(|| GpuMetric::new(&scores.queue));
        own.evaluate(&bound.metric, &model.link, scores)
    }
}
