//! Text with `{placeholders}`: a PVC's name, or a remedy.

use super::path::ProfilePath;
use crate::common::{Problem, Span};

pub struct Pattern(pub Vec<Piece>);

/// A literal or a placeholder in a profile's pattern, such as `{name}`.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(String),
    Name,
    Set,
    Claim,
    Shard,
    Group,
    Copy,
    Ordinal,
    Kubectl,
    GrowCommand,
    Field(ProfilePath),
}

const NAMED: [(&str, Piece); 9] = [
    ("name", Piece::Name),
    ("set", Piece::Set),
    ("claim", Piece::Claim),
    ("shard", Piece::Shard),
    ("group", Piece::Group),
    ("copy", Piece::Copy),
    ("n", Piece::Ordinal),
    ("kubectl", Piece::Kubectl),
    ("grow", Piece::GrowCommand),
];

impl Pattern {
    /// Of the named placeholders, only `allowed` may be used. `{{` is a brace.
    pub fn parse(text: &str, allowed: &[&str]) -> Result<Self, Problem> {
        let (mut pieces, mut rest) = (Vec::new(), text);
        while let Some((before, after)) = rest.split_once('{') {
            pieces.push(Piece::Text(before.to_owned()));
            let (piece, following) = match (after.strip_prefix('{'), after.split_once('}')) {
                (Some(following), _) => (Piece::Text("{".into()), following),
                (None, Some((path, following))) if path.contains('.') => {
                    (Piece::Field(ProfilePath::parse(path)?), following)
                }
                (None, Some((name, following))) => {
                    let named =
                        NAMED.into_iter().find(|it| it.0 == name && allowed.contains(&name));
                    let unknown = || Problem::unknown("placeholder", name, allowed.iter().copied());
                    (named.ok_or_else(unknown)?.1, following)
                }
                (None, None) => {
                    let problem = Problem::new("a `{` is not closed");
                    return Err(problem.help("For a brace itself, write `{{`."));
                }
            };
            pieces.push(piece);
            rest = following;
        }
        pieces.extend((!rest.is_empty()).then(|| Piece::Text(rest.to_owned())));
        Ok(Self(pieces))
    }

    pub fn written_at(self, span: &Span) -> Self {
        let place = |piece| match piece {
            Piece::Field(path) => Piece::Field(ProfilePath::written_at(path, span)),
            other => other,
        };
        Self(self.0.into_iter().map(place).collect())
    }

    pub fn fill(&self, value: impl Fn(&Piece) -> String) -> String {
        self.0
            .iter()
            .map(|it| if let Piece::Text(text) = it { text.clone() } else { value(it) })
            .collect()
    }
}
