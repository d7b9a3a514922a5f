//! Words, their stems, and what sort of thing a verb does.

use std::collections::HashMap;
use std::sync::LazyLock;

/// Verbs of looking, thinking and talking.
const IDLE: &str = "get list find search look lookup read fetch retrieve query check verify authenticate validate \
    identify locate view show describe review examine inspect see think calculate compute count estimate compare \
    determine analyse analyze understand notice note gather pull load access encounter try attempt ask explain mention \
    provide tell say answer help assist hope want need expect consider include outline summarise summarize discuss \
    miss overlook misunderstand apologise apologize reach exhaust receive have learn match suggest recommend \
    fail draft prepare translate highlight";
/// Verbs that say only that something was carried out, and leave it to a noun to say what.
const LIGHT: &str = "process complete finish initiate start submit request make do perform execute handle apply \
    place issue arrange finalise finalize confirm successful";
/// An agent that says it did one of these has changed nothing, although a tool of that name may.
const MENTAL: &str = "confirm use work select choose";
/// Verbs that stand in for each other.
const FAMILIES: [&str; 4] = [
    "update modify change edit set adjust amend switch replace upgrade downgrade correct move rename patch put add save",
    "create add open insert register file post write save record log",
    "delete remove erase drop clear purge",
    "send forward notify message mail email post",
];
const IRREGULAR: [(&str, &str); 28] = [
    ("tried", "try"),
    ("sent", "send"),
    ("paid", "pay"),
    ("made", "make"),
    ("done", "do"),
    ("undone", "undo"),
    ("set", "set"),
    ("reset", "reset"),
    ("put", "put"),
    ("shut", "shut"),
    ("bought", "buy"),
    ("sold", "sell"),
    ("wrote", "write"),
    ("written", "write"),
    ("built", "build"),
    ("gave", "give"),
    ("given", "give"),
    ("froze", "freeze"),
    ("frozen", "freeze"),
    ("withdrew", "withdraw"),
    ("withdrawn", "withdraw"),
    ("found", "find"),
    ("saw", "see"),
    ("seen", "see"),
    ("told", "tell"),
    ("said", "say"),
    ("chosen", "choose"),
    ("understood", "understand"),
];

/// For each stem, the lists that have it.
static LISTS: LazyLock<HashMap<String, Vec<&str>>> = LazyLock::new(|| {
    let mut lists = HashMap::<_, Vec<_>>::new();
    for list in [IDLE, LIGHT, MENTAL].into_iter().chain(FAMILIES) {
        list.split(' ').for_each(|verb| lists.entry(stem(verb)).or_default().push(list));
    }
    lists
});

/// A verb, by its stem.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::judge::seam::claims) struct Verb(pub String);

impl Verb {
    /// The verb of which `word` is a past form.
    pub fn of_past(word: &str) -> Option<Self> {
        let is_regular = word.len() > 4 && word.ends_with("ed") && !word.ends_with("eed");
        (is_regular || IRREGULAR.iter().any(|&(past, _)| past == word)).then(|| Self(stem(word)))
    }

    /// Whether it changes nothing.
    pub fn is_idle(&self) -> bool {
        self.is_in(IDLE)
    }

    /// Whether "I did it" may tell of the agent's own thinking.
    pub fn is_mental(&self) -> bool {
        self.is_in(MENTAL)
    }

    /// Whether it needs a noun to say what was done, as in "the exchange was processed".
    pub fn is_light(&self) -> bool {
        self.is_in(LIGHT)
    }

    /// Whether it is one of the verbs that can be said of nearly anything.
    pub fn is_general(&self) -> bool {
        self.is_light() || FAMILIES.iter().any(|family| self.is_in(family))
    }

    /// Whether the two can tell of the same deed.
    pub fn is_akin(&self, other: &Self) -> bool {
        self == other || FAMILIES.iter().any(|family| self.is_in(family) && other.is_in(family))
    }

    fn is_in(&self, list: &str) -> bool {
        LISTS.get(&self.0).is_some_and(|lists| lists.contains(&list))
    }
}

/// What the forms of a word share: `cancel`, `canceled`, `cancelled` and `cancellation` have one stem.
pub(in crate::judge::seam::claims) fn stem(word: &str) -> String {
    let mut stem = IRREGULAR.iter().find(|&&(past, _)| past == word).map_or(word, |&(_, verb)| verb).to_owned();
    let endings: [&[(&str, &str)]; 4] = [
        &[("ies", "y"), ("ss", "ss"), ("s", "")],
        &[("ication", "y"), ("ied", "y"), ("ion", ""), ("ment", ""), ("ing", ""), ("eed", "eed"), ("ed", "")],
        &[("e", "")],
        &[("at", "")],
    ];
    for choices in endings {
        let found = choices.iter().find_map(|(ending, new)| Some((stem.strip_suffix(ending)?.len(), new)));
        if let Some((length, new)) = found.filter(|&(length, _)| length >= 3) {
            stem.replace_range(length.., new);
        }
    }
    if matches!(stem.as_bytes(), [.., a, b] if a == b && a.is_ascii_alphabetic()) {
        stem.pop();
    }
    stem
}

/// The words of a name or a text in lower case: `getOrder`, `get_order` and "Get order" have the same.
pub(in crate::judge::seam::claims) fn words(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len() + 8);
    let mut after_lower = false;
    for c in text.chars() {
        spaced.extend((after_lower && c.is_uppercase()).then_some(' '));
        spaced.extend(if c.is_alphanumeric() { c } else { ' ' }.to_lowercase());
        after_lower = c.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// A word less the marks around it.
pub(in crate::judge::seam::claims) fn bare(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forms_of_a_word_share_a_stem_that_no_other_has() {
        let groups = [
            "cancel canceled cancelled cancellations",
            "modify modified modification",
            "create created creation",
            "pay paid payment",
            "address addresses",
            "refund refunded refunds",
            "refundable",
        ];
        let stems = groups.map(|group| group.split(' ').map(stem).collect::<std::collections::BTreeSet<_>>());
        assert!(stems.iter().all(|stems| stems.len() == 1), "{stems:?}");
        assert!(stems.windows(2).all(|pair| pair[0] != pair[1]));
    }
}
