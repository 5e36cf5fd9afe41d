//! Values that differ from one render to the next. They are never compared, printed or hashed.

use memchr::memmem;

use crate::deployment::{Deployment, RANDOM};
use crate::edit::{Route, differing_routes};
use crate::object::Object;
use crate::yaml::Node;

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
    route: Route,
}

/// Compares two renders of one plan. An object with a random name is given a fixed one.
pub fn find(objects: &mut [Object], again: &[Object]) -> Vec<Volatile> {
    let mut found = Vec::new();
    for (object, other) in objects.iter_mut().zip(again).filter(|(a, b)| a.kind == b.kind) {
        let name = (object.name == other.name).then(|| object.name.clone());
        let routes = differing_routes(Some(&object.root), Some(&other.root));
        found.extend(routes.into_iter().map(|route| Volatile {
            kind: object.kind.clone(),
            name: name.clone(),
            route,
        }));
        if name.is_none() {
            RANDOM.clone_into(&mut object.name);
        }
    }
    found
}

/// Hides the values on both sides. In a claim template the difference is kept, if anything else
/// changes: that sync then sends a new random value, and is refused.
pub fn mask(
    mut base: Option<&mut Deployment>,
    mut head: Option<&mut Deployment>,
    volatile: &[Volatile],
) {
    for deployment in [base.as_deref_mut(), head.as_deref_mut()].into_iter().flatten() {
        overwrite(deployment, volatile.iter(), RANDOM);
    }
    if let (Some(base), Some(head)) = (base, head)
        && !base.objects.iter().map(|it| &it.root).eq(head.objects.iter().map(|it| &it.root))
    {
        let in_templates =
            volatile.iter().filter(|it| it.route.is_under("spec.volumeClaimTemplates"));
        overwrite(base, in_templates, "(an earlier random value)");
    }
}

fn overwrite<'a>(
    deployment: &mut Deployment,
    volatile: impl Iterator<Item = &'a Volatile>,
    text: &str,
) {
    for Volatile { kind, name, route } in volatile {
        let is_it =
            |it: &&mut Object| it.kind == *kind && it.name == name.as_deref().unwrap_or(RANDOM);
        for object in deployment.objects.iter_mut().filter(is_it) {
            // A place of its own, so that no excerpt shows the rendered value.
            let hidden = Node::synthetic(&deployment.path).with_text(text);
            if route.follow(&object.root).is_some() {
                object.root = route.replace(&object.root, Some(hidden));
            }
        }
    }
}
