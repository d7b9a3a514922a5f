//! E-mail addresses, and the credentials in a URL.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use super::{Hit, after, before, last_line, leading, trailing};
use crate::mask::decode::Decoded;
use crate::mask::{looks, pseudonym};

/// No part of an address, and no URL's credentials, are longer.
const LONGEST: usize = 2048;

/// Endings that make `icon@2x.png` and `getty@tty1.service` names of files. None is a top-level domain.
const FILE_ENDINGS: &str = "png jpg jpeg gif svg webp avif ico js mjs ts tsx jsx css json yaml yml txt log html tgz \
    gz patch service socket timer target";

/// Programs whose operand `user@host` is a login.
const LOGIN_PROGRAMS: [&str; 7] = ["ssh", "scp", "sftp", "rsync", "mosh", "ssh-copy-id", "sshfs"];

/// Adds the address whose `@` is at `sign`, and returns its end.
pub(super) fn email(text: &str, sign: usize, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
    let range = bounds(text, sign)?;
    if is_login_or_file(text, &range, sign) {
        return None;
    }
    hits.push(Hit { label: pseudonym::EMAIL, range: range.clone() });
    Some(range.end)
}

/// The range of the address around the `@` at `sign`, if it has a local part and a domain.
fn bounds(text: &str, sign: usize) -> Option<Range<usize>> {
    let before = before(text, sign, LONGEST);
    let after = after(text, sign + 1, LONGEST);

    let local_letter = letter_test(before.chars().next_back());
    let local = trailing(before, |c| local_letter(c) || matches!(c, '.' | '_' | '+' | '-' | '\''));
    let local = local.trim_start_matches(['.', '-', '\'', '+']);

    let domain_letter = letter_test(after.chars().next());
    let mut domain = leading(after, |c| domain_letter(c) || c == '.' || c == '-');
    loop {
        let (rest, last) = domain.rsplit_once('.')?;
        let top = if last.starts_with("xn--") { last } else { leading(last, char::is_alphabetic) };
        if top.len() >= 2 && !rest.is_empty() && !local.is_empty() {
            return Some(sign - local.len()..sign + 1 + rest.len() + 1 + top.len());
        }
        domain = rest;
    }
}

/// The test for the letters on one side of the `@`, given the character next to it.
///
/// Chinese and Japanese put no space around an address, so their letters count only if one touches the `@`.
fn letter_test(neighbour: Option<char>) -> fn(char) -> bool {
    if neighbour.is_some_and(|c| c >= '\u{2e80}') { is_letter } else { is_letter_of_spaced_script }
}

fn is_letter_of_spaced_script(c: char) -> bool {
    c.is_ascii_alphanumeric() || (('\u{80}'..'\u{2e80}').contains(&c) && is_letter(c))
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || is_combining_mark(c)
}

/// Whether what looks like an address is an account on a machine, a file or a version of a package.
fn is_login_or_file(text: &str, range: &Range<usize>, sign: usize) -> bool {
    let user = &text[range.start..sign];
    let host = &text[sign + 1..range.end];
    let rest = &text[range.end..];
    let ending = trailing(host, |c| c != '.');
    // A file may also be named after an address, as `ada@example.com.json` is.
    let is_file = (host.matches('.').count() == 1 || host.starts_with(char::is_numeric))
        && FILE_ENDINGS.split_ascii_whitespace().any(|known| known == ending);
    let is_version = host.split('.').take(2).all(|part| part.trim_start_matches('v').parse::<u32>().is_ok());
    // Kotlin's labels, OData's annotations, SSH's algorithms, and a product of matrices.
    let is_syntax = matches!(user, "this" | "return" | "super")
        || host.starts_with("odata.")
        || (matches!(host, "openssh.com" | "libssh.org") && user.contains('-'))
        || (rest.starts_with('(') && ending.len() > 3);
    user == "git"
        || is_syntax
        || is_version
        || rest.starts_with(":/")
        || rest.starts_with(":~")
        || is_file
        || is_operand_of_login(last_line(before(text, range.start, 200)))
}

/// Whether `command` ends with a program such as `ssh`, followed by nothing but its options and paths.
fn is_operand_of_login(command: &str) -> bool {
    let mut words = command.split_ascii_whitespace().rev().peekable();
    while let Some(word) = words.next() {
        if LOGIN_PROGRAMS.contains(&trailing(word, |c| c.is_ascii_alphabetic() || c == '-')) {
            return true;
        }
        let is_value_of_option = words.peek().is_some_and(|option| option.starts_with('-'));
        let is_path = word.trim_end_matches('.').contains(['/', '.']) && !word.contains(['@', ';']);
        if !word.starts_with('-') && !is_value_of_option && !is_path {
            return false;
        }
    }
    false
}

/// Adds what is secret in `scheme://user:password@host`, whose `user` starts at `start`. Returns where the host starts.
pub(super) fn url_credentials(decoded: &Decoded<'_>, start: usize, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
    let text = decoded.text();
    let syntax_width = decoded.width(start - 1).max(2);
    let rest = after(text, start, LONGEST);
    // A sign that is encoded more deeply than the URL itself is a part of the password.
    let next_of = |signs: &[u8], from: usize| {
        let ends = |at: usize, byte: u8| {
            (byte.is_ascii_whitespace() || signs.contains(&byte)) && decoded.width(start + at) <= syntax_width
        };
        (from..rest.len()).find(|&at| ends(at, rest.as_bytes()[at])).unwrap_or(rest.len())
    };
    let authority = &rest[..next_of(b"/?#\"<>", 0)];
    // People leave `#`, `?` and `/` in a password unescaped. What follows a host's colon would be a port.
    let has_loose_password = authority.split_once(':').is_some_and(|(user, port)| {
        !authority.contains('@') && !user.starts_with('[') && !port.starts_with('/') && port.parse::<u16>().is_err()
    });
    let length = if has_loose_password {
        let first_at_sign = rest[..next_of(b"\"<>,", 0)].find('@')?;
        rest[..next_of(b"/?#\"<>", first_at_sign)].rfind('@')?
    } else {
        authority.rfind('@')?
    };
    let (user, password) = rest[..length].split_once(':').unwrap_or((&rest[..length], ""));
    if user.contains('@') {
        hits.push(Hit { label: pseudonym::EMAIL, range: start..start + user.len() });
    } else if user.len() >= 20 && looks::is_random(user) {
        hits.push(Hit::secret(start..start + user.len()));
    }
    if !looks::is_placeholder(password) {
        hits.push(Hit::secret(start + length - password.len()..start + length));
    }
    Some(start + length + 1)
}
