//! Decides whether a write is what changed a figure.

use seamline_core::json::Json;
use seamline_core::text::{amount, has_phrase};
use seamline_judge::episode::Call;
use seamline_judge::{Unit, Value, canonical};

use super::figure::{Figure, identifier_rank, identity};
use super::reliance::asked_for;
use crate::statement::Statement;

/// How the names of tools that take something away begin.
const REMOVALS: [&str; 8] = ["delete", "remove", "cancel", "archive", "purge", "drop", "move", "rename"];

/// Whether a write changed a figure.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    No,
    Perhaps,
    Yes,
}

/// Whether `write` is why `figure` has become `now`, or is gone if that is `None`.
pub(super) fn of(write: &Call, figure: &Figure<'_>, now: Option<&Json>) -> Cause {
    let Some(args) = write.args() else { return Cause::Perhaps };
    if names_another(args, figure) {
        return Cause::No;
    }
    let given = Statement::of(args);
    let Some(now) = now else {
        let tool = write.name().to_lowercase();
        return match REMOVALS.iter().any(|verb| tool.contains(verb)) {
            true if names_the_record(write, figure) => Cause::Yes,
            false if figure.is_in(&given) => Cause::No,
            _ => Cause::Perhaps,
        };
    };

    let size = |text: &str| amount(text).map(|number| number.to_f64());
    let difference = size(&figure.text()).zip(size(&now.to_text())).map(|(then, now)| (then - now).abs());
    let has_difference = difference.is_some_and(|size| given.has_value(&Value::Number { size, unit: Unit::None }));
    let returned_it = write.result.as_ref().is_some_and(|result| Statement::of(result.content()).has_scalar(now));
    let passes_it_on = figure.is_in(&given);
    if given.has_scalar(now) {
        Cause::Yes
    } else if passes_it_on && has_same_field(args, figure) {
        // An order at `price: 100` does not set the price to 80.
        Cause::No
    } else if has_difference || returned_it {
        Cause::Yes
    } else if passes_it_on {
        Cause::No
    } else if difference.is_none() && names_the_record(write, figure) {
        // A write such as `close_ticket` sets a status without naming it.
        Cause::Yes
    } else {
        Cause::Perhaps
    }
}

fn has_same_field(args: &Json, figure: &Figure<'_>) -> bool {
    args.get(figure.field()).is_some_and(|value| canonical(value) == canonical(figure.scalar))
}

/// The members that say which thing `figure` is about: in its record, and in the arguments of its read.
fn identifiers<'a>(figure: &Figure<'a>) -> impl Iterator<Item = (&'a str, &'a Json)> {
    let asked = figure.read.args().into_iter().flat_map(Json::members);
    identity(figure.record).into_iter().chain(asked.filter(|(key, _)| identifier_rank(key).is_some()))
}

fn names_the_record(write: &Call, figure: &Figure<'_>) -> bool {
    let named: Vec<_> = asked_for(write).iter().map(Json::to_text).collect();
    let mut own = identifiers(figure).map(|(_, value)| value.clone()).chain(asked_for(figure.read));
    own.any(|value| named.iter().any(|text| has_phrase(text, &value.to_text())))
}

/// Whether the write's `args` are about another thing of the same kind, and nowhere name the figure's.
fn names_another(args: &Json, figure: &Figure<'_>) -> bool {
    let is_named = |value: &Json| args.leaves().any(|given| canonical(given) == canonical(value));
    // A bare `id` does not say what kind of thing it is of.
    identifiers(figure).any(|(key, _)| key != "id" && args.get(key).is_some())
        && !identifiers(figure).any(|(_, value)| is_named(value))
}
