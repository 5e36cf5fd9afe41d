//! The files of a revision, from git or from a folder, and the choice of base.

mod access;
mod address;
mod archive;
mod base;
mod blob;
mod checkout;
mod default_branch;
mod folder;
mod git;
pub mod history;
mod hook;
mod identity;
mod links;
mod listing;
mod pair;
mod pin;
mod pinned;
mod repository;
mod snapshot;

pub use self::access::{Access, Login};
pub use self::address::Address;
pub use self::base::{Base, BaseChoice};
pub use self::blob::{Blob, BlobId, ContentKey};
pub use self::checkout::Checkout;
pub use self::default_branch::BranchSetting;
pub use self::folder::{
    STDIN_NAME, compare_folders, in_memory, is_archive, read_folder, read_stream,
};
pub use self::git::Git;
pub use self::hook::Hook;
pub use self::identity::RepositoryIdentity;
pub use self::pair::{Compared, MovedSubmodules, SnapshotPair};
pub use self::pin::{Pin, Refs};
pub use self::pinned::{PinReader, Pinned, read_commit};
pub use self::repository::{Head, Repository, work_tree_root};
pub use self::snapshot::Snapshot;
