//! How Argo CD syncs an Application.

mod application;
mod ignore_differences;
mod jq;
mod kinds;
pub(super) mod options;
mod pause;
mod tracking;

pub use self::application::{
    ARGO_CD, ARGO_MARKS, ApplicationSync, Automation, Tracking, skip_option,
};
pub use self::kinds::{
    API, APPLICATION, APPLICATION_SET, FINALIZER, KINDS, POLICY, PRESERVE, Policy, SetController,
};
pub use self::options::{
    PRUNE_AS_ORPHANS, PRUNE_IN_BACKGROUND, RESPECT_IGNORED, SYNC_OPTIONS, SyncOptions,
};
pub use self::pause::{exempt_paths, is_sync_policy};
pub use self::tracking::{INSTANCE_LABEL, TRACKING_METHOD, Tracked, inherited_label};
