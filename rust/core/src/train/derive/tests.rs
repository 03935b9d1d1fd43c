use super::Definitions;
use crate::random::Random;
use crate::{Dataset, Model, Params, PredictOptions, Predictor, SaveOptions, Table, Trainer};

const ROWS: usize = 600;
const SETTINGS: &str = "target_statistics=true category_crosses=1 arithmetic_features=2 \
                        categorical_feature=0,1 num_leaves=6";

/// Two categorical columns and two numerical ones, and a label that needs them all.
fn rows() -> (Table<'static>, Vec<f64>) {
    let (mut random, mut cells, mut labels) = (Random::new(3), Vec::new(), Vec::new());
    for _ in 0..ROWS {
        let (shop, day) = (random.short() % 40, random.short() % 3);
        let (a, b) = (f64::from(random.float()), f64::from(random.float()));
        cells.extend([shop.into(), day.into(), a, b]);
        labels.push(f64::from(shop % 4 + (shop + day) % 3) + 4.0 * (a - b).abs());
    }
    (Table::row_major(cells, ROWS, 4).unwrap(), labels)
}

fn train(data: &Dataset, params: &Params, rounds: usize) -> Model {
    let mut trainer = Trainer::new(data.clone(), params.clone(), None).unwrap();
    (0..rounds).for_each(|_| assert!(trainer.step().unwrap()));
    trainer.into_model()
}

fn predict(model: &Model, table: &Table) -> Vec<f64> {
    let scores = Predictor::new(model).predict_to_vec(table, &PredictOptions::default());
    scores.unwrap()
}

#[test]
fn a_blend_is_the_weighted_sum_and_stores_equal_features_once() {
    let ((table, labels), params) = (rows(), SETTINGS.parse::<Params>().unwrap());
    let data = Dataset::new(&table, &labels, &params).unwrap();
    let definitions = Definitions::choose(&data, &params).unwrap();
    let half = data.subset(&Vec::from_iter(0..ROWS as u32 / 2), 1);
    let fitted = [
        Definitions::default().fit(&data, &params),
        definitions.fit(&half.unwrap(), &params),
        definitions.fit(&data, &params),
        definitions.fit(&data, &params),
    ];
    let members = (fitted.into_iter().zip([3, 5, 8, 9]))
        .map(|(data, rounds)| (train(&data.unwrap(), &params, rounds), rounds as f64 / 25.0));
    let members = Vec::from_iter(members);
    assert!(members[0].0.derived.is_empty());

    let text = Model::blend(&members).unwrap();
    let text = text.to_text(SaveOptions::default()).unwrap();
    let blend = Model::from_bytes(text.as_bytes()).unwrap();
    assert_eq!(blend.derived.tables.len(), 2 * definitions.categories.len());
    assert!((1..=2).contains(&blend.derived.arithmetic.len()));
    let mut rest = predict(&blend, &table);
    for (member, weight) in &members {
        let scores = predict(member, &table);
        (rest.iter_mut().zip(scores)).for_each(|(rest, score)| *rest -= weight * score);
    }
    assert!(rest.iter().all(|rest| rest.abs() < 1e-12));
}

#[test]
fn a_blend_refuses_models_of_other_links() {
    let (table, labels) = rows();
    let members = ["objective=l2", "objective=poisson"].map(|settings| {
        let params = settings.parse().unwrap();
        let data = Dataset::new(&table, &labels, &params).unwrap();
        (train(&data, &params, 1), 0.5)
    });
    assert!(Model::blend(&members).is_err());
    assert!(Model::blend(&[]).is_err());
}
