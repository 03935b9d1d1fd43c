//! A `RowPredictor` against calls on a table.

use std::sync::Arc;

use proptest::prelude::*;

use super::*;
use crate::model::Rounds;
use crate::params::ObjectiveKind;
use crate::predict::{PredictKind, RowPredictor};

proptest! {
    #![proptest_config(cases(32))]

    #[test]
    fn rows_get_what_their_table_gets(seed: i32, features in 1..8usize, spare in 0..3usize) {
        use PredictKind::{Contributions, Leaf, Raw, Response};
        let mut maker = Maker::new(seed);
        let mut model = maker.model(features, 20, &[1, 9, 200]);
        model.link = Link::new(ObjectiveKind::Poisson, model.trees_per_iteration);
        (model.average_output, model.absent_is_missing) = (maker.below(3) == 0, maker.below(2) == 0);
        let is_absent = if model.absent_is_missing { f64::is_nan } else { |value| value == 0.0 };
        let options = PredictOptions {
            kind: maker.one_of(&[Response, Response, Raw, Leaf, Contributions]),
            rounds: Rounds::new(maker.one_of(&[0, 3]), maker.one_of(&[0, 9])),
            any_width: true,
            ..Default::default()
        };
        let (predictor, width) = (Arc::new(Predictor::new(model)), (features + spare).max(2) - 1);
        let rows = RowPredictor::new(Arc::clone(&predictor), &options, width).unwrap();
        let mut out = vec![f64::NAN; rows.num_columns()];
        for row in maker.rows(4, width).chunks(width) {
            rows.predict(row, &mut out).unwrap();
            let expected = predictor.predict_to_vec(&dense(row, width), &options).unwrap();
            prop_assert!(bits(&out) == bits(&expected));

            let (starts, mut indices, mut stored) = compressed(row, 1, is_absent);
            let table = Table::csr(starts.into(), indices.clone().into(), stored.clone().into(), [1, width]);
            let expected = predictor.predict_to_vec(&table.unwrap(), &options).unwrap();
            for _ in 0..2 {
                rows.predict_sparse(&indices, &stored[..], &mut out).unwrap();
                prop_assert!(bits(&out) == bits(&expected));
                indices.reverse();
                stored.reverse();
            }
        }
    }
}

#[test]
fn wrong_widths_indices_and_options_are_refused() {
    let predictor = Arc::new(Predictor::new(Model::new(
        Schema::unnamed(2),
        Link::default(),
        1,
    )));
    let prepare = |options, width| RowPredictor::new(Arc::clone(&predictor), &options, width);
    assert!(prepare(PredictOptions::default(), 3).is_err());
    let with_offset = PredictOptions {
        init_score: Some(&[0.0]),
        ..Default::default()
    };
    assert!(prepare(with_offset, 2).is_err());

    let (rows, ones) = (prepare(PredictOptions::default(), 2).unwrap(), [1.0; 3]);
    assert!(rows.predict(&ones[..2], &mut [0.0]).is_ok());
    assert!(rows.predict(&ones[..], &mut [0.0]).is_err());
    assert!(rows.predict(&ones[..2], &mut [0.0; 2]).is_err());
    for indices in [&[-1][..], &[2], &[0, 1]] {
        assert!(
            rows.predict_sparse(indices, &ones[..1], &mut [0.0])
                .is_err()
        );
    }
}
