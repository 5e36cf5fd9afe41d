//! Running the real programs, in a temporary copy and within limits.

mod checkout;
mod fault;
mod fetch;
mod message;
mod mirrors;
mod staged;
mod toolchain;
mod workspace;

pub use self::checkout::Checkout;
pub use self::fetch::{Fetchable, Fetcher};
pub use self::mirrors::Mirrors;
pub use self::staged::{Invocation, StagedFiles};
pub use self::toolchain::{Certificates, Toolchain, find_program};
pub use self::workspace::Workspace;
