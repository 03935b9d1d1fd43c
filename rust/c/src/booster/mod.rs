//! What a booster handle holds.

mod files;
mod inspect;
mod train;
mod training;

use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard};

use leafwise_core::{Model, ModelState, Result, Set, Trainer, ensure, fail};

use self::training::Training;
use crate::handles::{BoosterHandle, lock};
use crate::log;
use crate::status::call;

pub(crate) struct Booster {
    /// After a merge or a refit the model counts as finished, until a call needs a trainer again.
    pub state: ModelState,
    /// A loaded model has none.
    training: Option<Training>,
}

impl Booster {
    fn into_handle(state: ModelState, training: Option<Training>) -> BoosterHandle {
        BoosterHandle::new(Mutex::new(Self { state, training }))
    }

    fn training(&mut self) -> Result<(&mut Training, &mut ModelState)> {
        let Some(training) = &mut self.training else {
            fail!(
                Model,
                "a loaded model has no training data; merge it into a booster from \
                 LGBM_BoosterCreate"
            );
        };
        Ok((training, &mut self.state))
    }

    /// Runs `work` on a trainer that is up to date with the training set, and logs its warnings.
    fn train<T>(
        &mut self,
        work: impl FnOnce(&mut Trainer, &mut Training) -> Result<T>,
    ) -> Result<T> {
        let (training, state) = self.training()?;
        let trainer = match state {
            ModelState::Training(trainer) => trainer,
            ModelState::Finished(predictor) => {
                *state = training.resume(predictor.model())?.into();
                return self.train(work);
            }
        };
        training.follow_fields(trainer)?;
        let result = work(trainer, training);
        log::warn(trainer.take_warnings());
        result
    }

    /// As [`Booster::train`], for work that needs the scores of one dataset.
    fn score<T>(&mut self, set: Set, work: impl FnOnce(&mut Trainer) -> Result<T>) -> Result<T> {
        self.train(|trainer, _| {
            ensure!(
                !trainer.needs_raw_data(set),
                Data,
                "the model's earlier trees cannot be run on this dataset's bins; give the dataset \
                 their raw predictions as its init_score, and then merge them into a new booster"
            );
            work(trainer)
        })
    }
}

impl BoosterHandle {
    pub(crate) fn lock(&self) -> Result<MutexGuard<'_, Booster>> {
        lock(self.get()?)
    }

    pub(crate) fn read<T>(&self, work: impl FnOnce(&Model) -> Result<T>) -> Result<T> {
        work(self.lock()?.state.model())
    }
}

/// Frees a booster. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterFree(handle: BoosterHandle) -> c_int {
    call(|| handle.free())
}
