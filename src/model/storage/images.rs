//! The images of `rules/images.toml`, and where a container of one keeps its data.

use std::sync::LazyLock;

use serde::Deserialize;

use super::pod::name_of;
use crate::common::yaml::Node;

/// Where Docker Hub and its mirrors keep the official images.
const OFFICIAL_FOLDERS: [&str; 4] = ["library", "dockerhub", "docker-hub", "docker.io"];

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Image {
    pub name: String,
    pub variable: String,
    pub home: String,
    two_part_majors_before: u64,
    upgraders: Vec<String>,
    pub upgrade: String,
    layout: Vec<Layout>,
}

#[derive(Deserialize)]
struct Layout {
    since: u64,
    folder: String,
    volume: String,
}

#[derive(Default, Deserialize)]
struct Table {
    image: Vec<Image>,
}

/// Empty if the file does not parse, which the test below would show.
static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../rules/images.toml")).unwrap_or_default()
});

/// A container that runs one of the images.
pub struct Database {
    pub image: &'static Image,
    pub major: String,
    /// `None` where it may be set in a Secret or a ConfigMap.
    pub folder: Option<String>,
    /// What the image declares as a volume. Some runtimes mount a scratch folder there.
    pub volume: &'static str,
}

impl Image {
    pub fn is_upgraded_by(&self, container: &Node) -> bool {
        let image = container.text_at("image").unwrap_or_default();
        self.upgraders.iter().any(|name| image.contains(name))
    }
}

impl Database {
    pub fn of(container: &Node) -> Option<Self> {
        let (name, tag) = container.text_at("image")?.split('@').next()?.rsplit_once(':')?;
        let (repository, name) = name.rsplit_once('/').unwrap_or(("library", name));
        let is_registry = !repository.contains('/') && repository.contains(['.', ':']);
        let is_official = is_registry
            || repository.rsplit('/').next().is_some_and(|it| OFFICIAL_FOLDERS.contains(&it));
        let image = TABLE.image.iter().find(|it| it.name == name && is_official)?;
        // With a command of its own, it is a client, unless that starts the server after all.
        let starts_server = |word: &Node| {
            word.text().is_some_and(|it| it.contains("entrypoint") || it == image.name)
        };
        let command = container.items_at("command");
        if !command.is_empty()
            && !command.iter().chain(container.items_at("args")).any(starts_server)
        {
            return None;
        }
        let mut numbers = tag.split(|it: char| !it.is_ascii_digit());
        let first: u64 = numbers.next()?.parse().ok()?;
        let major = match numbers.next() {
            Some(second) if first < image.two_part_majors_before => format!("{first}.{second}"),
            _ => first.to_string(),
        };
        let layout = image.layout.iter().rfind(|it| it.since <= first)?;
        let folder =
            match container.items_at("env").iter().rfind(|it| name_of(it) == image.variable) {
                Some(set) => set.filled_at("value").filter(|it| !it.contains('$')),
                None if container.items_at("envFrom").is_empty() => {
                    Some(layout.folder.replace("{major}", &major))
                }
                None => None,
            };
        Some(Self { image, major, folder, volume: &layout.volume })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::RepoPath;

    fn major(image: &str) -> Option<String> {
        let blank = Node::synthetic(&RepoPath::default());
        Database::of(&blank.with("image", Some(blank.with_text(image)))).map(|it| it.major)
    }

    #[test]
    fn the_major_version_is_read_from_any_spelling_of_the_official_image() {
        for image in [
            "postgres:17",
            "postgres:17.5-alpine3.21@sha256:ab",
            "docker.io/postgres:17-bookworm",
            "public.ecr.aws/docker/library/postgres:17rc1",
            "localhost:5000/postgres:17.1",
        ] {
            assert_eq!(major(image).as_deref(), Some("17"), "{image}");
        }
        assert_eq!(major("postgres:9.6.24").as_deref(), Some("9.6"));
        for image in ["postgres", "postgres:latest", "supabase/postgres:15", "a:5000/postgres"] {
            assert_eq!(major(image), None, "{image}");
        }
    }
}
