//! Values that differ from one render to the next. They are never compared, printed or hashed.

use memchr::memmem;

use crate::k8s::Object;
use crate::yaml::{FieldPath, Node, differing_paths};

/// What stands for a value that differs between renders. Fingerprints hold it, so it never changes.
pub const RANDOM: &str = "(random)";

/// How the template functions begin whose result is not the same twice.
const FUNCTIONS: [&str; 12] = [
    "rand",
    "uuidv4",
    "now",
    "genCA",
    "genSelfSigned",
    "genSignedCert",
    "genPrivateKey",
    "htpasswd",
    "bcrypt",
    "encryptAES",
    "shuffle",
    "keys",
];

/// Whether a template, or a value that `tpl` may expand, may call one of them.
pub fn may_vary(text: &[u8]) -> bool {
    let starts_word = |at: usize| {
        !at.checked_sub(1).and_then(|it| text.get(it)).is_some_and(u8::is_ascii_alphanumeric)
    };
    memmem::find(text, b"{{").is_some()
        && FUNCTIONS.iter().any(|function| memmem::find_iter(text, function).any(starts_word))
}

#[derive(Clone)]
pub struct Volatile {
    kind: String,
    /// `None` when the name itself is random.
    name: Option<String>,
    path: FieldPath,
}

impl Volatile {
    pub fn is_in_claim_template(&self) -> bool {
        self.path.is_under("spec.volumeClaimTemplates")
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

/// Compares two renders of one plan. An object with a random name is given a fixed one.
pub fn find(objects: &mut [Object], again: &[Object]) -> Vec<Volatile> {
    let mut found = Vec::new();
    for (object, other) in objects.iter_mut().zip(again).filter(|(a, b)| a.kind() == b.kind()) {
        let name = (object.name == other.name).then(|| object.name.clone());
        let paths = differing_paths(Some(&object.root), Some(&other.root));
        found.extend(paths.into_iter().map(|path| Volatile {
            kind: object.kind().to_owned(),
            name: name.clone(),
            path,
        }));
        if name.is_none() {
            RANDOM.clone_into(&mut object.name);
        }
    }
    found
}
