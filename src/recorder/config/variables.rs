//! `${NAME}` and `${NAME:-default}` in values, as in a Compose file.

use seamline_evidence::settings::Settings;

/// `text` with its variables filled in. `$${` stands for `${`.
pub(crate) fn expand(text: &str, settings: &Settings) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        expanded += before;
        if before.ends_with('$') {
            expanded.push('{');
            rest = after;
            continue;
        }
        let (variable, after) = after.split_once('}').ok_or("`${` has no `}`; write `$${` for the text itself")?;
        let (name, default) = variable.split_once(":-").map_or((variable, None), |(name, text)| (name, Some(text)));
        let value = settings.secret(name).map_err(|error| error.to_string())?.or(default.map(str::to_owned));
        expanded += &value.ok_or_else(|| match name.starts_with("SEAMLINE_URL_") {
            true => format!("`{name}` is set only for the command itself; write `${name}`, without braces"),
            false => format!("`{name}` is not set; set it in the environment or in .env"),
        })?;
        rest = after;
    }
    Ok(expanded + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_defaults_and_escapes_are_filled_in_and_an_unset_one_is_named() {
        let expand = |text| expand(text, &Settings::default());
        let expanded = expand("${CARGO_PKG_NAME}:${NO_SUCH_NAME:-80} $${HOME} $.a").unwrap();
        assert_eq!(expanded, "seamline-recorder:80 ${HOME} $.a");
        assert!(expand("${NO_SUCH_NAME}").unwrap_err().contains("`NO_SUCH_NAME` is not set"));
        assert!(expand("${OPEN").unwrap_err().contains("has no `}`"));
    }
}
