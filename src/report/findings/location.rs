//! The line that a finding points at.

use crate::common::{Side, Span};
use crate::model::outcome::Cause;

#[derive(Clone)]
pub struct Location {
    pub side: Side,
    pub span: Span,
}

impl Location {
    /// The line that an edit wrote, or in base the one that it removed.
    pub fn of(edit: &Cause) -> Option<Self> {
        let head = edit.new.as_ref().map(|it| Self { side: Side::Head, span: it.span.clone() });
        head.or_else(|| Some(Self { side: Side::Base, span: edit.old.as_ref()?.span.clone() }))
    }
}
