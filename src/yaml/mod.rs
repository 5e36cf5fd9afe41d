//! YAML and JSON as kubectl reads them, with a place for every node.

mod encoding;
mod node;
mod scalar;
mod stream;
mod tree;

pub use encoding::{decode, searchable};
pub use node::{Entry, Node, Value};
pub use scalar::is_placeholder;
pub use stream::{documents, embedded};

#[cfg(test)]
mod tests;
