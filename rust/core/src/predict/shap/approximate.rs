//! Saabas's attribution, which follows only the row's own path.

use crate::Result;
use crate::model::Place;
use crate::predict::buffers::AlignedBuffer;
use crate::predict::compiled::paths::node_means;
use crate::predict::engine::{Check, Job};
use crate::predict::output::OutputRows;
use crate::predict::scores::{base_score, for_each_linear_term};

pub fn explain_approximately(job: &Job, out: OutputRows, check: Check) -> Result<()> {
    job.ensure_constant_leaves()?;
    let (trees, plan) = (&job.model.trees[job.trees.clone()], job.plain_plan());
    let means: Vec<_> = trees.iter().map(node_means).collect();
    let (outputs, side) = (job.num_outputs(), job.model.num_features() + 1);
    let sources = job.model.derived.sources();
    job.run::<AlignedBuffer>(plan, out, check, |buffer, block, mut out| {
        let (row, sums) = (block.raw_row(0), buffer.take(outputs * side)?);
        sums.fill(0.0);
        for output in 0..outputs {
            sums[output * side + side - 1] = base_score(job, block.rows().start, output);
        }
        for_each_linear_term(job, block, 0, |feature, output, term| {
            sums[output * side + feature] = term
        });
        for (index, (tree, (means, expected))) in trees.iter().zip(&means).enumerate() {
            let sums = &mut sums[index % outputs * side..][..side];
            sums[side - 1] += expected;
            let mut place = tree.root().place();
            while let Place::Node(index) = place {
                let node = &tree.nodes[index];
                let feature = node.feature as usize;
                place = node.child_for(row[feature]).place();
                let below = match place {
                    Place::Node(below) => means[below],
                    Place::Leaf(leaf) => tree.leaves[leaf].value,
                };
                let columns = match feature.checked_sub(side - 1) {
                    Some(derived) => &sources[derived][..],
                    None => &[feature],
                };
                for &column in columns {
                    sums[column] += (below - means[index]) / columns.len() as f64;
                }
            }
        }
        out.write(0..sums.len(), |column, _| sums[column]);
        Ok(())
    })
}
