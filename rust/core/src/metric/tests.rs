//! tests/test_metrics.py compares every metric with LightGBM's and XGBoost's.

use super::*;
use crate::objective::tests::{pool, problem};

fn evaluate(text: &str, metadata: &Metadata, scores: &[f64], threads: i32) -> Vec<f64> {
    let params = Params::of(text);
    let link = Link::from_params(&params, metadata.num_targets);
    let metrics = Metric::all(&params, metadata).unwrap();
    metrics
        .iter()
        .flat_map(|metric| metric.evaluate(scores, &link, &pool(threads)).unwrap())
        .collect()
}

fn labelled(labels: &[f64], targets: usize, group: Option<&[i64]>) -> Metadata {
    let mut metadata = Metadata::new(labels.len() / targets);
    metadata.set_targets(labels.to_vec(), targets).unwrap();
    metadata.set_group(group).unwrap();
    metadata
}

#[test]
fn every_metric_is_finite_and_ignores_the_thread_count() {
    let mut covered = vec![MetricKind::Custom];
    for text in [
        "objective=gamma metric=l2,rmse,l1,quantile,mape,huber,fair,poisson,gamma,gamma_deviance,tweedie,r2",
        "objective=gamma metric=expectile,rmsle,mphe,poisson-nloglik,gamma-nloglik,gamma-deviance,tweedie-nloglik@1.2",
        "objective=binary metric=logloss,error@0.7,auc,average_precision,aucpr,ams@0.2",
        "objective=xentlambda metric=xentropy,xentlambda,kldiv",
        "objective=multiclass num_class=3 metric=multi_logloss,multi_error,auc_mu,aucpr",
        "objective=lambdarank metric=ndcg,map,pre@3",
        "objective=aft metric=aft-nloglik,interval-regression-accuracy,cox-nloglik",
        "objective=student_t metric=nll,crps,rmse,auc",
        "xgboost objective=rank:ndcg eval_metric=auc,aucpr,ndcg@5-",
    ] {
        let params = Params::of(text);
        let (metadata, scores) = problem(&params, 13_001, Link::from_params(&params, 1).outputs);
        let values = evaluate(text, &metadata, &scores, 1);
        assert!(
            values.iter().all(|value| value.is_finite()),
            "{text}: {values:?}"
        );
        assert_eq!(values, evaluate(text, &metadata, &scores, 3), "{text}");
        covered.extend(params.metrics().iter().map(|choice| choice.kind));
    }
    assert!(MetricKind::ALL.iter().all(|kind| covered.contains(kind)));
}

#[test]
fn several_outputs_are_averaged() {
    let two_targets = labelled(&[0.0, 1.0, 1.0, 0.0], 2, None);
    let scores = [0.0, 1.0, 0.0, 2.0];
    assert_eq!(
        evaluate("metric=l2,auc,r2", &two_targets, &scores, 1),
        [1.25, 0.5, -4.0]
    );
    // The crossed scores are sorted to 1 and 5 before they are judged.
    let levels = "objective=quantile alpha=0.25,0.5";
    assert_eq!(
        evaluate(levels, &labelled(&[2.0], 1, None), &[5.0, 1.0], 1),
        [0.875]
    );
}

#[test]
fn a_query_with_nothing_relevant_counts_with_its_weight() {
    let mut metadata = labelled(&[0.0, 0.0, 0.0, 1.0], 1, Some(&[2, 2]));
    metadata.set_weight(Some(vec![0.5, 0.5, 1.5, 1.5])).unwrap();
    let values = evaluate(
        "metric=ndcg@1,ndcg@1-,map@2",
        &metadata,
        &[1.0, 0.0, 1.0, 0.0],
        1,
    );
    assert_eq!(values, [0.25, 0.0, 0.625]);
}

#[test]
fn a_query_s_auc_counts_pairs_of_different_labels() {
    let metadata = labelled(&[2.0, 1.0, 1.0, 0.0, 5.0, 5.0], 1, Some(&[4, 2]));
    let scores = [3.0, 3.0, 1.0, 2.0, 0.0, 1.0];
    assert_eq!(
        evaluate("xgboost eval_metric=auc", &metadata, &scores, 1),
        [0.7]
    );
}

#[test]
fn absent_classes_are_left_out_of_auc_mu() {
    let scores = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0];
    let text = "objective=multiclass num_class=3 metric=auc_mu";
    assert_eq!(
        evaluate(text, &labelled(&[0.0, 2.0], 1, None), &scores, 1),
        [1.0]
    );
}
