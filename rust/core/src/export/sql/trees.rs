//! Trees as CASE expressions.
//!
//! SQLite's parser takes only about a dozen nested CASEs. So of a split's two children, the one
//! that nests less goes into a branch, and the other carries on the same list of branches.

use super::layers::Term;
use super::{SqlDialect, Writer, grouped};
use crate::export::trees::{Leaf, Split, Test, Tree, number_of, steps_read};
use crate::model::{Child, Place};

/// A subtree that would nest deeper joins its parent's list, after the parent's conditions.
const MAX_NESTING: usize = 7;
/// PostgreSQL hashes a longer list, and its planner charges every row for making the table.
const UNHASHED_IN_POSTGRES: usize = 8;

impl Writer<'_> {
    pub(super) fn trees(&mut self, start: f64, trees: &[Tree]) -> Term {
        let mut terms = vec![self.dialect.double(start)];
        for tree in trees {
            let nesting = tree.fold_up(|left, right| left.max(right).max(left.min(right) + 1));
            let mut text = String::new();
            self.subtree(tree, &nesting, tree.root(), &mut text);
            terms.push(text);
        }
        let operands = Vec::from_iter(
            steps_read(trees)
                .into_iter()
                .map(|step| &self.results[step]),
        );
        let mut sum = grouped(terms, "\n    + ");
        // Outside a branch, DuckDB's search for common subexpressions takes quadratic time.
        if let (SqlDialect::Duckdb, Some(x)) = (self.dialect, operands.first()) {
            sum = format!("CASE WHEN {x} IS NULL OR {x} IS NOT NULL THEN {sum} END");
        }
        let sum = self.layers.add(sum, operands);
        match trees.iter().any(Tree::is_linear) {
            true => (self.layers).add(self.dialect.nan_as_null(&sum.to_string()), [&sum]),
            false => sum,
        }
    }

    fn subtree(&self, tree: &Tree, nesting: &[usize], top: Child, out: &mut String) {
        if let Place::Leaf(leaf) = top.place() {
            return out.push_str(&self.leaf(&tree.leaves[leaf]));
        }
        out.push_str("CASE");
        let last = self.branches(tree, nesting, top, "", out);
        out.push_str(" ELSE ");
        self.subtree(tree, nesting, last, out);
        out.push_str(" END");
    }

    /// Writes a branch for each split on one path, and gives the leaf at its end. Each condition
    /// starts with `prefix`.
    fn branches(
        &self,
        tree: &Tree,
        nesting: &[usize],
        mut child: Child,
        prefix: &str,
        out: &mut String,
    ) -> Child {
        while let Place::Node(index) = child.place() {
            let split = &tree.splits[index];
            let [left, right] = split.children;
            let takes_left = match number_of(left, nesting).cmp(&number_of(right, nesting)) {
                // The side that missing values avoid has the shorter condition.
                std::cmp::Ordering::Equal => !split.missing_goes_left,
                order => order.is_lt(),
            };
            let mut inner;
            (inner, child) = if takes_left {
                (left, right)
            } else {
                (right, left)
            };
            let condition = format!("{prefix}{}", self.condition(split, takes_left));
            if number_of(inner, nesting) >= MAX_NESTING {
                inner = self.branches(tree, nesting, inner, &format!("{condition} AND "), out);
            }
            out.extend([" WHEN ", &condition, " THEN "]);
            self.subtree(tree, nesting, inner, out);
        }
        child
    }

    /// True for the rows that go to one side.
    fn condition(&self, split: &Split, is_left: bool) -> String {
        let x = &self.results[split.step];
        let test = match &split.test {
            Test::AtMost(threshold) => {
                let sign = if is_left { "<=" } else { ">" };
                format!("{x} {sign} {}", self.dialect.double(*threshold))
            }
            Test::OneOf(codes) => {
                let not = if is_left { "" } else { "NOT " };
                format!("{not}{}", self.is_among(x, codes))
            }
        };
        match split.missing_goes_left == is_left {
            true => format!("({test} OR {x} IS NULL)"),
            false => test,
        }
    }

    /// For IN, SQLite would build an index at each split, and DuckDB a join.
    fn is_among(&self, x: &Term, codes: &[u32]) -> String {
        let list = |codes: &[u32]| Vec::from_iter(codes.iter().map(u32::to_string)).join(",");
        match self.dialect {
            SqlDialect::Sqlite => format!(
                "instr(',{},', ',' || CAST({x} AS INTEGER) || ',')",
                list(codes)
            ),
            SqlDialect::Duckdb => format!("list_contains('[{}]'::DOUBLE[], {x})", list(codes)),
            SqlDialect::Postgres => {
                let tests = (codes.chunks(UNHASHED_IN_POSTGRES))
                    .map(|codes| format!("{x} = ANY('{{{}}}'::float8[])", list(codes)));
                format!("({})", grouped(tests.collect(), " OR "))
            }
        }
    }

    fn leaf(&self, leaf: &Leaf) -> String {
        let value = self.dialect.double(leaf.value);
        if leaf.terms.is_empty() {
            return value;
        }
        let steps = leaf.terms.iter().map(|&(step, _)| &self.results[step]);
        let any_missing = grouped(steps.map(|x| format!("{x} IS NULL")).collect(), " OR ");
        let products = (leaf.terms.iter()).map(|&(step, factor)| {
            format!("{} * {}", self.dialect.double(factor), self.results[step])
        });
        let terms = [self.dialect.double(leaf.constant)]
            .into_iter()
            .chain(products);
        format!(
            "CASE WHEN {any_missing} THEN {value} ELSE {} END",
            grouped(terms.collect(), " + ")
        )
    }
}
