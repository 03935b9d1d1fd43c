//! The trainer's states that a model carries. `boost/resume.rs` writes and reads their words.

use std::collections::VecDeque;
use std::sync::Arc;

/// Past this many words (64 MB), the states of the earliest rounds are forgotten.
const MAX_EARLIER_WORDS: usize = 8 << 20;

/// Files are untrusted and models can be cut, so the trainer checks a state before use.
#[derive(Clone, Debug, Default)]
pub struct Resume {
    /// The state after the last round, which is the only one that a file holds.
    pub last: Vec<u64>,
    /// Counts of rounds, ascending, each with the state for a model that is cut there.
    earlier: VecDeque<(usize, Arc<[u64]>)>,
    earlier_words: usize,
}

impl Resume {
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Keeps the first state that is given for a cut after `rounds`, and forgets later rounds.
    pub fn keep(&mut self, rounds: usize, state: &[u64]) {
        self.forget_after(rounds);
        if state.is_empty() || self.kept(rounds).is_some() {
            return;
        }
        self.earlier.push_back((rounds, state.into()));
        self.earlier_words += state.len();
        while self.earlier_words > MAX_EARLIER_WORDS
            && let Some((_, oldest)) = self.earlier.pop_front()
        {
            self.earlier_words -= oldest.len();
        }
    }

    /// The state that was kept for a cut after `rounds`.
    pub fn kept(&self, rounds: usize) -> Option<&[u64]> {
        let place = self.earlier.binary_search_by_key(&rounds, |each| each.0);
        Some(&self.earlier[place.ok()?].1)
    }

    /// Each state that is kept, with its count of rounds.
    pub fn earlier(&self) -> impl Iterator<Item = (usize, &[u64])> {
        self.earlier
            .iter()
            .map(|(rounds, state)| (*rounds, &**state))
    }

    /// Keeps these states in place of the present ones.
    pub fn set_earlier(&mut self, states: &[(usize, Vec<u64>)]) {
        (self.earlier, self.earlier_words) = Default::default();
        (states.iter()).for_each(|(rounds, state)| self.keep(*rounds, state));
    }

    /// The states of a model that is cut after `rounds`.
    pub(super) fn cut(&self, rounds: usize) -> Self {
        let earlier = self.earlier.iter().take_while(|each| each.0 <= rounds);
        Self {
            last: self.kept(rounds).unwrap_or(&self.last).to_vec(),
            earlier_words: earlier.clone().map(|each| each.1.len()).sum(),
            earlier: earlier.cloned().collect(),
        }
    }

    fn forget_after(&mut self, rounds: usize) {
        let first = self.earlier.partition_point(|each| each.0 <= rounds);
        for (_, state) in self.earlier.drain(first..) {
            self.earlier_words -= state.len();
        }
    }
}

/// A model equals what its file loads as.
impl PartialEq for Resume {
    fn eq(&self, other: &Self) -> bool {
        self.last == other.last
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_latest_states_are_kept_once_they_are_large() {
        let mut resume = Resume::default();
        for rounds in [1, 2, 3, 4, 3] {
            resume.keep(rounds, &vec![rounds as u64; MAX_EARLIER_WORDS / 3]);
        }
        let firsts = [1, 2, 3, 4].map(|rounds| resume.kept(rounds).map(|state| state[0]));
        assert_eq!(firsts, [None, Some(2), Some(3), None]);
    }
}
