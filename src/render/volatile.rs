//! Values that differ from one render to the next. They are never compared, printed or hashed.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use super::gotemplate::TemplateAction;
use super::gotemplate::actions::actions;
use crate::common::yaml::{FieldPath, Node, differing_paths};
use crate::model::k8s::{Kind, Object, ObjectName};

/// What stands for a value that differs between renders. Fingerprints hold it, so it never changes.
pub const RANDOM: &str = "(random)";
/// Stands for a random value in base, where head's is sure to be another.
pub const EARLIER_RANDOM: &str = "(an earlier random value)";

/// Helm's functions whose result is not the same twice: those that draw at random, read the clock,
/// or list a map in Go's order. `date` and its like fall back to the present time.
const FUNCTIONS: &str = "\
    randAlpha randAlphaNum randAscii randBytes randInt randNumeric uuidv4 shuffle genCA \
    genCAWithKey genPrivateKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert \
    genSignedCertWithKey htpasswd bcrypt encryptAES keys values now ago date dateInZone \
    date_in_zone htmlDate htmlDateInZone durationRound";
/// They give a time that another time zone does not change.
const ZONELESS: [&str; 4] = ["unixEpoch", "InZone", ".Unix", ".UTC"];

/// Whether two renders may differ.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variation {
    None,
    AtOnce,
    /// Only once the clock has moved on.
    EachSecond,
}

impl Variation {
    /// Of a template, or a value that `tpl` may expand.
    pub fn of(text: &[u8]) -> Self {
        let of_action =
            actions(text).map(|action| match ZONELESS.iter().any(|it| action.0.contains(it)) {
                true => Self::EachSecond,
                false if action.functions().any(varies) && !only_sorts(action) => Self::AtOnce,
                false => Self::None,
            });
        of_action.max().unwrap_or(Self::None)
    }

    pub fn let_time_pass(self) {
        if self == Self::EachSecond {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            let into_second = Duration::from_nanos(now.subsec_nanos().into());
            std::thread::sleep(Duration::from_secs(1) - into_second);
        }
    }
}

fn varies(function: &str) -> bool {
    static ALL: LazyLock<HashSet<&str>> = LazyLock::new(|| FUNCTIONS.split(' ').collect());
    function.starts_with(char::is_alphabetic) && ALL.contains(function)
}

/// Whether it is the usual way to list a map in a fixed order: `keys MAP | sortAlpha`.
fn only_sorts(action: TemplateAction<'_>) -> bool {
    let words: Vec<&str> = action.functions().collect();
    let varying = words.iter().filter(|word| varies(word));
    let is_sorted =
        |three: &[&str]| matches!(three, ["keys", _, "sortAlpha"] | ["sortAlpha", "keys", _]);
    varying.count() == words.windows(3).filter(|three| is_sorted(three)).count()
}

/// A field whose value differs between two renders of the same input.
#[derive(Clone)]
pub struct Volatile {
    kind: String,
    /// `None` when the name itself is random.
    name: Option<String>,
    path: FieldPath,
}

impl Volatile {
    /// Whether it is in a claim template, or decides the name of a PVC.
    pub fn shapes_pvcs(&self) -> bool {
        self.path.is_under("spec.volumeClaimTemplates")
            || self.path.last_key() == Some("claimName")
            || self.is_name_of_pvcs()
    }

    fn is_name_of_pvcs(&self) -> bool {
        let has_pvcs = [Kind::PVC, Kind::STATEFUL_SET].iter().any(|kind| kind.name == self.kind);
        has_pvcs && self.path == FieldPath::from("metadata.name")
    }

    /// Gives `name` to a PVC or StatefulSet with a random name, so that head has no twin of it.
    pub fn rename(&self, objects: &mut [Object], name: &str) {
        for object in objects.iter_mut().filter(|it| it.kind() == self.kind && it.name == RANDOM) {
            if self.is_name_of_pvcs() {
                name.clone_into(&mut object.name);
            }
        }
    }

    /// Puts `stand_in` in the place of the value, in whichever of `objects` has it.
    pub fn overwrite(&self, objects: &mut [Object], stand_in: &Node) {
        let name = self.name.as_deref().unwrap_or(RANDOM);
        for object in objects.iter_mut().filter(|it| it.kind() == self.kind && it.name == name) {
            if self.path.follow(&object.root).is_some() {
                object.root = self.path.replace(&object.root, Some(stand_in.clone()));
            }
        }
    }
}

/// Compares two renders of one plan, object by object. One with a random name is given a fixed one.
pub fn find(objects: &mut [Object], again: &[Object]) -> Vec<Volatile> {
    let mut namesakes: BTreeMap<ObjectName, VecDeque<&Object>> = BTreeMap::new();
    again.iter().for_each(|other| namesakes.entry(other.full_name()).or_default().push_back(other));
    let twins: Vec<Option<&Object>> =
        objects.iter().map(|it| namesakes.get_mut(&it.full_name())?.pop_front()).collect();
    let mut renamed: Vec<&Object> = namesakes.into_values().flatten().collect();

    let mut found = Vec::new();
    for (object, twin) in objects.iter_mut().zip(twins) {
        let Some(other) = twin.or_else(|| take_most_alike(&mut renamed, object)) else { continue };
        let name = (object.name == other.name).then(|| object.name.clone());
        let kind = object.kind();
        let volatile = |path| Volatile { kind: kind.to_owned(), name: name.clone(), path };
        found.extend(differences(object, other).into_iter().map(volatile));
        if name.is_none() {
            RANDOM.clone_into(&mut object.name);
        }
    }
    objects.sort_by(|a, b| a.identity().cmp(&b.identity()));
    found
}

fn take_most_alike<'a>(others: &mut Vec<&'a Object>, object: &Object) -> Option<&'a Object> {
    let of_kind = others.iter().enumerate().filter(|(_, other)| other.kind() == object.kind());
    let (position, _) = of_kind.min_by_key(|(_, other)| differences(object, other).len())?;
    Some(others.remove(position))
}

fn differences(object: &Object, other: &Object) -> Vec<FieldPath> {
    if object.root == other.root {
        return vec![];
    }
    differing_paths(Some(&object.root), Some(&in_order_of(&object.root, &other.root)))
}

/// `other`, with each list of named items in the order that `own` has. A chart that ranges over
/// `keys` prints volumes in any order, and only that of claim templates matters.
fn in_order_of(own: &Node, other: &Node) -> Node {
    let position = |item: &Node| {
        let name = item.item_name()?;
        own.items().iter().position(|it| it.item_name() == Some(name))
    };
    if !other.items().is_empty() && other.items().iter().all(|item| position(item).is_some()) {
        let mut items = other.items().to_vec();
        items.sort_by_key(position);
        let aligned = own.items().iter().zip(&items).map(|(own, item)| in_order_of(own, item));
        return other.with_items(aligned.chain(items.iter().skip(own.items().len()).cloned()));
    }
    let entries = other.entries().iter().filter(|entry| &*entry.key != "volumeClaimTemplates");
    entries.fold(other.clone(), |map, entry| match own.get(&entry.key) {
        Some(own) if *own != entry.node => {
            map.with(&entry.key, Some(in_order_of(own, &entry.node)))
        }
        _ => map,
    })
}
