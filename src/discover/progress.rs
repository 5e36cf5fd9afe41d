//! A progress bar on a terminal, once rendering has taken a second.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const PATIENCE: Duration = Duration::from_secs(1);

/// The bar clears itself when it is dropped.
pub struct Progress {
    bar: ProgressBar,
    start: Instant,
}

impl Progress {
    pub fn new() -> Self {
        let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden());
        if let Ok(style) = ProgressStyle::with_template("Rendering {bar:30} {pos}/{len}") {
            bar.set_style(style);
        }
        Self { bar, start: Instant::now() }
    }

    pub fn expect(&self, more: usize) {
        self.bar.inc_length(more as u64);
    }

    pub fn advance(&self) {
        // Standard error stays a hidden target unless it is a terminal.
        if self.bar.is_hidden() && self.start.elapsed() > PATIENCE {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(1);
    }
}
