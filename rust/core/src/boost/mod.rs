//! One round of boosting: everything around the growing of a tree.

pub mod draws;
