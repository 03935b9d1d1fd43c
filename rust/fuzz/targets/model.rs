//! Model files in any format. Whatever loads must also save, dump and predict without a panic.
#![no_main]

use leafwise_core::{
    DumpFormat, Model, PredictKind, PredictOptions, Predictor, SaveOptions, Table, XgboostModel,
};

const ROWS: usize = 40;
const CELLS: [f64; 7] = [0.0, 1.0, -2.5, f64::NAN, 3.0, f64::INFINITY, 40.0];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = Model::from_bytes(bytes) else {
        return;
    };
    let features = model.num_features();
    if features.max(1) * model.num_outputs() > 1000 {
        return;
    }
    let text = model.to_text(SaveOptions::default()).unwrap();
    let again = Model::from_bytes(text.as_bytes()).unwrap();
    assert_eq!(again.to_text(SaveOptions::default()).unwrap(), text);
    model.to_json(SaveOptions::default()).unwrap();
    if let Ok(theirs) = XgboostModel::new(&model) {
        for as_json in [true, false] {
            if let Ok(bytes) = theirs.to_bytes(as_json, Default::default(), Vec::new()) {
                let _ = Model::from_bytes(&bytes);
            }
        }
        let _ = theirs.dump(Vec::new(), DumpFormat::Json, true, Some(0));
    }

    let cells = Vec::from_iter(CELLS.into_iter().cycle().take(ROWS * features));
    let table = Table::row_major(cells, ROWS, features).unwrap();
    let predictor = Predictor::new(model);
    for kind in [
        PredictKind::Response,
        PredictKind::Leaf,
        PredictKind::Contributions,
    ] {
        let options = PredictOptions {
            kind,
            num_threads: 1,
            ..PredictOptions::default()
        };
        let _ = predictor.predict_to_vec(&table, &options);
    }
});
