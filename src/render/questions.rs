//! What the templates of a render depend on besides their values.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct ClusterQuestions {
    pub asks_for_apis: bool,
    /// Each API that is not built in, and whether a template with storage asks for it.
    pub custom_apis: BTreeMap<String, bool>,
    /// The templates in which a `lookup` may feed storage.
    pub storage_lookups: BTreeSet<String>,
}
