//! Tells personal numbers from dates, amounts and ids: by their shape, or else by the words beside them.

use super::{Hit, after, before, checked, cue, phone, trailing};
use crate::mask::name::Name;
use crate::mask::{looks, pseudonym};

/// Bytes in the shortest number that is known by its shape alone.
pub(super) const SHORTEST_UNANNOUNCED: usize = 9;
/// Digits in the shortest number that words can announce.
const SHORTEST_CODE: usize = 4;
/// No number is longer, with its punctuation.
const LONGEST: usize = 48;

/// Things whose numbers can have the shape of a personal one.
const THINGS: &str = "account barcode booking build case ean gtin imei invoice isbn order part policy ref reference rma \
    serial sku ticket tracking upc version bestellnummer commande pedido rechnung rechnungsnummer";

/// Looks at the digits, capitals and punctuation around the digit at `first`, and returns where they end.
pub(super) fn find(text: &str, first: usize, hits: &mut Vec<Hit<'_>>) -> usize {
    let bytes = text.as_bytes();
    if is_date(&bytes[first..]) && !bytes.get(first + 10).is_some_and(u8::is_ascii_digit) {
        return first + 10;
    }
    let (mut end, mut digits) = (first, 0);
    for (at, &byte) in bytes.iter().enumerate().skip(first) {
        if byte.is_ascii_digit() {
            (end, digits) = (at + 1, digits + 1);
        } else if !byte.is_ascii_uppercase() && !matches!(byte, b' ' | b'-' | b'.' | b'+' | b'(' | b')' | b'/')
            || at > end + 6
        {
            break;
        }
    }
    let is_amount = || end - first == digits + 1 && bytes[first..end].contains(&b'.') && digits < 9;
    if digits < 3
        || is_amount()
        || digits < SHORTEST_CODE && !speaks_of_card_code(&bytes[first.saturating_sub(32)..first])
    {
        return end;
    }
    if let Some(hit) = small_iban(text, first) {
        end = hit.range.end;
        hits.push(hit);
        return end;
    }

    // Capitals may come first, as in `GB82 WEST` and `AB 12 34 56 C`.
    let lead = trailing(before(text, first, 8), |c| c.is_ascii_uppercase() || matches!(c, '+' | '(' | ' '));
    let mut at = first - lead.len();
    while at < end {
        let found = starts_value(bytes, at).then(|| by_shape(text, at).or_else(|| by_cue(text, at))).flatten();
        at = found.as_ref().map_or(at + 1, |hit| hit.range.end);
        hits.extend(found);
    }
    at
}

/// Whether `bytes` begin with a date such as `2026-03-14`.
pub(super) fn is_date(bytes: &[u8]) -> bool {
    let Some((date, rest)) = bytes.split_first_chunk::<10>() else { return false };
    matches!(date, [b'1' | b'2', b'9' | b'0', _, _, b'-', b'0' | b'1', _, b'-', b'0'..=b'3', _])
        && [2, 3, 6, 9].iter().all(|&at| date[at].is_ascii_digit())
        && !matches!(rest, [b'0'..=b'9' | b'-', _, ..])
}

/// A card's code is the one secret of three digits.
fn speaks_of_card_code(lead: &[u8]) -> bool {
    memchr::memchr3_iter(b'V', b'v', b'y', lead)
        .any(|at| matches!(lead[..at], [.., b'C' | b'c'] | [.., b'r', b'i', b't']))
}

/// An IBAN that was typed in small letters, whose first digit is at `first`.
fn small_iban(text: &str, first: usize) -> Option<Hit<'static>> {
    let country = trailing(before(text, first, 3), |c| c.is_ascii_alphanumeric());
    if country.len() != 2 || country.contains(char::is_uppercase) {
        return None;
    }
    let start = first - 2;
    let capitals = after(text, start, LONGEST).to_ascii_uppercase();
    let (label, length) = checked::find(&capitals, |length| ends_value(text.as_bytes(), start + length))?;
    (label == pseudonym::IBAN).then_some(Hit { label, range: start..start + length })
}

fn by_shape(text: &str, start: usize) -> Option<Hit<'static>> {
    let (bytes, rest) = (text.as_bytes(), after(text, start, LONGEST));
    let ends = |length| ends_value(bytes, start + length);
    // The tail of an id such as `ORD-415-555-0100`.
    let is_tail = matches!(bytes[..start], [.., before, b'-' | b'_'] if before.is_ascii_alphanumeric());
    // Groups with only spaces between, after more of the same, are a row of figures.
    let is_in_row = matches!(bytes[..start], [.., b'0'..=b'9', b' '])
        && bytes[start].is_ascii_digit()
        && bytes.get(start + 3) == Some(&b' ');
    let is_head = |length: usize| matches!(bytes[start + length..], [b'-', next, ..] if next.is_ascii_alphanumeric());
    let checked = checked::find(rest, |length| ends(length) && !is_head(length));
    let checked =
        checked.filter(|&(label, _)| !is_tail || label == pseudonym::CARD && bytes[start - 2].is_ascii_alphabetic());
    let (label, length) = checked.or_else(|| {
        phone::find(rest, ends).filter(|_| !is_tail && !is_in_row).map(|length| (pseudonym::PHONE, length))
    })?;
    // A country code or a card's groups leave no doubt.
    let is_sure = rest.starts_with('+')
        || label == pseudonym::IBAN
        || label == pseudonym::CARD && !bytes[start + 4].is_ascii_digit();
    (is_sure || !names_a_thing(before(text, start, 32))).then_some(Hit { label, range: start..start + length })
}

