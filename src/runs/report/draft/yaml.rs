//! Writes names and values from the evidence so that YAML reads them back as they are.

use std::fmt::{self, Display, Write};

use seamline_core::json::Json;

/// A name in YAML, quoted unless it is a plain word.
pub(super) struct YamlName<'a>(pub &'a str);

/// A value in YAML: its JSON, with the characters that YAML forbids as escapes.
pub(super) struct YamlValue<'a>(pub &'a Json);

impl Display for YamlName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = self.0.starts_with(|c: char| c.is_ascii_alphabetic())
            && self.0.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
            && !["true", "false", "null"].contains(&&*self.0.to_ascii_lowercase());
        if is_word { f.write_str(self.0) } else { YamlValue(&self.0.into()).fmt(f) }
    }
}

impl Display for YamlValue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for c in self.0.to_string().chars() {
            match c {
                '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                    write!(f, "\\u{:04x}", u32::from(c))?;
                }
                _ => f.write_char(c)?,
            }
        }
        Ok(())
    }
}
