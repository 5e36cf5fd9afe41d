//! Go templates, as ApplicationSets and ResourceSets use them. Whatever is not evaluated exactly is
//! an error, so that the caller can flag it.

pub mod actions;
mod dialect;
mod functions;
#[cfg(test)]
mod tests;
mod values;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gotmpl::parse::{ListNode, Node as Action};
use gotmpl::{MissingKey, Template, TemplateError, Value};

pub use self::actions::TemplateAction;
use self::dialect::MOST_BYTES;
pub use self::dialect::{Dialect, Error};
pub use self::functions::normalized;
use crate::common::yaml::Node;

/// How each text starts that stands in for one which only a cluster or a service knows.
pub const UNKNOWN: &str = "unknown-";

/// Work is counted, not timed, so that every run has the same result.
const MOST_WORK: usize = 64 << 20;

/// Whether all of a template's data is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Data {
    Known,
    /// Texts with [`UNKNOWN`] in them may be printed, but may decide nothing.
    WithStandIns,
}

pub fn evaluate(text: &str, dialect: Dialect, values: &Node, data: Data) -> Result<String, Error> {
    if !text.contains(dialect.delimiters().0) {
        return Ok(text.to_owned());
    }
    let output = run(text, dialect, values, data)?;
    if !["int", "Yaml", "Json"].iter().any(|it| text.contains(it))
        && values::misprints(values, &output)
    {
        return Err(Error::LargeNumber);
    }
    // An `if` calls no function, so only a second run shows that it tested a stand-in.
    if data == Data::WithStandIns && dialect != Dialect::ResourceSet && !output.contains(UNKNOWN) {
        let blank = |own: &str| if own.contains(UNKNOWN) { String::new() } else { own.to_owned() };
        if run(text, dialect, &values.with_texts(&blank), data).as_ref() != Ok(&output) {
            return Err(Error::DependsOnUnknown);
        }
    }
    Ok(output)
}

fn run(text: &str, dialect: Dialect, values: &Node, data: Data) -> Result<String, Error> {
    let (open, close) = dialect.delimiters();
    let is_lenient = dialect == Dialect::ApplicationSet { is_strict: false };
    let mut template = Template::new("")
        .delims(open, close)
        .missing_key(if is_lenient { MissingKey::Invalid } else { MissingKey::Error })
        .max_range_iters((MOST_WORK / text.len().max(1024)).max(1) as u64);
    let mut dot = values::from_node(values);
    if dialect == Dialect::ResourceSet {
        let inputs = std::mem::replace(&mut dot, Value::Nil);
        template = template.func("inputs", move |_| Ok(inputs.clone()));
    }
    let calls = Arc::new(Calls { dialect, data, work: 0.into(), error: Default::default() });
    for name in functions::names().filter(|name| text.contains(name)) {
        let calls = Arc::clone(&calls);
        template = template.func(name, move |arguments| {
            calls.call(name, arguments).map_err(|error| {
                calls.error.get_or_init(|| error);
                TemplateError::Exec(name.to_owned())
            })
        });
    }
    let template = template.parse(text)?;
    // Templates that call each other can run for ever, with no loop and no output.
    let defined = template.templates().into_iter().filter(|name| !name.is_empty());
    if defined.filter_map(|name| template.lookup(name)).any(calls_template) {
        return Err(Error::NestedTemplates);
    }
    let mut output = Bounded(String::new());
    let result = template.execute_fmt(&mut output, &dot);
    drop(template);
    match Arc::into_inner(calls).and_then(|calls| calls.error.into_inner()) {
        Some(error) => Err(error),
        None => Ok(result.map(|()| output.0)?),
    }
}

fn calls_template(list: &ListNode) -> bool {
    list.nodes.iter().any(|action| match action {
        Action::Template(_) => true,
        Action::List(inner) => calls_template(inner),
        Action::If(branch) | Action::Range(branch) | Action::With(branch) => {
            calls_template(&branch.body) || branch.else_body.as_ref().is_some_and(calls_template)
        }
        _ => false,
    })
}

/// The function calls of one run.
struct Calls {
    dialect: Dialect,
    data: Data,
    work: AtomicUsize,
    error: std::sync::OnceLock<Error>,
}

impl Calls {
    fn call(&self, name: &str, arguments: &[Value]) -> Result<Value, Error> {
        arguments.iter().try_for_each(|argument| self.charge(argument))?;
        let result = functions::call(name, arguments, self.dialect)?;
        self.charge(&result)?;
        let is_unknown = |value: &Value| value.as_str().is_some_and(|it| it.contains(UNKNOWN));
        let hides_stand_in = self.data == Data::WithStandIns
            && arguments.iter().any(is_unknown)
            && !functions::only_selects(name)
            && !result.to_string().contains(UNKNOWN);
        if hides_stand_in { Err(Error::DependsOnUnknown) } else { Ok(result) }
    }

    fn charge(&self, value: &Value) -> Result<(), Error> {
        let size = values::size(value, 0).filter(|it| *it <= MOST_BYTES).ok_or(Error::TooLarge)?;
        let spent = self.work.fetch_add(size, Ordering::Relaxed);
        if spent > MOST_WORK { Err(Error::TooLarge) } else { Ok(()) }
    }
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MOST_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}
