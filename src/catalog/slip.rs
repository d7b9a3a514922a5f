//! Whether one name is probably a misspelling of another.

/// The shortest name that is checked for slips. A shorter one is one letter away from too many others.
const SHORTEST: usize = 5;

/// How likely it is that a name was written for another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slip {
    /// The names are close, as two real names also can be: `delete_role` and `delete_rule`, or `user` and `users`.
    Possible,
    /// The names differ in case and punctuation alone, or by a letter that was dropped, added or swapped.
    Likely,
}

impl Slip {
    /// What to make of `written`, where the two are not the same name. `None` if it is hardly meant for `real`.
    pub fn between(written: &str, real: &str) -> Option<Self> {
        let (written, real) = (letters(written), letters(real));
        if written == real {
            return if real.is_empty() { None } else { Some(Self::Likely) };
        }
        // `get_` and `set_`, `delete` and `undelete`, and `v1` and `v2` are all meant to differ.
        let digits = |name: &str| name.matches(char::is_numeric).collect::<String>();
        if written.chars().next() != real.chars().next() || digits(&written) != digits(&real) {
            return None;
        }
        let distance = strsim::damerau_levenshtein(&written, &real);
        let length = written.len().max(real.len());
        let is_plural = written.trim_end_matches('s') == real.trim_end_matches('s');
        let is_substitution = written.len() == real.len() && strsim::levenshtein(&written, &real) == 1;
        match distance {
            1 if length >= SHORTEST && !is_plural && !is_substitution => Some(Self::Likely),
            1 if length >= SHORTEST => Some(Self::Possible),
            2 if length >= 3 * SHORTEST => Some(Self::Possible),
            _ => None,
        }
    }
}

fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_told_from_a_name_that_is_meant_to_differ() {
        for (written, real, slip) in [
            ("refnud", "refund", Some(Slip::Likely)),
            ("deleteOrder", "delete_order", Some(Slip::Likely)),
            ("delete_ordr", "delete_order", Some(Slip::Likely)),
            ("delete_role", "delete_rule", Some(Slip::Possible)),
            ("delete_users", "delete_user", Some(Slip::Possible)),
            ("set_config", "get_config", None),
            ("delete_order", "undelete_order", None),
            ("search_v1", "search_v2", None),
            ("cat", "cut", None),
        ] {
            assert_eq!(Slip::between(written, real), slip, "{written}");
        }
    }
}
