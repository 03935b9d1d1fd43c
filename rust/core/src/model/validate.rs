//! The checks that make a loaded model safe to run.

use super::{Child, Model, Place, Rule, Tree};
use crate::params::MAX_OUTPUTS;
use crate::{Result, ensure};

/// The most trees grown side by side for one output.
const MAX_PARALLEL_TREES: usize = 1 << 24;

impl Model {
    /// Checks all but the trees themselves, which [`Tree::validated`] covers.
    pub(super) fn check_shape(&self) -> Result<()> {
        let (features, outputs) = (self.num_features(), self.trees_per_iteration);
        ensure!(
            (1..=MAX_OUTPUTS).contains(&outputs) && (1..=MAX_OUTPUTS).contains(&self.num_class),
            Model,
            "the number of classes or outputs must be from 1 to {MAX_OUTPUTS}"
        );
        ensure!(
            self.link.num_outputs() == outputs,
            Model,
            "its objective has {} outputs, but its trees have {outputs}",
            self.link.num_outputs()
        );
        ensure!(
            (1..=MAX_PARALLEL_TREES).contains(&self.num_parallel_tree),
            Model,
            "num_parallel_tree must be from 1 to {MAX_PARALLEL_TREES}"
        );
        ensure!(
            self.trees.len().is_multiple_of(self.trees_per_round()),
            Model,
            "its {} trees do not make whole rounds of {}",
            self.trees.len(),
            self.trees_per_round()
        );
        ensure!(
            [0, features].contains(&self.monotone_constraints.len()),
            Model,
            "monotone_constraints does not have one value for each feature"
        );
        ensure!(
            [0, outputs].contains(&self.base_scores.len()) && all_finite(&self.base_scores),
            Model,
            "base_score is not one number in the objective's range for each output"
        );
        if let Some(linear) = &self.linear {
            ensure!(
                self.trees.is_empty()
                    && (linear.weights.len(), linear.bias.len()) == (features * outputs, outputs)
                    && all_finite(&linear.weights)
                    && all_finite(&linear.bias),
                Model,
                "its linear weights are not one finite number for each feature and output"
            );
        }
        (self.counts.as_ref()).map_or(Ok(()), |counts| counts.validate(features))
    }
}

fn all_finite(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
}

impl Tree {
    /// Checks every index and value, and renumbers the nodes if a child precedes its parent.
    pub(super) fn validated(mut self, num_features: usize) -> Result<Self> {
        self.check_values(num_features)?;
        if !self.check_children()? {
            self.renumber()?;
        }
        Ok(self)
    }

    fn check_values(&self, num_features: usize) -> Result<()> {
        let models = || self.linear.iter().flatten();
        let features = self.nodes.iter().map(|node| &node.feature);
        for &feature in features.chain(models().flat_map(|model| &model.features)) {
            ensure!(
                (feature as usize) < num_features,
                Model,
                "it uses feature {feature}, but the model has {num_features} features"
            );
        }
        for (index, node) in self.nodes.iter().enumerate() {
            let is_sound = match &node.rule {
                Rule::Numerical { threshold, .. } => !threshold.is_nan(),
                Rule::Categorical { categories, .. } => {
                    categories.is_sorted_by(|a, b| a < b)
                        && categories.last() <= Some(&(i32::MAX as u32))
                }
            };
            ensure!(is_sound, Model, "node {index} has an invalid threshold");
        }
        ensure!(
            self.leaves.iter().all(|leaf| leaf.value.is_finite())
                && models().all(|leaf| leaf.constant.is_finite() && all_finite(&leaf.coefficients)),
            Model,
            "a leaf's value is not finite"
        );
        Ok(())
    }

    /// Checks that nothing has two parents and the root has none. Tells whether every child node
    /// follows its parent, which then proves that all are reached from the root.
    fn check_children(&self) -> Result<bool> {
        let (nodes, leaves) = (self.nodes.len(), self.leaves.len());
        let mut has_parent = vec![false; nodes + leaves];
        let mut is_ordered = true;
        for (index, node) in self.nodes.iter().enumerate() {
            for child in [node.left, node.right] {
                let slot = match child.place() {
                    Place::Node(below) => {
                        is_ordered &= below > index;
                        (1..nodes).contains(&below).then_some(below)
                    }
                    Place::Leaf(leaf) => (leaf < leaves).then_some(nodes + leaf),
                };
                ensure!(
                    slot.is_some_and(|slot| !std::mem::replace(&mut has_parent[slot], true)),
                    Model,
                    "node {index} has a child ({}) that is out of range, the root, or shared",
                    child.0
                );
            }
        }
        Ok(is_ordered)
    }

    fn renumber(&mut self) -> Result<()> {
        let order: Vec<usize> = (self.preorder())
            .filter(|visit| !visit.child.is_leaf())
            .map(|visit| visit.child.0 as usize)
            .collect();
        ensure!(
            order.len() == self.nodes.len(),
            Model,
            "some of its nodes form a cycle"
        );
        let mut new_index = vec![0; order.len()];
        for (new, &old) in order.iter().enumerate() {
            new_index[old] = new;
        }
        self.nodes = order.iter().map(|&old| self.nodes[old].clone()).collect();
        for node in &mut self.nodes {
            for child in [&mut node.left, &mut node.right] {
                if let Place::Node(old) = child.place() {
                    *child = Child::node(new_index[old]);
                }
            }
        }
        Ok(())
    }
}
