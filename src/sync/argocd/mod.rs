//! How Argo CD syncs an Application.

pub mod application;
mod ignore_differences;
mod jq;
mod kinds;
mod pause;
pub mod tracking;

pub use self::application::{
    ARGO_CD, ARGO_MARKS, ApplicationSync, Automation, SYNC_OPTIONS, Tracking, skip_option, values,
};
pub use self::application::{FORCE, REPLACE, RESPECT_IGNORED};
pub use self::kinds::{
    API, APPLICATION, APPLICATION_SET, FINALIZER, KINDS, POLICY, PRESERVE, Policy,
};
pub use self::pause::{exempt_paths, is_sync_policy};
pub use self::tracking::{INSTANCE_LABEL, TRACKING_METHOD, Tracked, inherited_label};
