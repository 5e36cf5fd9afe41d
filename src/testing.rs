//! Helpers for unit tests.

use proptest::test_runner::{Config, RngSeed};
use serde::de::{DeserializeOwned, Deserializer, Error, Visitor};

use crate::common::yaml::{self, Node};
use crate::common::{RepoPath, TextFile};
use crate::model::k8s::Shape;

/// The same cases on every run. `VCTLINT_MORE_CASES` multiplies their number.
pub fn seeded(cases: u32) -> Config {
    let factor = std::env::var("VCTLINT_MORE_CASES").map_or(1, |it| it.parse().unwrap());
    Config {
        cases: cases * factor,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn node(text: &str) -> Node {
    let file = TextFile::new(RepoPath::new("test.yaml"), text.to_owned());
    yaml::documents(&file).remove(0).unwrap()
}

/// A field that a table lacks is reported as refused, so the struct at `path` in `table` must have
/// every field of the API type `T`.
#[track_caller]
pub fn assert_has_fields_of<T: DeserializeOwned>(table: Shape, path: &str) {
    fn fields(shape: Shape) -> &'static [(&'static str, Shape)] {
        match shape {
            Shape::Struct(fields) | Shape::OptionalStruct(fields) => fields,
            Shape::List(item) => fields(*item),
            _ => &[],
        }
    }
    let step = |shape, key| fields(shape).iter().find(|(name, _)| *name == key).unwrap().1;
    let known = fields(path.split_terminator('.').fold(table, step));
    let mut upstream: &[&str] = &[];
    assert!(T::deserialize(FieldNames(&mut upstream)).is_err() && !upstream.is_empty());
    let missing: Vec<_> =
        upstream.iter().filter(|it| known.iter().all(|(name, _)| name != *it)).collect();
    assert!(missing.is_empty(), "the table lacks {missing:?} at `{path}`");
}

/// Learns which fields a type asks for, and gives it nothing.
struct FieldNames<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for FieldNames<'_> {
    type Error = serde::de::value::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = fields;
        self.deserialize_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(Error::custom("there is no data"))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
