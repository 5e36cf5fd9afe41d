//! Groups of PVCs by name. A declared `data-db-0` and a generated one are the same PVC.

use super::ordinals::Ordinals;
use crate::quantity::Quantity;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Names {
    stem: String,
    /// What follows the stem and a dash. `None` when the stem is the whole name.
    ordinals: Option<Ordinals>,
}

impl Names {
    pub fn one(name: &str) -> Self {
        let numbered = name.rsplit_once('-').and_then(|(stem, tail)| {
            let ordinal = tail.parse::<u32>().ok().filter(|it| it.to_string() == tail)?;
            Some(Self::numbered(stem, Ordinals::counting_from(ordinal.into(), 1)))
        });
        numbered.unwrap_or_else(|| Self { stem: name.to_owned(), ordinals: None })
    }

    pub fn numbered(stem: &str, ordinals: Ordinals) -> Self {
        Self { stem: stem.to_owned(), ordinals: Some(ordinals) }
    }

    /// What all names that could overlap with these have in common.
    pub fn stem(&self) -> &str {
        &self.stem
    }

    pub fn count(&self) -> u64 {
        self.ordinals.as_ref().map_or(1, Ordinals::count)
    }

    /// `None` when no name is left.
    pub fn without(&self, other: &Self) -> Option<Self> {
        let rest = match (&self.ordinals, &other.ordinals) {
            _ if self.stem != other.stem => self.clone(),
            (Some(own), Some(other)) => Self::numbered(&self.stem, own.without(other)),
            (None, None) => return None,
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

    pub fn iter(&self) -> impl Iterator<Item = String> {
        let whole = self.ordinals.is_none().then(|| self.stem.clone());
        let numbered = self.ordinals.iter().flat_map(Ordinals::iter);
        whole.into_iter().chain(numbered.map(|ordinal| format!("{}-{ordinal}", self.stem)))
    }

    /// Each name, or `first to last` for a run of more than three.
    pub fn abridged(&self) -> Vec<String> {
        let Some(ordinals) = &self.ordinals else { return vec![self.stem.clone()] };
        let name = |ordinal: u64| format!("{}-{ordinal}", self.stem);
        (ordinals.ranges().iter())
            .flat_map(|run| match run.end - run.start {
                ..=3 => run.clone().map(name).collect(),
                _ => vec![format!("{} to {}", name(run.start), name(run.end - 1))],
            })
            .collect()
    }
}

/// PVCs of one size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claims {
    pub names: Names,
    pub size: Option<Quantity>,
}

impl Claims {
    pub fn count(all: &[Self]) -> u64 {
        all.iter().fold(0, |sum, claims| sum.saturating_add(claims.names.count()))
    }

    /// `None` unless every size is known.
    pub fn total_size(all: &[Self]) -> Option<Quantity> {
        let parts = all.iter().map(|claims| Some((claims.size?, claims.names.count())));
        Quantity::total(parts.collect::<Option<Vec<_>>>()?)
    }

    /// Takes `names` out of `all`.
    pub fn remove(all: &mut Vec<Self>, names: &Names) {
        all.retain_mut(|claims| {
            claims.names.without(names).map(|rest| claims.names = rest).is_some()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declared_name_meets_the_generated_ones() {
        let set = Names::numbered("data-db", Ordinals::counting_from(0, 2_000_000_000));
        assert_eq!(set.shared_with(&Names::one("data-db-7")), Some(Names::one("data-db-7")));
        assert_eq!(set.shared_with(&Names::one("data-db-07")), None);
        assert_eq!(set.shared_with(&Names::one("data-db")), None);
        assert_eq!(
            set.without(&Names::one("data-db-2")).unwrap().abridged(),
            ["data-db-0", "data-db-1", "data-db-3 to data-db-1999999999"],
        );
    }
}
