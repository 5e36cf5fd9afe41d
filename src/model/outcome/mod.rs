//! What a sync does to one object, as data. Only `message` makes sentences of it.

mod assumption;
mod cause;
mod effect;
mod message;
mod object;
mod prediction;

pub use self::assumption::{Assumption, Fact, UnseenSource, class_title};
pub use self::cause::{Cause, OptionKey, OwnerPart, ReleasePart, Subject};
pub use self::effect::{Deletion, Effect, Intent, Orphaning, Refusal, Restart};
pub use self::message::{Adjustment, Statement, Withholding, headline, pvc_amount};
pub use self::object::Outcome;
pub use self::prediction::{Prediction, ReleasedPvcs};
