//! The switch for every place that skips work. With `VCTLINT_NO_SHORTCUTS` set, every deployment is
//! rendered and every file parsed. The findings must be the same, and the tests see to that.

use std::sync::LazyLock;

pub fn are_on() -> bool {
    static ARE_ON: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("VCTLINT_NO_SHORTCUTS").is_none());
    *ARE_ON
}
