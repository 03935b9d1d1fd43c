//! Saabas's attribution, which follows only the row's own path.

use super::ensure_constant_leaves;
use super::paths::node_means;
use crate::Result;
use crate::model::Place;
use crate::predict::block::Aligned;
use crate::predict::job::{Engine, Job, PLAIN_STEP, Plan};
use crate::predict::output::Sink;
use crate::predict::scores::{base_score, for_each_linear_term};

pub fn explain_approximately(
    job: &Job,
    sink: Sink,
    check: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    ensure_constant_leaves(job)?;
    let trees = &job.model.trees[job.trees.clone()];
    let means: Vec<_> = trees.iter().map(node_means).collect();
    let (outputs, side) = (job.num_outputs(), job.model.num_features() + 1);
    let work = job.num_steps() * PLAIN_STEP + job.reading_work;
    let plan = Plan {
        engine: Engine::Plain,
        block_rows: 1,
        work,
    };
    job.run(
        plan,
        sink,
        check,
        |scratch: &mut Aligned, block, mut sink| {
            let (row, sums) = (block.raw_row(0), scratch.take(outputs * side)?);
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
                    place = if node.rule.goes_left(row[feature]) {
                        node.left
                    } else {
                        node.right
                    }
                    .place();
                    let below = match place {
                        Place::Node(below) => means[below],
                        Place::Leaf(leaf) => tree.leaves[leaf].value,
                    };
                    sums[feature] += below - means[index];
                }
            }
            sink.write(sums.len(), |column| column, |column, _| sums[column]);
            Ok(())
        },
    )
}
