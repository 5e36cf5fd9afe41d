//! Sets of replica ordinals, held as ranges so that two billion replicas cost nothing.

use std::ops::Range;

use rangemap::RangeSet;

/// A set of pod ordinals, such as 0 to 2 and 5.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ordinals(RangeSet<u64>);

impl Ordinals {
    pub fn counting_from(start: u64, count: u64) -> Self {
        Self::from_iter(std::iter::once(start..start.saturating_add(count)))
    }

    /// In order, and with a gap between any two.
    pub fn ranges(&self) -> impl DoubleEndedIterator<Item = &Range<u64>> {
        self.0.iter()
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|range| range.end - range.start).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = u64> {
        self.0.iter().cloned().flatten()
    }

    pub fn shared_with(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }

    /// The `count` lowest.
    pub fn first(&self, mut count: u64) -> Self {
        let take = |range: &Range<u64>| {
            let taken = count.min(range.end - range.start);
            count -= taken;
            range.start..range.start + taken
        };
        self.0.iter().map(take).collect()
    }

    pub fn without(&self, other: &Self) -> Self {
        self.0.iter().flat_map(|range| other.0.gaps(range)).collect()
    }
}

impl FromIterator<Range<u64>> for Ordinals {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(ranges: I) -> Self {
        // `RangeSet` panics on an empty range.
        Self(ranges.into_iter().filter(|range| !range.is_empty()).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn ranges() -> impl Strategy<Value = Vec<Range<u64>>> {
        prop::collection::vec((0_u64..20, 0_u64..20).prop_map(|(a, b)| a..b), 0..4)
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn ranges_behave_as_plain_sets(a in ranges(), b in ranges()) {
            let set = |ranges: &[Range<u64>]| -> BTreeSet<_> {
                ranges.iter().cloned().flatten().collect()
            };
            let expected = Vec::from_iter(&set(&a) - &set(&b));
            let rest = Ordinals::from_iter(a).without(&Ordinals::from_iter(b));
            prop_assert!(rest.first(3).iter().eq(expected.iter().copied().take(3)));
            prop_assert_eq!(rest.count(), expected.len() as u64);
            prop_assert_eq!(rest.iter().collect::<Vec<_>>(), expected);
        }
    }
}
