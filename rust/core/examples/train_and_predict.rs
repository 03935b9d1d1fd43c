//! Cross-validates, trains with early stopping, saves the model and predicts with it.

use leafwise_core::{
    Column, Dataset, Fold, Importance, Model, Params, Result, Rounds, SaveOptions, Session, Table,
};

const DISTRICTS: [(&str, f64); 3] = [("harbour", 1.4), ("old town", 1.1), ("suburbs", 0.8)];

fn flats(areas: Vec<f64>, districts: &[&str]) -> Result<Table<'static>> {
    let districts = Column::strings(districts.iter().map(Some))?;
    Table::frame(vec![Column::numbers(areas), districts])?
        .with_names(["area", "district"].map(String::from))
}

/// Made-up flats, and their rents.
fn rentals(ids: std::ops::Range<usize>) -> Result<(Table<'static>, Vec<f64>)> {
    let (mut areas, mut districts, mut rents) = (Vec::new(), Vec::new(), Vec::new());
    for id in ids {
        let (area, (district, factor)) = (30.0 + (id * 37 % 91) as f64, DISTRICTS[id % 3]);
        let noise = (id * id % 1009) as f64 / 5.0 - 100.0;
        areas.push(area);
        districts.push(district);
        rents.push(12.0 * area * factor + noise);
    }
    Ok((flats(areas, &districts)?, rents))
}

fn main() -> Result<()> {
    let params: Params = "metric=rmse num_iterations=500 early_stopping_round=10".parse()?;
    let (table, rents) = rentals(0..2000)?;
    let data = Dataset::new(&table, &rents, &params)?;

    let folds = Fold::split(data.metadata(), 5, false, Some(0))?;
    let mut cv = Session::cross_validation(&data, &params, &folds)?;
    cv.run()?;
    if let Some(best) = cv.best() {
        let (rounds, error) = (best.iteration, best.evaluations[0].value);
        println!("cross-validation: RMSE {error:.1} after {rounds} rounds");
    }

    let (table, rents) = rentals(2000..2500)?;
    let held_out = data.create_valid(&table, &rents, &params)?;
    let mut session = Session::new(data, params)?;
    session.add_valid("held out", held_out)?;
    for warning in session.run()? {
        eprintln!("warning: {warning}");
    }
    let text = session.into_model()?.to_text(SaveOptions::default())?;

    let model = Model::from_bytes(text.as_bytes())?;
    let gains = model.importance(Importance::Gain, Rounds::ALL)?;
    for (name, gain) in model.schema().names().iter().zip(gains) {
        println!("gain of {name}: {gain:.3e}");
    }
    let rents = model.predict(&flats(vec![50.0, 50.0], &["harbour", "suburbs"])?)?;
    println!(
        "50 m² by the harbour: {:.0}; in the suburbs: {:.0}",
        rents[0], rents[1]
    );
    Ok(())
}
