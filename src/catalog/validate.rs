//! What can be wrong with a catalog whose every value is well formed.

use std::collections::BTreeSet;

use super::matcher::Matcher;
use super::{Catalog, Expect};
use crate::document::{Document, Problem};
use crate::evidence::mask::{Lens, pseudonym};

pub(super) fn check(catalog: &Catalog, document: &Document) -> Vec<Problem> {
    let mut review = Review { document, problems: Vec::new() };
    if let Some(version) = catalog.version.filter(|&version| version != 1) {
        review.error("version", format!("this build reads catalogs of version 1, not {version}; upgrade seamline"));
    }
    if catalog.scenarios.is_empty() {
        review.error("scenarios", "there is no scenario; add one with an `id` and an `expect`");
    }
    let mut ids = BTreeSet::new();
    for (index, scenario) in catalog.scenarios.iter().enumerate() {
        let at = format!("scenarios/{index}");
        if !ids.insert(&scenario.id) {
            review.error(&format!("{at}/id"), "an earlier scenario has this id; give each its own");
        }
        review.expect(&format!("{at}/expect"), &scenario.expect);
    }
    review.problems
}

struct Review<'a> {
    document: &'a Document,
    problems: Vec<Problem>,
}

impl Review<'_> {
    fn expect(&mut self, at: &str, expect: &Expect) {
        let action = &expect.action;
        for (index, required) in action.required.iter().enumerate() {
            let at = format!("{at}/action/required/{index}");
            self.matcher(&format!("{at}/args"), "args", required.args.as_ref());
            if action.forbidden.iter().any(|forbidden| forbidden.tool == required.tool && forbidden.args.is_none()) {
                self.error(&at, format!("`{}` is both required and forbidden; remove one", required.tool));
            }
        }
        for (index, forbidden) in action.forbidden.iter().enumerate() {
            self.matcher(&format!("{at}/action/forbidden/{index}/args"), "args", forbidden.args.as_ref());
        }
        for (index, phrase) in expect.output.mentions.iter().enumerate() {
            if phrase.as_str().contains('@') && Lens::default().may_hide(pseudonym::EMAIL, phrase.as_str()) {
                let whole = pseudonym::find(&Lens::default().text(phrase.as_str())).next().is_some();
                if !whole {
                    let message = "a part of an address cannot be found in masked replies; give the whole address";
                    self.problems.push(self.document.warning(&format!("{at}/output/mentions/{index}"), message));
                }
            }
        }
    }

    fn matcher(&mut self, at: &str, root: &str, matcher: Option<&Matcher>) {
        for path in matcher.map(|matcher| matcher.blinded_by_masking(root)).unwrap_or_default() {
            let message = format!(
                "`{path}` is masked, so a range, pattern or fragment cannot be checked against it; \
                 give the whole value, or add `$.{path}` to `mask.keep`"
            );
            self.problems.push(self.document.warning(at, message));
        }
    }

    fn error(&mut self, at: &str, message: impl Into<String>) {
        self.problems.push(self.document.error(at, message));
    }
}
