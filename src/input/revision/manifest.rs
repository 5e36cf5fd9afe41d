//! One file's objects, and whether a file that does not parse was meant as a manifest.

use std::sync::Arc;

use super::prefilter;
use crate::common::yaml::{self, Node, Value};
use crate::common::{Problem, RepoPath, TextFile, encoding};
use crate::input::git::Blob;
use crate::model::k8s::{Kind, Object};

/// How Helm, Jinja, ERB, Terraform and ytt open a directive.
const TEMPLATE_MARKS: [&str; 5] = ["{{", "{%", "<%", "%{", "#@"];
const BUILT_IN_GROUPS: [&str; 4] = ["", "apps", "batch", "storage.k8s.io"];

const COMMON_KINDS: [&str; 4] = ["ConfigMap", "Secret", "Service", "ServiceAccount"];

pub fn has_manifest_name(path: &RepoPath) -> bool {
    path.has_extension(&["yaml", "yml", "json"])
}

/// Something that could not be read in full. An object that seems to be gone may be in it.
#[derive(Clone)]
pub enum Unread {
    /// A file whose text is known, and does not parse.
    File(Arc<TextFile>),
    /// Nothing is known of what is at this path, so it could hold anything.
    Unknown(RepoPath),
}

impl Unread {
    pub fn path(&self) -> &RepoPath {
        match self {
            Self::File(file) => &file.path,
            Self::Unknown(path) => path,
        }
    }
}

/// The objects of one file, and what is wrong with it.
pub struct Manifest {
    pub file: Arc<TextFile>,
    pub objects: Vec<Object>,
    pub problems: Vec<Problem>,
    /// False when not even the text could be had, so that nothing is known of it.
    pub is_readable: bool,
}

impl Manifest {
    /// Reads a loaded blob. `kinds` are the ones that a misspelling must not hide.
    pub fn read(blob: &Blob, kinds: &[Kind]) -> Self {
        let bytes = match blob.bytes() {
            Ok(bytes) => bytes,
            Err(problem) => return Self::unreadable(&blob.path, problem),
        };
        match encoding::decode(&blob.path, bytes) {
            Ok(file) => Self::parse(file, kinds),
            Err(problem) => {
                let text = String::from_utf8_lossy(&encoding::searchable(bytes)).into_owned();
                let file = TextFile::new(blob.path.clone(), text);
                Self { file, objects: vec![], problems: vec![problem], is_readable: true }
            }
        }
    }

    pub fn parse(file: Arc<TextFile>, kinds: &[Kind]) -> Self {
        let mut manifest = Self { file, objects: vec![], problems: vec![], is_readable: true };
        for document in yaml::documents(&manifest.file) {
            if let Err(problem) = document.and_then(|root| manifest.add_document(root, kinds)) {
                manifest.problems.push(problem);
            }
        }
        manifest
    }

    pub fn unreadable(path: &RepoPath, problem: Problem) -> Self {
        let file = TextFile::new(path.clone(), String::new());
        Self { file, objects: vec![], problems: vec![problem], is_readable: false }
    }

    /// The file, if its problems may hide an object.
    pub fn unread(&self) -> Option<Unread> {
        if !self.is_readable {
            return Some(Unread::Unknown(self.file.path.clone()));
        }
        let may_hide = !self.problems.is_empty()
            && !prefilter::holds_only_definitions(self.file.text.as_bytes());
        may_hide.then(|| Unread::File(Arc::clone(&self.file)))
    }

    /// Whether an object that was in this file may now be in a document that does not parse.
    pub fn may_hide(&self, object: &Object) -> bool {
        let is_named = [object.kind(), &object.name].iter().all(|it| self.file.text.contains(it));
        let is_parsed = |own: &Object| own.kind() == object.kind() && own.name == object.name;
        self.unread().is_some()
            && (is_named || !self.is_readable)
            && !self.objects.iter().any(is_parsed)
    }

    /// Whether the text has `apiVersion` and `kind` as keys of a document, in YAML or JSON.
    pub fn looks_like_one(&self) -> bool {
        let text = &self.file.text;
        // A manifest that was pasted from a page may be indented as a whole.
        let is_content =
            |it: &&str| !it.trim().is_empty() && !it.trim_start().starts_with(['#', '-']);
        let first = text.lines().find(is_content).unwrap_or_default();
        let indent = first.strip_suffix(first.trim_start()).unwrap_or_default();
        let has_key = |key: &str| {
            let lines = text.lines().map(|line| line.strip_prefix(indent).unwrap_or(line));
            let mut rests = lines.filter_map(|line| line.strip_prefix(key));
            text.contains(&format!("\"{key}\"")) || rests.any(|it| it.trim_start().starts_with(':'))
        };
        !self.objects.is_empty() || (has_key("apiVersion") && has_key("kind"))
    }

