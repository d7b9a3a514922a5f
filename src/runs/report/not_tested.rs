//! Words what a run did not test, so that each thing and each reason is said once.

/// How many names one note gives.
const MOST_NAMED: usize = 8;

/// What was not tested for one reason. Its subject may have a list of names in it.
struct Subject<'a> {
    before: &'a str,
    names: Vec<&'a str>,
    after: &'a str,
}

/// The `notes` of verdicts, each like "SUBJECT: REASON", with those that share a reason made into one.
pub fn not_tested<'a>(notes: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut by_reason: Vec<(Option<&str>, Vec<Subject<'_>>)> = Vec::new();
    for note in notes {
        // A name may have a colon of its own.
        let is_outside_names = |&at: &usize| note[..at].matches('`').count().is_multiple_of(2);
        let colon = note.match_indices(": ").map(|(at, _)| at).find(is_outside_names);
        let (subject, reason) = colon.map_or((&**note, None), |at| (&note[..at], Some(&note[at + 2..])));
        let subject = Subject::read(subject);
        let Some((_, subjects)) = by_reason.iter_mut().find(|(known, _)| reason.is_some() && *known == reason) else {
            by_reason.push((reason, vec![subject]));
            continue;
        };
        match subjects.iter_mut().find(|known| (known.before, known.after) == (subject.before, subject.after)) {
            Some(known) => known.names.extend(subject.names),
            None => subjects.push(subject),
        }
    }
    let as_note = |(reason, subjects): (Option<&str>, Vec<Subject<'_>>)| {
        let subjects: Vec<_> = subjects.into_iter().map(Subject::into_text).collect();
        subjects.join("; ") + &reason.map(|reason| format!(": {reason}")).unwrap_or_default()
    };
    by_reason.into_iter().map(as_note).collect()
}

impl<'a> Subject<'a> {
    /// Takes the last list of names in backticks out of `text`.
    fn read(text: &'a str) -> Self {
        let (mut before, after) = text.split_at(text.rfind('`').map_or(text.len(), |at| at + 1));
        let mut names = Vec::new();
        let mut rest = Some(before);
        while let Some((earlier, name)) = rest.and_then(|rest| rest.strip_suffix('`')?.rsplit_once('`')) {
            names.push(name);
            before = earlier;
            rest = earlier.strip_suffix(", ").or_else(|| earlier.strip_suffix(" and "));
        }
        Self { before, names, after }
    }

    fn into_text(mut self) -> String {
        self.names.sort_unstable();
        self.names.dedup();
        let mut names: Vec<_> = self.names.iter().take(MOST_NAMED).map(|name| format!("`{name}`")).collect();
        if self.names.len() > MOST_NAMED {
            names.push(format!("{} more", self.names.len() - MOST_NAMED));
        }
        let last = names.pop().unwrap_or_default();
        let and = if names.is_empty() { "" } else { " and " };
        format!("{}{}{and}{last}{}", self.before, names.join(", "), self.after)
    }
}

#[cfg(test)]
mod tests {
    use super::not_tested;

    fn worded(notes: &[&str]) -> Vec<String> {
        not_tested(&notes.iter().map(ToString::to_string).collect::<Vec<_>>())
    }

    #[test]
    fn each_name_and_each_reason_is_said_once() {
        let notes = [
            "whether `b` really ran: no relay fronts that",
            "whether `a`, `b` and `GET /x: y` really ran: no relay fronts that",
            "what the agent did: no source shows the calls",
            "why the state changed (SE-02): no source shows the calls",
        ];
        let expected = [
            "whether `GET /x: y`, `a` and `b` really ran: no relay fronts that",
            "what the agent did; why the state changed (SE-02): no source shows the calls",
        ];
        assert_eq!(worded(&notes), expected);
    }

    #[test]
    fn notes_with_nothing_in_common_stay_as_they_are() {
        let notes = ["the effect of `a`: one reason", "the effect of `b`: another", "no reason", "nor ` here", "`"];
        assert_eq!(worded(&notes), notes);
    }
}
