//! `leafwise._native`: converts between Python's objects and the core's, and does nothing else.

mod arrays;
mod auto;
mod batches;
mod collective;
mod columns;
mod dataset;
mod decisions;
mod errors;
mod lock;
mod memory;
mod model;
mod params;
mod plot;
mod predict;
mod session;
mod table;
mod trainer;
mod xgboost;

use leafwise_core::Projection;
use pyo3::prelude::*;

/// The instruction set in use.
#[pyfunction]
fn simd_level() -> &'static str {
    leafwise_core::simd_level()
}

/// For `benchmarks/scaling.py`: calls `work`, and gives the seconds that a core for each thread
/// would save, the steps of the threads, and the seconds that their meetings would take.
#[pyfunction]
fn projected(work: &Bound<'_, PyAny>) -> PyResult<(f64, usize, f64)> {
    let (result, projection) = Projection::of(|| work.call0());
    result?;
    let meetings = projection.helpers as f64 * Projection::meeting_time().as_secs_f64();
    Ok((projection.saved.as_secs_f64(), projection.steps, meetings))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    leafwise_core::force_simd_from_environment().map_err(errors::raised)?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add(
        "LightGBMError",
        module.py().get_type::<errors::LightGBMError>(),
    )?;
    lock::watch_forks(module.py())?;
    auto::register(module)?;
    batches::register(module)?;
    plot::register(module)?;
    decisions::register(module)?;
    xgboost::register(module)?;
    module.add_class::<columns::PyLabels>()?;
    module.add_class::<dataset::PyDataset>()?;
    module.add_class::<session::PySession>()?;
    module.add_class::<model::PyModel>()?;
    module.add_class::<params::PyParams>()?;
    module.add_class::<session::PyEarlyStopping>()?;
    module.add_class::<table::PyTable>()?;
    module.add_class::<trainer::PyTrainer>()?;
    module.add_function(wrap_pyfunction!(params::parameter_meant_by, module)?)?;
    module.add_function(wrap_pyfunction!(params::parameter_table, module)?)?;
    module.add_function(wrap_pyfunction!(predict::dependence_grid, module)?)?;
    module.add_function(wrap_pyfunction!(predict::partial_dependence, module)?)?;
    module.add_function(wrap_pyfunction!(predict::predict, module)?)?;
    module.add_function(wrap_pyfunction!(predict::predict_stages, module)?)?;
    module.add_function(wrap_pyfunction!(predict::probabilities, module)?)?;
    module.add_function(wrap_pyfunction!(predict::sparse_contributions, module)?)?;
    module.add_function(wrap_pyfunction!(arrays::is_matrix, module)?)?;
    module.add_function(wrap_pyfunction!(collective::sampled_rows, module)?)?;
    module.add_function(wrap_pyfunction!(collective::share_rows, module)?)?;
    module.add_function(wrap_pyfunction!(model::write_file, module)?)?;
    module.add_function(wrap_pyfunction!(session::thread_count, module)?)?;
    module.add_function(wrap_pyfunction!(session::hold_out, module)?)?;
    module.add_function(wrap_pyfunction!(projected, module)?)?;
    module.add_function(wrap_pyfunction!(simd_level, module)?)?;
    Ok(())
}
