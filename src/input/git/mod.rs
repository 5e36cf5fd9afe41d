//! The files of a revision, from git or from a folder, and the choice of base.

mod access;
mod address;
mod base;
mod blob;
mod cat_file;
mod checkout;
mod content;
mod default_branch;
mod file_tree;
mod folder;
pub mod history;
mod hook;
mod identity;
mod links;
mod listing;
mod pair;
mod pin;
mod pinned;
mod program;
mod repository;

pub use self::access::{Access, Login, add_settings};
pub use self::address::Address;
pub use self::base::{Base, BaseChoice};
pub use self::blob::{Blob, BlobId, ContentKey};
pub use self::cat_file::end_open_processes;
pub use self::default_branch::BranchSetting;
pub use self::file_tree::FileTree;
pub use self::folder::{
    STDIN_NAME, compare_folders, in_memory, is_archive, read_folder, read_stream, unpack_chart,
};
pub use self::hook::Hook;
pub use self::identity::RepositoryIdentity;
pub use self::pair::{Compared, FileTreePair, MovedSubmodules};
pub use self::pin::{Pin, Refs};
pub use self::pinned::{PinReader, Pinned, read_commit};
pub use self::program::Git;
pub use self::repository::{Head, Repository, work_tree_root};
