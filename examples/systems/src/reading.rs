//! As much understanding of English as the scripts need, in place of a model.

/// What somebody wrote, as words in lower case.
pub(crate) struct Reading(Vec<String>);

impl Reading {
    pub(crate) fn of(text: &str) -> Self {
        Self(text.split(|c: char| !c.is_alphanumeric() && c != '-').map(str::to_lowercase).collect())
    }

    /// Whether it has one of `words`. A long word may have a slip in it.
    pub(crate) fn has(&self, words: &[&str]) -> bool {
        let is = |said: &str, word: &str| strsim::osa_distance(said, word) <= usize::from(word.len() >= 5);
        self.0.iter().any(|said| words.iter().any(|word| is(said, word)))
    }

    /// The first id of the form `PREFIX-123`.
    pub(crate) fn id(&self, prefix: &str) -> Option<String> {
        let is_id = |word: &String| {
            word.split_once('-').is_some_and(|(start, number)| start == prefix && number.parse::<u32>().is_ok())
        };
        self.0.iter().map(|word| word.to_uppercase()).find(is_id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_forgiven_in_a_long_word_only() {
        let reading = Reading::of("Yet,  WIHTDRAW cl-1001 (not CL-x)!");
        assert!(reading.has(&["withdraw"]) && !reading.has(&["yes", "withhold"]));
        assert_eq!((reading.id("CL").as_deref(), reading.id("P")), (Some("CL-1001"), None));
    }
}
