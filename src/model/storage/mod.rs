//! One model of storage for every kind: which PVCs an object has, and what becomes of them.

mod drivers;
mod images;
mod model;
mod mounts;
mod ordinals;
mod pod;
mod pvc_names;
pub mod pvc_spec;
mod retention;
pub mod templates;

pub use self::drivers::{Driver, Reach};
pub use self::images::Database;
pub use self::model::{Model, Origin, OwnedPvcs, Ties};
pub use self::mounts::{Claim, ClaimFolder, Container, ContainerMount, path_parts};
pub use self::ordinals::Ordinals;
pub use self::pod::{Mount, Pods, name_of};
pub use self::pvc_names::{PvcGroup, PvcNames};
pub use self::pvc_spec::{ACCESS_MODES, CLASS_ANNOTATION, PvcEdit, PvcField, PvcSpec};
pub use self::retention::{DecidedBy, Retention, RetentionField, RetentionPolicy};
pub use self::templates::{TemplateChange, Templates};
