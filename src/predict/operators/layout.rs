//! The sets and claims of one resource, found where its profile says they are.

use super::conditions::{Context, View};
use crate::predict::controller::Scene;
use crate::problem::Problem;
use crate::profile::{ClaimShape, Piece, Policy, Profile, SetShape, Spot};
use crate::storage::claim::{Claim, ClaimEdit};
use crate::storage::model::{Origin, Retention, Volume};
use crate::storage::names::Names;
use crate::storage::ordinals::Ordinals;
use crate::storage::schema::count_of;
use crate::yaml::Node;

const MOST_SHARDS: u64 = 10_000;

pub struct Layout<'a> {
    pub scene: &'a Scene<'a>,
    pub sets: Vec<Set<'a>>,
}

pub struct Set<'a> {
    pub shape: &'a SetShape,
    pub spot: Spot,
    pub shard: u64,
    pub count: u64,
    /// Where the count is written, if it is.
    pub count_spot: Option<Spot>,
    pub members: Vec<Member<'a>>,
}

/// A claim of a set.
pub struct Member<'a> {
    pub shape: &'a ClaimShape,
    pub spot: Spot,
    pub name: String,
    pub volume: Volume,
    pub on_scale_down: Option<Retention>,
    /// The PVC before any default.
    pub written: Node,
    /// The field of the resource that each field of the PVC comes from.
    origins: Vec<(&'static str, String)>,
}

impl<'a> Layout<'a> {
    pub fn read(profile: &'a Profile, scene: &'a Scene<'a>) -> Result<Self, Problem> {
        let root = &scene.object.root;
        let reader = Reader { profile, scene };
        let mut sets = Vec::new();
        for shape in
            profile.sets.iter().filter(|it| it.kinds.iter().any(|kind| scene.object.is(*kind)))
        {
            let spots = shape.at.select(root, &Spot::root(root));
            for spot in
                spots.iter().filter(|it| it.node.is_some() && reader.at(it).all(&shape.conditions))
            {
                sets.extend(reader.shards(shape, spot)?);
            }
        }
        Ok(Self { scene, sets })
    }
}

struct Reader<'a> {
    profile: &'a Profile,
    scene: &'a Scene<'a>,
}

impl<'a> Reader<'a> {
    fn at<'s>(&'s self, here: &'s Spot) -> Context<'s> {
        Context::alone(self.profile, View { here: Some(here), ..View::of(self.scene) })
    }

