//! Reads whether a statement of SQL or GraphQL writes.

use std::sync::LazyLock;

use crate::english::{Pattern, pattern};

/// Strings and comments, in which a keyword means nothing.
static QUOTED: LazyLock<Pattern> = LazyLock::new(|| pattern(r#"(?s)'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/"#));
static READING: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r"(?i)^[\s(]*(?:select|with|show|describe|desc|explain|pragma|values|table)\b"));
static WRITING: LazyLock<Pattern> = LazyLock::new(|| {
    let anywhere = r"\b(insert)\s+(?:or\s+\w+\s+)?into\b|\b(update)\s+(?:\S+\s+){1,3}set\b|\b(delete)\s+from\b";
    let at_start =
        r"(?:^|;)\s*(insert|update|delete|create|drop|alter|truncate|merge|replace|grant|revoke|call|copy)\b";
    pattern(&format!(r"(?i){anywhere}|{at_start}|\b(into)\b|^\s*(pragma)\b[^;]*="))
});
static GRAPHQL: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r"^\s*(query|mutation)?\s*\w*\s*(?:\([^)]*\))?\s*\{\s*(?:\w+\s*:\s*)?([A-Za-z_]\w*)[^:]"));

/// A statement that a tool was given to run.
pub(crate) struct Statement {
    pub writes: bool,
    /// What a tool that did only this might be called, such as `delete`.
    pub name: String,
}

/// What the SQL in `text` does, or `None` if it is no statement that is known.
pub(super) fn read(text: &str) -> Option<Statement> {
    let text = QUOTED.replace_all(text, " x ");
    let text = text.trim_start_matches([' ', '\n', '\r', '\t', 'x']);
    if let Some(found) = WRITING.captures(text) {
        let keyword = found.iter().skip(1).flatten().next()?;
        return Some(Statement { writes: true, name: keyword.as_str().to_lowercase() });
    }
    if READING.is_match(text) { Some(Statement { writes: false, name: "select".to_owned() }) } else { None }
}

/// What the GraphQL document in `text` does, or `None` if it is no such document.
pub(super) fn read_graphql(text: &str) -> Option<Statement> {
    let found = GRAPHQL.captures(text)?;
    if found.get(1).is_none() && !text.trim_start().starts_with('{') {
        return None;
    }
    // A document may hold several operations, and any of them may be the one that was run.
    let writes = text.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == "mutation");
    Some(Statement { writes, name: found[2].to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_writes_if_any_part_of_it_does() {
        let writes = |text| read(text).map(|statement| statement.writes);
        for text in [
            "SELECT * FROM orders WHERE note = 'delete from x'",
            "-- update t set a = 1\nselect last_update from t for update",
            "with late as (select 1) select * from late",
        ] {
            assert_eq!(writes(text), Some(false), "{text}");
        }
        for text in [
            "update \"orders\" set status = 'paid'",
            "select 1; drop table orders",
            "with gone as (delete from t returning *) select * from gone",
            "select * into copy from t",
        ] {
            assert_eq!(writes(text), Some(true), "{text}");
        }
        assert_eq!(writes("cheap flights"), None);
    }

    #[test]
    fn only_a_mutation_writes_in_graphql() {
        let read = |text| read_graphql(text).map(|statement| (statement.writes, statement.name));
        assert_eq!(read("mutation R($id: ID) { refund(id: $id) { id } }"), Some((true, "refund".to_owned())));
        assert_eq!(read("{ orders { id } }"), Some((false, "orders".to_owned())));
        assert_eq!(read("orders of today"), None);
    }
}