    /// How many lines of broken documents open with a template directive, or fail at one. Marks
    /// elsewhere are common in sound manifests: in scripts and alert rules.
    pub fn template_marks(&self) -> usize {
        let opens =
            |line: &&str| TEMPLATE_MARKS.iter().any(|mark| line.trim_start().starts_with(mark));
        let fails_at_one = |problem: &&Problem| {
            problem.span.as_ref().is_some_and(|span| {
                let (before, own, after) = span.split_line();
                let line = [before, own, after].concat();
                let unquoted = line.split(['"', '\'']).next().unwrap_or_default();
                TEMPLATE_MARKS.iter().any(|mark| unquoted.contains(mark))
            })
        };
        let mut end = 0;
        let broken = self.file.text.split_inclusive("\n---").filter(|document| {
            let range = end..=end + document.len();
            end += document.len();
            self.problems.iter().any(|problem| {
                problem.span.as_ref().is_none_or(|it| range.contains(&it.range.start))
            })
        });
        broken.flat_map(str::lines).filter(opens).count()
            + self.problems.iter().filter(fails_at_one).count()
    }

    fn add_document(&mut self, root: Node, kinds: &[Kind]) -> Result<(), Problem> {
        if root.items().iter().any(|item| {
            item.get("apiVersion").is_some()
                && item.text_at("kind").is_some()
                && item.get("metadata").is_some()
        }) {
            return Err(Problem::new("kubectl cannot apply a bare list of objects")
                .help("Put them under `items` of a `kind: List`.")
                .at(&root.span));
        }
        let Some(item_kind) = list_item_kind(&root) else {
            return self.add_object(&root, root.text_at("apiVersion"), root.text_at("kind"), kinds);
        };
        for item in root.items_at("items") {
            if list_item_kind(item).is_some() {
                return Err(Problem::new("kubectl cannot apply a List inside a List")
                    .help("Move its items into the outer List.")
                    .at(&item.span));
            }
            // The items of a typed list, such as StatefulSetList, may leave out their type.
            let inherited = Some(item_kind).filter(|kind| !kind.is_empty());
            let version = item.text_at("apiVersion").or(inherited.and(root.text_at("apiVersion")));
            self.add_object(item, version, item.text_at("kind").or(inherited), kinds)?;
        }
        Ok(())
    }

    fn add_object(
        &mut self,
        root: &Node,
        api_version: Option<&str>,
        kind: Option<&str>,
        kinds: &[Kind],
    ) -> Result<(), Problem> {
        let name = root.text_at("metadata.name");
        if let (Some(api_version), Some(kind), Some(name)) = (api_version, kind, name) {
            let object = Object::new(api_version, kind, name, root.clone());
            check_spelling(&object, kinds)?;
            self.objects.push(object);
            return Ok(());
        }
        // Left alone, a storage object that lost one of these lines would seem to be removed.
        let is_judged = match kind {
            Some(kind) => kinds.iter().any(|known| known.name == kind),
            None => api_version.is_some() && name.is_some(),
        };
        if !is_judged || root.at("metadata.generateName").is_some() {
            return Ok(());
        }
        let missing = match (api_version, kind) {
            (None, _) => "apiVersion",
            (_, None) => "kind",
            _ => "metadata.name",
        };
        Err(Problem::new(format!("the object has no `{missing}`, or it is not a string"))
            .help("Every object needs `apiVersion`, `kind` and `metadata.name`.")
            .at(&root.at(missing).or(root.get("kind")).unwrap_or(root).span))
    }
}

/// For a list, the kind that its name gives to the items: empty for a plain `List`.
fn list_item_kind(root: &Node) -> Option<&str> {
    let item_kind = root.text_at("kind")?.strip_suffix("List")?;
    matches!(root.get("items")?.value, Value::List(_)).then_some(item_kind)
}

fn check_spelling(object: &Object, kinds: &[Kind]) -> Result<(), Problem> {
    let group = object.group();
    // Custom resources always have a dot in their group.
    let is_built_in = BUILT_IN_GROUPS.contains(&group) || !group.contains('.');
    if !is_built_in
        || COMMON_KINDS.contains(&object.kind())
        || kinds.iter().any(|kind| object.is(kind))
    {
        return Ok(());
    }
    let meant = kinds.iter().find(|kind| {
        // Short kinds such as Pod and Node are too alike to allow for a slip.
        let slips = if kind.name.len() > 8 { 2 } else { 0 };
        let distance = || {
            strsim::damerau_levenshtein(&kind.name.to_lowercase(), &object.kind().to_lowercase())
        };
        kind.name.len().abs_diff(object.kind().len()) <= slips
            && BUILT_IN_GROUPS.contains(&&*kind.group)
            && distance() <= slips
    });
    let Some(Kind { group, name }) = meant else { return Ok(()) };
    let version = if group.is_empty() { "v1".to_owned() } else { format!("{group}/v1") };
    let wrong = object.root.get(if *name == object.kind() { "apiVersion" } else { "kind" });
    let (kind, written) = (object.kind(), object.gvk.api_version());
    Err(Problem::new(format!("there is no kind `{kind}` in `{written}`"))
        .help(format!("Write `apiVersion: {version}` and `kind: {name}`."))
        .at(&wrong.unwrap_or(&object.root).span))
}