    fn shards(&self, shape: &'a SetShape, spot: &Spot) -> Result<Vec<Set<'a>>, Problem> {
        let root = &self.scene.object.root;
        let number = |spot: &Option<Spot>| {
            spot.as_ref().and_then(|it| Some(count_of(&it.field, it.node.as_ref()?))).transpose()
        };
        let count_spot = shape.count.iter().find_map(|it| it.find(root, spot));
        let shards_spot = shape.shards.as_ref().and_then(|it| it.find(root, spot));
        let (count, shards) = (
            number(&count_spot)?.unwrap_or(shape.default_count),
            number(&shards_spot)?.unwrap_or(1),
        );
        if let Some(node) = shards_spot.and_then(|it| it.node).filter(|_| shards > MOST_SHARDS) {
            return Err(Problem::new(format!("there are more than {MOST_SHARDS} shards"))
                .help("Check the number.")
                .at(&node.place));
        }
        let shard = |shard| {
            let mut set = Set {
                shape,
                spot: spot.clone(),
                shard,
                count,
                count_spot: count_spot.clone(),
                members: vec![],
            };
            for claim in &shape.claims {
                let spots = claim.at.select(root, spot);
                for spot in spots
                    .into_iter()
                    .filter(|it| it.node.is_some() && self.at(it).all(&claim.conditions))
                {
                    set.members.push(self.member(&set, claim, spot)?);
                }
            }
            Ok(set)
        };
        (0..shards.max(1)).map(shard).collect()
    }

    fn member(
        &self,
        set: &Set<'_>,
        shape: &'a ClaimShape,
        spot: Spot,
    ) -> Result<Member<'a>, Problem> {
        let root = &self.scene.object.root;
        // What is not written takes the place of the nearest thing that is.
        let anchor = spot
            .node
            .as_ref()
            .filter(|_| !spot.field.is_empty())
            .or(root.get("spec"))
            .unwrap_or(root);
        let (mut written, mut origins) = (anchor.only(&[]), Vec::new());
        for (field, path) in &shape.parts {
            for Spot { field: origin, node, .. } in path.select(root, &spot).into_iter().take(1) {
                let node = node.filter(|it| it.text() != Some(""));
                if node.is_some() || origins.iter().all(|(whole, _)| !field.starts_with(whole)) {
                    origins.push((*field, origin));
                }
                written = match (*field, node) {
                    ("", Some(template)) => template,
                    ("spec", Some(spec)) => written.with("spec", Some(spec.with("metadata", None))),
                    (field, Some(node)) => written.with_at(field, node),
                    (_, None) => written,
                };
            }
        }
        let mut filled = written.only(&["metadata", "spec"]);
        let modes = anchor.with_items([anchor.with_text("ReadWriteOnce")]);
        for (field, default) in [
            ("spec.accessModes", Some(modes)),
            (
                "spec.resources.requests.storage",
                shape.default_size.as_ref().map(|it| anchor.with_text(it)),
            ),
        ] {
            if let Some(default) = default.filter(|_| filled.at(field).is_none()) {
                filled = filled.with_at(field, default);
            }
        }

        let fill = |piece: &Piece, claim: &str| match piece {
            Piece::Name => self.scene.object.name.clone(),
            Piece::Set => set.spot.key.clone().unwrap_or_default(),
            Piece::Claim => claim.to_owned(),
            Piece::Shard if set.shard > 0 => format!("-shard-{}", set.shard),
            Piece::Field(path) => path
                .find(root, &spot)
                .and_then(|it| it.node)
                .map(|it| it.to_string())
                .unwrap_or_default(),
            _ => String::new(),
        };
        let own_name =
            written.text_at("metadata.name").filter(|it| !it.is_empty()).map(str::to_owned);
        let name = (own_name.or(spot.key.clone()))
            .or_else(|| Some(shape.name.as_ref()?.fill(|it| fill(it, ""))))
            .unwrap_or_default();
        let pvc = shape.pvc.fill(|it| fill(it, &name));
        let names =
            match pvc.strip_suffix('-').filter(|_| shape.pvc.0.last() == Some(&Piece::Ordinal)) {
                Some(stem) => Names::numbered(stem, Ordinals::counting_from(0, set.count)),
                None if pvc.contains('*') => {
                    Names::generated(pvc.strip_suffix("-*").unwrap_or(&pvc), set.count)
                }
                None => Names::one(&pvc),
            };
        let claim = Claim::read("", &filled.with_at("metadata.name", anchor.with_text(&name)))?;
        let on_removal = shape.when_removed.as_ref().map_or_else(
            || self.retention(&set.shape.when_removed, &set.spot),
            |it| self.retention(it, &spot),
        );
        let on_scale_down = set.shape.when_scaled.as_ref().map(|it| self.retention(it, &set.spot));
        let volume = Volume { names, claim, origin: Origin::Generated, on_removal };
        Ok(Member { shape, spot, name, volume, on_scale_down, written, origins })
    }

    fn retention(&self, policy: &Policy, here: &Spot) -> Retention {
        match policy.switch.as_ref().filter(|_| self.at(here).all(&policy.conditions)) {
            Some((path, switch)) => {
                let written = path.find(&self.scene.object.root, here).and_then(|it| it.node);
                Retention::read(*switch, written.as_ref(), policy.default)
            }
            None => Retention::always(policy.default),
        }
    }
}

impl Member<'_> {
    /// What differs in `new`, under the names of the fields that the user wrote.
    pub fn edits(&self, new: &Self) -> Vec<ClaimEdit> {
        let mut edits = self.volume.claim.edits(&new.volume.claim);
        for ClaimEdit { edit, .. } in &mut edits {
            edit.field =
                if edit.new.is_some() { new.origin(&edit.field) } else { self.origin(&edit.field) };
        }
        edits
    }

    pub fn title(&self) -> String {
        match self.name.parse::<u64>() {
            _ if self.name.is_empty() => "claim".to_owned(),
            Ok(number) => format!("volume {number}"),
            Err(_) => format!("claim `{}`", self.name),
        }
    }

    pub fn origin(&self, field: &str) -> String {
        let own = |(part, origin): &(&str, String)| {
            Some(format!(
                "{origin}{}{}",
                if part.is_empty() { "." } else { "" },
                field.strip_prefix(part)?
            ))
        };
        self.origins
            .iter()
            .rev()
            .find_map(own)
            .unwrap_or_else(|| format!("{}[{}].{field}", self.spot.field, self.name))
    }
}

impl Set<'_> {
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self.shape, other.shape)
            && (&self.spot.key, self.shard) == (&other.spot.key, other.shard)
    }

    /// `node set hot`, or nothing for the only set of a resource.
    pub fn title(&self) -> String {
        let words = [self.shape.name.as_deref(), self.spot.key.as_deref()];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}