/// Whether `lead` ends with words that make the next number one of a thing, whatever its shape.
fn names_a_thing(lead: &str) -> bool {
    let is_among = |word: &str, list: &str| list.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(word));
    let is_joined = !trailing(lead, |c| !c.is_ascii_alphanumeric()).contains([',', '\n', ';', '|', '+', '(']);
    let mut words = lead.rsplit(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).peekable();
    // "The order number is …" gives the order's, and "the number on the order is …" may give a person's.
    let is_linked = words.next_if(|word| is_among(word, "is ist lautet")).is_some();
    let is_its_number = words.next_if(|word| is_among(word, "number no nr id")).is_some();
    let is_thing = |word: &str| is_among(word, THINGS) && (!is_linked || is_its_number || word.ends_with("nummer"));
    is_joined
        && words.next().is_some_and(is_thing)
        && (is_its_number || !words.any(|word| is_among(word, "on for with phone call")))
}

fn by_cue(text: &str, start: usize) -> Option<Hit<'static>> {
    let groups = groups(after(text, start, LONGEST));
    if groups.bytes().filter(u8::is_ascii_digit).count() < 3 {
        return None;
    }
    // India's postal codes are called PIN codes.
    let lead = before(text, start, 100);
    let is_postal = || {
        lead.ends_with("PIN code ")
            && ["deliver", "Deliver", "address", "shipping"].iter().any(|word| lead.contains(word))
    };
    cue::around(text, start, start + groups.len())
        .filter(|name| *name != Name::Code || groups.len() != 6 || !is_postal())
        .find_map(|name| {
            let mut number = groups;
            loop {
                if let Some(label) = label(name, number).filter(|_| ends_value(text.as_bytes(), start + number.len())) {
                    return Some(Hit { label, range: start..start + number.len() });
                }
                number = number.rsplit_once(' ')?.0;
            }
        })
}

/// The start of `text` that could be one number: groups with a digit in them, and the punctuation between.
fn groups(text: &str) -> &str {
    let is_part = |byte: &u8| byte.is_ascii_digit() || byte.is_ascii_uppercase() || b"-.+()/".contains(byte);
    let mut end = 0;
    for group in text.split(' ') {
        let length = group.bytes().take_while(is_part).count();
        let kept = group[..length].trim_end_matches(['.', '-', '/', '(', '+']);
        if !kept.contains(|c: char| c.is_ascii_digit()) && !matches!(group, "/" | "-") {
            break;
        }
        if !kept.is_empty() {
            end = super::place(text, kept).end;
        }
        if length < group.len() || group.ends_with('.') {
            break;
        }
    }
    let number = &text[..end];
    if number.contains('(') { number } else { number.trim_end_matches(')') }
}

/// The label for `number`, if it can be what `name` announces.
fn label(name: Name, number: &str) -> Option<&'static str> {
    let digits: Vec<_> = number.bytes().filter(u8::is_ascii_digit).collect();
    let parts: Vec<_> = number.split(['-', '.', '/']).map(str::len).collect();
    let is_date =
        matches!(parts[..], [4, 2, 2, ..] | [1 | 2, 1 | 2, 4]) && digits.len() <= 8 || is_date(number.as_bytes());
    let fits = match name {
        _ if is_date => false,
        Name::Code => (3..=10).contains(&digits.len()) && !number.contains(['.', '/', '(']),
        Name::Card => looks::could_be_card(number) && checked::luhn(&digits),
        // One point makes an amount, and three an address.
        Name::Phone => !matches!(number.matches('.').count(), 1 | 3) || number.starts_with(['+', '0']),
        _ => true,
    };
    fits.then(|| name.label_for(number)).flatten()
}

/// Not in the middle of a word, a number or a fraction.
fn starts_value(bytes: &[u8], at: usize) -> bool {
    match (&bytes[..at], bytes[at]) {
        (_, b' ' | b'-' | b'.' | b')' | b'/') => false,
        ([.., digit, b'.'], _) if digit.is_ascii_digit() => false,
        ([.., before], first) => first == b'(' || !before.is_ascii_alphanumeric(),
        ([], _) => true,
    }
}

fn ends_value(bytes: &[u8], end: usize) -> bool {
    match bytes[end..] {
        // An extension, as in `555-0100x12`.
        [b'x', next, ..] => next.is_ascii_digit(),
        [b'.', next, ..] => !next.is_ascii_digit(),
        [next, ..] => !next.is_ascii_alphanumeric(),
        [] => true,
    }
}
