//! The numbers and texts of plots. Python and R only draw them.

mod bands;
mod curve;
mod text;
mod waterfall;

pub use bands::{Band, BandOptions, Bands, BandsOf};
pub use curve::best_round;
pub use text::{short_number, short_text};
pub use waterfall::{Waterfall, WaterfallStep};

use crate::{Result, ensure};

fn check_output(output: usize, count: usize) -> Result<usize> {
    ensure!(
        output < count,
        Parameter,
        "output is out of range: the model has {count}"
    );
    Ok(output)
}
