//! Pairs the copies of one object that are left over on the two sides, the most alike first.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::Itertools;

use super::index::{Deployed, Pair};
use crate::discover::ClusterName;

/// Past this many, comparing each copy with each would take too long.
const MOST_COMPARED: usize = 32;

/// Copies of one object, on both sides.
#[derive(Default)]
pub struct Copies<'a> {
    pub base: Vec<Deployed<'a>>,
    pub head: Vec<Deployed<'a>>,
}

/// What a copy may keep when it moves.
#[derive(PartialEq, Eq, Hash)]
enum Sign<'a> {
    Cluster(&'a ClusterName),
    /// One part of its path, its start or its end.
    Path(&'a str),
}

impl<'a> Copies<'a> {
    /// Pairs them one to one, and keeps the surplus.
    pub fn pair_alike(
        &mut self,
        pairs: &mut Vec<Pair<Deployed<'a>>>,
        may_pair: impl Fn(&Deployed<'_>, &Deployed<'_>) -> bool,
    ) {
        if self.head.len().min(self.base.len()) > MOST_COMPARED {
            self.pair_among(self.sharing_a_rare_sign(), pairs, &may_pair);
        }
        if self.head.len().min(self.base.len()) > MOST_COMPARED {
            self.pair_in_order(pairs, &may_pair);
        } else {
            let all = (0..self.base.len()).cartesian_product(0..self.head.len());
            self.pair_among(all.collect(), pairs, &may_pair);
        }
    }

    fn sharing_a_rare_sign(&self) -> Vec<(usize, usize)> {
        let heads = self.head.iter().enumerate();
        let mut holders =
            heads.flat_map(|(h, it)| signs(it).map(move |sign| (sign, h))).into_group_map();
        holders.retain(|_, heads| heads.len() <= MOST_COMPARED);
        let mut candidates = Vec::new();
        for (b, base) in self.base.iter().enumerate() {
            let heads: BTreeSet<_> =
                signs(base).filter_map(|it| holders.get(&it)).flatten().collect();
            candidates.extend(heads.into_iter().map(|h| (b, *h)));
        }
        candidates
    }

    /// Each candidate is a position in base and one in head.
    fn pair_among(
        &mut self,
        candidates: Vec<(usize, usize)>,
        pairs: &mut Vec<Pair<Deployed<'a>>>,
        may_pair: impl Fn(&Deployed<'_>, &Deployed<'_>) -> bool,
    ) {
        let rank = |(b, h): (usize, usize)| {
            let (base, head) = self.base.get(b).zip(self.head.get(h))?;
            may_pair(base, head).then(|| {
                let is_same = base.object.root == head.object.root;
                (Reverse((base.path().nearness(head.path()), is_same)), b, h)
            })
        };
        let mut ranked: Vec<_> = candidates.into_iter().filter_map(rank).collect();
        ranked.sort_unstable();
        let mut bases: Vec<_> = self.base.drain(..).map(Some).collect();
        let mut heads: Vec<_> = self.head.drain(..).map(Some).collect();
        for (_, b, h) in ranked {
            if let (Some(old), Some(new)) = (bases.get_mut(b), heads.get_mut(h))
                && let (Some(base), Some(head)) = (*old, *new)
            {
                pairs.push(Pair::Kept { base, head });
                (*old, *new) = (None, None);
            }
        }
        self.base.extend(bases.into_iter().flatten());
        self.head.extend(heads.into_iter().flatten());
    }

    /// For copies that nothing tells apart.
    fn pair_in_order(
        &mut self,
        pairs: &mut Vec<Pair<Deployed<'a>>>,
        may_pair: impl Fn(&Deployed<'_>, &Deployed<'_>) -> bool,
    ) {
        // From the end, where a removal shifts nothing.
        for base in std::mem::take(&mut self.base).into_iter().rev() {
            match self.head.iter().rposition(|head| may_pair(&base, head)) {
                Some(h) => pairs.push(Pair::Kept { base, head: self.head.remove(h) }),
                None => self.base.push(base),
            }
        }
        self.base.reverse();
    }
}

fn signs<'a>(copy: &'a Deployed<'_>) -> impl Iterator<Item = Sign<'a>> {
    let path = copy.path();
    let halves = path.as_str().match_indices('/').map(|(at, _)| path.as_str().split_at(at));
    let texts = halves.flat_map(<[&str; 2]>::from).chain(path.parts()).chain([path.as_str()]);
    texts.map(Sign::Path).chain(copy.deployment.cluster.as_ref().map(Sign::Cluster))
}
