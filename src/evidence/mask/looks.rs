//! What the look of a value says about it: random, a stand-in for a secret, a piece of code, or plain words.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::detect::regex;
use super::name::Name;

/// Words that hold a sentence together, and so are not among those of a passphrase.
const GRAMMAR: &str = "a an the and or not no is are was be to for of in at as if it its this that my your our their \
    must should can cannot will may has have does do did please too very";

/// Other words that follow "password" in a sentence or a declaration, and are nobody's password.
const COMMON_WORDS: &str = "yes on off enter use see set unset get new old same now still also only none null nil true \
    false undefined empty blank wrong correct incorrect valid invalid weak strong short long safe secure insecure \
    secret sent reset lost forgotten unknown hidden bad good ok okay fine here there below above pass fail error n/a \
    na todo tbd optional string str text int integer number bool boolean bytes any object varchar char include omit \
    same-origin await async function lambda return self inherit write read auto prompt ask case-sensitive out up over \
    public private different important simple complex minimum maximum min max least";

/// Endings of English words that tell of a state: "the password is expired".
const PREDICATE_ENDINGS: [&str; 7] = ["ed", "ing", "ble", "ory", "ary", "ive", "ly"];

/// Whether `value` stands in for a secret or says where one is kept: `${DB_PASS}`, `<token>`, `/run/secrets/db`.
pub(super) fn is_placeholder(value: &str) -> bool {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?x)
            ^(?: \$[{(] | \$(?:[A-Z_][A-Z0-9_]*|[A-Za-z_]+|[0-9])(?:$|[:/.\[]) | \{\{ | \{[\w.\[\]'\x22()]*\}$ | \#\{ | <%
               | %[sdvrq]$ | %\(\w+\)s | %\w+%$ | <[^<>]*>$ | \[[A-Za-z\x20_-]+\]$ | \([a-z\x20]+\)$ | [:@][a-z][A-Za-z_]*$
               | [\^~][0-9]+\.[0-9] | >=\x20?[0-9] | [0-9]{1,2}\.[0-9]{1,2}\.[0-9]{1,2}$ | (?:required|nullable|sometimes)\|
               | !(?:vault|Ref|Sub|GetAtt|secret)\b | ENC[\[(] | vault: | arn: | env: | projects/[\w-]+/secrets/
               | [a-z][a-z0-9+]*:// | (?:~|\.{1,2})?/[a-z_.][a-z0-9_.-]*(?:/[a-z0-9_.-]+)*/?$ | /(?:Users|home)/ | [A-Z]:\\
               | (?i: (?:your|insert|enter|paste|replace)[\x20_-][a-z\x20_-]+$ | xxx+$ ) )",
        )
    });
    !value.contains(char::is_alphanumeric) || FORM.is_match(value) || is_example(value)
}

/// Whether `value` is a secret as a manual or a log shows one, with most of it left out: `sk-xxxxxxxx`, `ghp_***`.
pub(super) fn is_example(value: &str) -> bool {
    static SIGN: LazyLock<Regex> =
        LazyLock::new(|| regex(r"x{6}|X{6}|(?i:redacted|placeholder|[_-]here$|[_-]your[_-])|\*{3}|\.{3}|[•…]"));
    // A longer value that has such a sign may still have a whole secret beside it.
    value.len() <= 120
        && SIGN.is_match(value)
        && !value.split(['x', 'X', '*', '.']).any(|part| part.len() >= 20 && is_random(part))
}

/// Whether a part of `value` mixes letters and digits, or cases, as no word or numbered name does.
/// `Zq7madeUp9Xw` is random, and `invoice2026` is not.
pub(super) fn is_random(value: &str) -> bool {
    let is_mixed = |part: &str| {
        let pairs = || part.as_bytes().array_windows();
        let digit_edges = pairs().filter(|[a, b]| a.is_ascii_digit() != b.is_ascii_digit()).count();
        let capitals_after_small = pairs().filter(|[a, b]| a.is_ascii_lowercase() && b.is_ascii_uppercase()).count();
        (part.len() >= 8 && digit_edges >= 3)
            || (part.len() >= 16 && (digit_edges + capitals_after_small) * 5 > part.len())
    };
    value.len() >= 10
        && !value.contains(char::is_whitespace)
        && value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_mixed)
}

/// Whether `value` has the form of a UUID. Most are ids, so a UUID is a secret only under a name that says so.
pub(super) fn is_uuid(value: &str) -> bool {
    value.len() == 36 && value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

/// Whether `value` has the digit or sign that people add to a word to make a password of it, as `hunter2` has.
pub(super) fn is_like_password(value: &str) -> bool {
    let has_sign = value.trim_end_matches(['!', '?']).contains(|c| "!@#$%^&*+".contains(c));
    value.len() >= 6 && value.contains(char::is_alphabetic) && (has_sign || value.contains(char::is_numeric))
}

/// Whether `value` has so many kinds of character that it is a password wherever one is spoken of.
pub(super) fn is_strong_password(value: &str) -> bool {
    let has_sign = value.contains(|c| "!@#$%^&*".contains(c));
    let has_cases = value.contains(char::is_uppercase) && value.contains(char::is_lowercase);
    value.len() >= 8 && has_sign && has_cases && value.contains(char::is_numeric)
}

/// The length of the app password that `text` begins with: four groups of four letters.
pub(super) fn app_password_length(text: &str) -> Option<usize> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| regex(r"^[a-z]{4}(?: [a-z]{4}){3}\b"));
    let groups = FORM.find(text)?.as_str();
    if groups.split(' ').any(is_common_word) { None } else { Some(groups.len()) }
}

/// Whether `word` is one that a sentence about a password goes on with.
pub(super) fn is_common_word(word: &str) -> bool {
    let word = word.trim_end_matches(['.', ',', '!', '?', ';', ':']);
    static WORDS: LazyLock<FxHashSet<&str>> =
        LazyLock::new(|| GRAMMAR.split_whitespace().chain(COMMON_WORDS.split_whitespace()).collect());
    word.len() <= 16 && WORDS.contains(&*word.to_ascii_lowercase())
}

/// Whether `word`, in small letters, is one that holds a sentence together.
pub(super) fn is_grammar(word: &str) -> bool {
    GRAMMAR.split_whitespace().any(|known| known == word)
}

/// Whether `word` tells of a state, as `expired` does.
pub(super) fn is_predicate(word: &str) -> bool {
    word.len() >= 6
        && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
        && PREDICATE_ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// Whether `value` is a sentence about a secret, such as an error message or a form's label.
pub(super) fn is_sentence(value: &str) -> bool {
    let words = || value.split(' ').take(40);
    if words().any(is_like_password) {
        return false;
    }
    let is_capitalised = value.starts_with(char::is_uppercase);
    if !value.contains(' ') {
        let is_one_word = value.chars().skip(1).all(char::is_lowercase);
        return is_capitalised && is_one_word && Name::of(value) == Some(Name::Password);
    }
    let names_secret = words().chain([value]).any(|word| Name::of(word).is_some_and(Name::is_secret));
    let common_words = words().filter(|word| is_common_word(word)).count();
    if is_capitalised {
        names_secret || common_words >= 2
    } else {
        common_words >= 3 || (names_secret && common_words >= 1)
    }
}

/// Whether an unquoted `value` is an expression: a call, an index, a member, or the name of a secret.
pub(super) fn is_expression(value: &str) -> bool {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"(?x)^[&*!@(\[{]*
            (?: [A-Za-z_]\w* (?:(?:\.|->|\?\.)[A-Za-z_]\w*)* [(\[] (?: $ | ['"()\[\]{:] | [\w.$]+(?:$|[(),\[\]=]) ) # a call or an index
              | [A-Za-z_]+ (?:\.[A-Za-z_]+)* (?: :: | ![(\[] | \([A-Za-z&] | <[A-Z&] )                      # a path or a type
              | [A-Za-z_]+ (?:(?:\.|->|\?\.)[A-Za-z_]+[0-9]{0,3})+ !?$                                     # a member
              | (?: str | mut | const | _*[uif](?:8|16|32|64|size) | 0x[0-9a-fA-F]{1,4} ) $ )"#,
        )
    });
    // A JWT has dots too, and would pass for a member.
    (FORM.is_match(value) && !value.starts_with("eyJ")) || is_name_of_secret(value)
}

/// Whether `value` is a name such as `DB_PASSWORD` or `auth/resetPassword`, and so refers to a secret. One in small
/// letters may well be the secret, as `my-secret-key` is.
pub(super) fn is_name_of_secret(value: &str) -> bool {
    let is_constant = value.contains('_') && !value.contains(char::is_lowercase);
    (is_constant || value.contains('/'))
        && value.bytes().all(|byte| byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'-' | b'/'))
        && Name::of(value).is_some_and(|name| name.is_secret() && name != Name::Parameter)
}

/// Whether `value` says that there is no secret, or switches something on or off.
pub(super) fn is_empty_word(value: &str) -> bool {
    let words = [
        "none",
        "null",
        "nil",
        "undefined",
        "true",
        "false",
        "yes",
        "no",
        "on",
        "off",
        "include",
        "omit",
        "same-origin",
        "string",
    ];
    words.iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// Whether `value` could be a phone number, given that something says it is one.
pub(super) fn could_be_phone(value: &str) -> bool {
    let is_part = |c: char| c.is_ascii_digit() || c.is_whitespace() || "-.+()/\u{2010}\u{2011}\u{2013}".contains(c);
    (7..=15).contains(&digit_count(value)) && value.chars().all(is_part)
}

/// Whether `value` could be the number of a card, given that something says it is one.
pub(super) fn could_be_card(value: &str) -> bool {
    (12..=19).contains(&digit_count(value))
        && value.chars().all(|c| c.is_ascii_digit() || c.is_whitespace() || c == '-')
}

/// Whether `value` could be an identity number, given that something says it is one.
pub(super) fn could_be_identity(value: &str) -> bool {
    let is_part = |byte: u8| byte.is_ascii_digit() || byte.is_ascii_uppercase() || b" -./+".contains(&byte);
    (7..=24).contains(&value.len()) && digit_count(value) >= 4 && value.bytes().all(is_part)
}

fn digit_count(value: &str) -> usize {
    value.bytes().filter(u8::is_ascii_digit).count()
}

impl Name {
    /// The label under which `value` is masked, if it is what this name announces.
    ///
    /// The value is known to be a literal: a JSON value, a quoted string or a cell of a table.
    pub(crate) fn label_for(self, value: &str) -> Option<&'static str> {
        use super::pseudonym::{BLOB, CARD, IDENTITY, PHONE, SECRET};
        let (label, fits) = match self {
            Self::Phone => (PHONE, could_be_phone(value)),
            Self::Card => (CARD, could_be_card(value)),
            Self::Identity => (IDENTITY, could_be_identity(value)),
            Self::Base64 => (BLOB, is_base64(value)),
            Self::Key | Self::Parameter => (SECRET, is_random(value) && !is_uuid(value) && !self.is_object_key(value)),
            Self::VendorKey => (SECRET, (is_random(value) || is_uuid(value)) && !self.is_object_key(value)),
            Self::Token => (SECRET, !is_ticker(value) && !is_dotted_name(value) && !is_sentence(value)),
            // A circuit board has pins too.
            Self::Code => (SECRET, !is_sentence(value) && !value.starts_with("GPIO")),
            Self::Password | Self::Authorization | Self::Cookie => (SECRET, !is_sentence(value)),
            Self::Passphrase => (SECRET, true),
        };
        if !fits || (label == SECRET && is_placeholder(value)) {
            return None;
        }
        Some(label)
    }

    /// Whether `value` is the key of a stored object, such as `user:17`, `a1b2c3d4e5.pdf` or `uploads/scans/a1b2c3d4`.
    fn is_object_key(self, value: &str) -> bool {
        let is_word =
            |part: &&str| part.len() >= 3 && part.trim_end_matches(char::is_numeric).chars().all(char::is_alphabetic);
        let has_extension = value.rsplit_once('.').is_some_and(|(_, ending)| ending.len() <= 7);
        value.contains(':')
            || has_extension
            || (self == Self::Key && value.split(['-', '/']).take_while(is_word).count() >= 2)
    }
}

/// Whether `value` is the symbol of a traded token, such as `USDC`.
fn is_ticker(value: &str) -> bool {
    (2..=5).contains(&value.len()) && value.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// Whether `value` is a name such as the design token `color.brand.primary`.
fn is_dotted_name(value: &str) -> bool {
    value.matches('.').count() >= 2 && value.chars().all(|c| c.is_lowercase() || c == '.')
}

/// Whether `text` has only the characters of base64, in lines or not.
pub(super) fn is_base64(text: &str) -> bool {
    let body = text.trim_end().trim_end_matches('=');
    body.len() >= 2 && body.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_\r\n".contains(&byte))
}
