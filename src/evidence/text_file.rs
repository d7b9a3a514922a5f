//! Reads the small text files that users write: documents, keys and `.env`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Reads a UTF-8 file of at most `limit` bytes, less its byte order mark. The error names the remedy.
pub fn read_text(path: &Path, limit: u64) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("it cannot be read: {error}; check the path"))?;
    if bytes.len() as u64 > limit {
        return Err(format!("it is larger than {} MiB; split it", limit >> 20));
    }
    let text = String::from_utf8(bytes).map_err(|_| "it is not UTF-8 text; save it as UTF-8")?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}
