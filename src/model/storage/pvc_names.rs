//! Groups of PVCs by name. A declared `data-db-0` and a generated one are the same PVC.

use super::ordinals::Ordinals;
use crate::model::k8s::Quantity;

/// The names of a group of PVCs, such as `data-db-0` to `data-db-2`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PvcNames {
    stem: String,
    tail: Tail,
}

/// What follows the stem and a dash.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Tail {
    /// Nothing: the stem is the whole name.
    None,
    Ordinals(Ordinals),
    /// This many random suffixes.
    Generated(u64),
}

impl PvcNames {
    pub fn one(name: &str) -> Self {
        let numbered = name.rsplit_once('-').and_then(|(stem, tail)| {
            let ordinal = tail.parse::<u32>().ok().filter(|it| it.to_string() == tail)?;
            Some(Self::numbered(stem, Ordinals::counting_from(ordinal.into(), 1)))
        });
        numbered.unwrap_or_else(|| Self { stem: name.to_owned(), tail: Tail::None })
    }

    pub fn numbered(stem: &str, ordinals: Ordinals) -> Self {
        Self { stem: stem.to_owned(), tail: Tail::Ordinals(ordinals) }
    }

    pub fn generated(stem: &str, count: u64) -> Self {
        Self { stem: stem.to_owned(), tail: Tail::Generated(count) }
    }

    /// What all names that could overlap with these have in common.
    pub fn stem(&self) -> &str {
        &self.stem
    }

    /// Whether the names are random, so that a PVC is never found again once its pod is gone.
    pub fn is_generated(&self) -> bool {
        matches!(self.tail, Tail::Generated(_))
    }

    pub fn ordinals(&self) -> Option<&Ordinals> {
        if let Tail::Ordinals(ordinals) = &self.tail { Some(ordinals) } else { None }
    }

    pub fn count(&self) -> u64 {
        match &self.tail {
            Tail::None => 1,
            Tail::Ordinals(ordinals) => ordinals.count(),
            Tail::Generated(count) => *count,
        }
    }

    /// `None` when no name is left.
    pub fn without(&self, other: &Self) -> Option<Self> {
        let rest = match (&self.tail, &other.tail) {
            _ if self.stem != other.stem => self.clone(),
            (Tail::None, Tail::None) => return None,
            (Tail::Ordinals(own), Tail::Ordinals(other)) => {
                Self::numbered(&self.stem, own.without(other))
            }
            (Tail::Generated(own), Tail::Generated(other)) => {
                Self::generated(&self.stem, own.saturating_sub(*other))
            }
            _ => self.clone(),
        };
        (rest.count() > 0).then_some(rest)
    }

    pub fn shared_with(&self, other: &Self) -> Option<Self> {
        match self.without(other) {
            Some(rest) => self.without(&rest),
            None => (self.count() > 0).then(|| self.clone()),
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.shared_with(other).is_some()
    }

    /// The names with `*` for the part that differs. A stem may hold that `*` in its middle.
    pub fn pattern(&self) -> String {
        if self.stem.contains('*') && !self.stem.ends_with('*') {
            self.stem.clone()
        } else {
            format!("{}-*", self.stem)
        }
    }

    /// Each name; generated ones as one pattern.
    pub fn iter(&self) -> Box<dyn Iterator<Item = String> + '_> {
        match &self.tail {
            Tail::None => Box::new(std::iter::once(self.stem.clone())),
            Tail::Ordinals(ordinals) => {
                Box::new(ordinals.iter().map(|it| format!("{}-{it}", self.stem)))
            }
            Tail::Generated(_) => Box::new(std::iter::once(self.pattern())),
        }
    }

    /// Each name, or `first to last` for a run of more than three.
    pub fn abridged(&self) -> Vec<String> {
        let name = |ordinal: u64| format!("{}-{ordinal}", self.stem);
        match &self.tail {
            Tail::None => vec![self.stem.clone()],
            Tail::Generated(count) => vec![format!("{count} of {}", self.pattern())],
            Tail::Ordinals(ordinals) => (ordinals.ranges())
                .flat_map(|run| match run.end - run.start {
                    ..=3 => run.clone().map(name).collect(),
                    _ => vec![format!("{} to {}", name(run.start), name(run.end - 1))],
                })
                .collect(),
        }
    }
}

/// PVCs of one size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PvcGroup {
    pub names: PvcNames,
    pub size: Option<Quantity>,
}

impl PvcGroup {
    pub fn one(name: &str, size: Option<Quantity>) -> Self {
        Self { names: PvcNames::one(name), size }
    }

    pub fn count(all: &[Self]) -> u64 {
        all.iter().fold(0, |sum, pvcs| sum.saturating_add(pvcs.names.count()))
    }

    /// `None` unless every size is known.
    pub fn total_size(all: &[Self]) -> Option<Quantity> {
        let parts = all.iter().map(|pvcs| Some((pvcs.size?, pvcs.names.count())));
        Quantity::total(parts.collect::<Option<Vec<_>>>()?)
    }

    /// Adds to `all`. Of two groups with a name in common, the later one has it.
    pub fn add(all: &mut Vec<Self>, groups: impl IntoIterator<Item = Self>) {
        for group in groups {
            Self::remove(all, &group.names);
            all.push(group);
        }
    }

    /// Takes `names` out of `all`.
    pub fn remove(all: &mut Vec<Self>, names: &PvcNames) {
        all.retain_mut(|pvcs| {
            pvcs.names.stem != names.stem
                || pvcs.names.without(names).map(|rest| pvcs.names = rest).is_some()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declared_name_meets_the_generated_ones() {
        let set = PvcNames::numbered("data-db", Ordinals::counting_from(0, 2_000_000_000));
        assert_eq!(set.shared_with(&PvcNames::one("data-db-7")), Some(PvcNames::one("data-db-7")));
        assert_eq!(set.shared_with(&PvcNames::one("data-db-07")), None);
        assert_eq!(set.shared_with(&PvcNames::one("data-db")), None);
        assert_eq!(
            set.without(&PvcNames::one("data-db-2")).unwrap().abridged(),
            ["data-db-0", "data-db-1", "data-db-3 to data-db-1999999999"],
        );
    }
}
