//! Conversions between R's values and the engine's. No logic lives here.
//!
//! Every routine takes plain `Robj`s and answers through [`reply::reply`], because extendr's own
//! errors pass their text to R as a format string. Only `auto_fit` calls back into R.

mod auto;
mod booster;
mod dataset;
mod decisions;
mod folds;
mod inspect;
mod params;
mod plot;
mod predict;
mod reply;
mod session;
mod table;
mod training;
mod values;

use extendr_api::prelude::*;

extendr_module! {
    mod leafwise;
    use auto;
    use booster;
    use dataset;
    use decisions;
    use folds;
    use inspect;
    use params;
    use plot;
    use predict;
    use session;
    use training;
}
