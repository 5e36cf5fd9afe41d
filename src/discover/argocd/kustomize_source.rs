//! The `kustomize` block of an Argo CD source, as the edits that `kustomize edit` makes of it.

use super::application::Application;
use crate::common::RepoPath;
use crate::common::yaml::{Entry, Node, Value};
use crate::discover::fields::{components, filled};
use crate::render::RenderSource;
use crate::render::kustomize::{KustomizeSource, field, list};

impl Application<'_> {
    /// The block with its variables replaced, and without the components that it may do without.
    pub fn kustomize_block(&self, source: &Node, folder: &RepoPath) -> Node {
        let Some(block) = source.get("kustomize") else { return source.only(&[]) };
        let expand = |node: &Node| {
            node.text().map_or(node.clone(), |text| node.with_text(&self.expand(text, source)))
        };
        let expand_values = |map: &Node| {
            let entry = |it: &Entry| Entry { node: expand(&it.node), ..it.clone() };
            map.with_value(Value::map(map.entries().iter().map(entry).collect()))
        };
        let expands = block.is_true_at("commonAnnotationsEnvsubst");
        let annotations = block
            .get("commonAnnotations")
            .map(|it| if expands { expand_values(it) } else { it.clone() });
        let images = block.get("images").map(|it| it.with_items(it.items().iter().map(expand)));
        block
            .with("images", images)
            .with("commonLabels", block.get("commonLabels").map(expand_values))
            .with("commonAnnotations", annotations)
            .with("components", components(block, folder, |it| self.files.tree.exists(it)))
    }

    pub fn kustomize(&self, source: &Node, folder: RepoPath) -> RenderSource {
        let block = self.kustomize_block(source, &folder);
        let has_edits = !block.entries().is_empty();
        let own = has_edits.then(|| self.files.kustomization(&folder)?.ok()).flatten();
        let own = own.unwrap_or_else(|| block.only(&[]));
        if let Some((reason, help)) = refusal(&block, &own) {
            let reason = format!("Argo CD cannot render it: {reason}");
            return RenderSource::unsupported(reason, help, source, Some(folder));
        }
        RenderSource::Kustomize(KustomizeSource {
            edits: edits(&block, &own, &folder),
            capabilities: self.capabilities(&block),
            ..KustomizeSource::at(folder)
        })
    }
}

/// Why `kustomize edit add` fails on the kustomization `own`, and the mend.
fn refusal(block: &Node, own: &Node) -> Option<(String, &'static str)> {
    let [is_bare, has_templates] =
        ["labelWithoutSelector", "labelIncludeTemplates"].map(|key| block.is_true_at(key));
    let given = |key| block.get(key).map_or(&[][..], Node::entries);
    if has_templates && !is_bare && !given("commonLabels").is_empty() {
        let reason = "`labelIncludeTemplates` is set without `labelWithoutSelector`";
        return Some((reason.to_owned(), "Set both or neither."));
    }
    let is_alike = |entry: &&Node| {
        !entry.is_true_at("includeSelectors")
            && entry.is_true_at("includeTemplates") == has_templates
    };
    let labels: Vec<&Node> = if is_bare {
        list(own, "labels").iter().filter(is_alike).filter_map(|it| it.get("pairs")).collect()
    } else {
        Vec::from_iter(field(own, "commonLabels"))
    };
    let annotations = Vec::from_iter(field(own, "commonAnnotations"));
    let conflict = |key, force, maps: Vec<&Node>| {
        let is_there = |it: &&Entry| maps.iter().any(|map| map.entry(&it.key).is_some());
        let name = &given(key).iter().find(is_there)?.key;
        let reason = format!("its `{key}` set `{name}`, which the kustomization has already");
        (!block.is_true_at(force)).then_some(reason)
    };
    let reason = conflict("commonLabels", "forceCommonLabels", labels)
        .or_else(|| conflict("commonAnnotations", "forceCommonAnnotations", annotations))?;
    Some((reason, "Remove one of the two, or set `forceCommonLabels` or `forceCommonAnnotations`."))
}

fn edits(block: &Node, own: &Node, folder: &RepoPath) -> Vec<(&'static str, Node)> {
    let same = ["namePrefix", "nameSuffix", "namespace", "patches", "commonAnnotations"];
    let mut edits: Vec<_> =
        same.into_iter().filter_map(|key| Some((key, filled(block, key)?.clone()))).collect();
    if let Some(components) = block.get("components") {
        let path = |component: &Node| folder.join(component.text()?);
        let is_new = |new: &&Node| {
            path(new).is_none() || list(own, "components").iter().all(|it| path(it) != path(new))
        };
        let new = components.items().iter().filter(is_new).cloned();
        edits.push(("components", components.with_items(new)));
    }
    match block.get("commonLabels") {
        Some(labels) if block.is_true_at("labelWithoutSelector") => {
            let entry = (block.only(&[]).with("pairs", Some(labels.clone())))
                .with("includeTemplates", block.get("labelIncludeTemplates").cloned());
            edits.push(("labels", labels.with_items([entry])));
        }
        labels => edits.extend(labels.map(|it| ("commonLabels", it.clone()))),
    }
    if let Some(replicas) = block.get("replicas") {
        let number =
            |count: &Node| Some(count.with_value(Value::Int(count.scalar()?.parse().ok()?)));
        let as_number = |entry: &Node| {
            entry.with("count", entry.get("count").map(|it| number(it).unwrap_or(it.clone())))
        };
        edits.push(("replicas", replicas.with_items(replicas.items().iter().map(as_number))));
    }
    if let Some(images) = block.get("images") {
        let entries = images.items().iter().filter_map(|it| image(it, own));
        edits.push(("images", images.with_items(entries)));
    }
    edits
}

/// `[old=]new[:tag|@digest]` as an entry of `images`. A `*` keeps what the kustomization has.
fn image(node: &Node, own: &Node) -> Option<Node> {
    let text = node.text()?;
    let (old, new) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old), new));
    let (new, digest) = new.split_once('@').map_or((new, None), |(new, it)| (new, Some(it)));
    let tagged = new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (new, tag) = tagged.map_or((new, None), |(new, tag)| (new, Some(tag)));
    let name = old.unwrap_or(new);
    let before = list(own, "images").iter().find(|it| it.text_at("name") == Some(name));
    let parts = [("name", Some(name)), ("newName", Some(new)), ("newTag", tag), ("digest", digest)];
    Some(parts.into_iter().fold(node.only(&[]), |entry, (key, part)| match part {
        Some("*") => entry.with(key, before.and_then(|it| it.get(key)).cloned()),
        part => entry.with(key, part.map(|it| node.with_text(it))),
    }))
}
