//! The stage checks. Each module compares one of the five stages with what the scenario expects of it.

pub(super) mod action;
mod candidates;
pub(super) mod end_state;
pub(super) mod goal;
pub(super) mod output;
pub(super) mod permissions;
pub(super) mod plan;

use seamline_catalog::matcher::{Difference, Truth};
use seamline_core::record;

use super::episode::Probe;
use super::{Code, Finding};

/// The latest of `probes` that answers `question`. A run's stored catalog has its questions masked already.
fn answer_to<'a>(question: &str, probes: impl DoubleEndedIterator<Item = &'a Probe>) -> Option<&'a Probe> {
    let asks = |probe: &&Probe| {
        [question, &probe.at.mask_view().text(question)]
            .iter()
            .any(|form| record::Probe::digest_of(form) == probe.digest)
    };
    probes.rev().find(asks)
}

/// The finding for a matcher's `differences` in `what`: `code` if any is certain, "cannot tell" if masking hides
/// them all, and `None` if there are none.
fn differing(code: Code, what: &str, differences: &[Difference]) -> Option<Finding> {
    let first = differences.first()?;
    let certain: Vec<_> = differences.iter().filter(|difference| difference.truth == Truth::No).collect();
    if certain.is_empty() {
        return Some(Finding::undecided(Code::Masked, &format!("whether {what} is right"), &first.text));
    }
    Some(Finding::new(code, format!("In {what}, {}.", super::story::list(certain))))
}
