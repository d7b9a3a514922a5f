//! Tells personal numbers from dates, amounts and ids: by their shape, or else by the words beside them.
//!
//! `415-555-0100` is masked for its shape, and `4155550100` only after a cue such as "phone". `order 415-555-0100`
//! is kept.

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

/// Adds the personal numbers in the run of digits, capitals and punctuation whose first digit is at `first`.
/// Returns where the run ends.
pub(super) fn find(text: &str, first: usize, hits: &mut Vec<Hit<'_>>) -> usize {
    let bytes = text.as_bytes();
    if is_date(&bytes[first..]) && !bytes.get(first + 10).is_some_and(u8::is_ascii_digit) {
        return first + 10;
    }
    let DigitRun { end, digits } = DigitRun::at(bytes, first);
    // A card's security code is the only secret of three digits.
    let is_too_short =
        digits < 3 || (digits < SHORTEST_CODE && !speaks_of_card_code(&bytes[first.saturating_sub(32)..first]));
    if is_too_short {
        return end;
    }
    let is_amount = digits < 9 && end - first == digits + 1 && bytes[first..end].contains(&b'.');
    if is_amount {
        return end;
    }
    if let Some(hit) = lowercase_iban(text, first) {
        let end = hit.range.end;
        hits.push(hit);
        return end;
    }

    // Capitals may come first, as in `GB82 WEST` and `AB 12 34 56 C`.
    let lead = trailing(before(text, first, 8), |c| c.is_ascii_uppercase() || matches!(c, '+' | '(' | ' '));
    let mut at = first - lead.len();
    while at < end {
        if starts_value(bytes, at)
            && let Some(hit) = by_shape(text, at).or_else(|| by_cue(text, at))
        {
            at = hit.range.end;
            hits.push(hit);
        } else {
            at += 1;
        }
    }
    at
}

/// Digits with only a few capitals, spaces or signs between them. One run may hold several numbers.
struct DigitRun {
    /// The position after the last digit.
    end: usize,
    digits: usize,
}

impl DigitRun {
    fn at(bytes: &[u8], first: usize) -> Self {
        let mut run = Self { end: first, digits: 0 };
        for (at, &byte) in bytes.iter().enumerate().skip(first) {
            match byte {
                b'0'..=b'9' => {
                    run.end = at + 1;
                    run.digits += 1;
                }
                b'A'..=b'Z' | b' ' | b'-' | b'.' | b'+' | b'(' | b')' | b'/' if at <= run.end + 6 => {}
                _ => break,
            }
        }
        run
    }
}

/// Whether `bytes` begin with a date such as `2026-03-14`.
pub(super) fn is_date(bytes: &[u8]) -> bool {
    let Some((date, rest)) = bytes.split_first_chunk::<10>() else { return false };
    matches!(date, [b'1' | b'2', b'9' | b'0', _, _, b'-', b'0' | b'1', _, b'-', b'0'..=b'3', _])
        && [2, 3, 6, 9].iter().all(|&at| date[at].is_ascii_digit())
        && !matches!(rest, [b'0'..=b'9' | b'-', _, ..])
}

/// A quick test for "CVV", "CVC" or "security" in `lead`. It looks only for `cv` and `rity`.
fn speaks_of_card_code(lead: &[u8]) -> bool {
    memchr::memchr3_iter(b'V', b'v', b'y', lead)
        .any(|at| matches!(lead[..at], [.., b'C' | b'c'] | [.., b'r', b'i', b't']))
}

/// An IBAN typed in lower case, such as `de89370400440532013000`, whose first digit is at `first`.
fn lowercase_iban(text: &str, first: usize) -> Option<Hit<'static>> {
    let country = trailing(before(text, first, 3), |c| c.is_ascii_alphanumeric());
    if country.len() != 2 || country.contains(char::is_uppercase) {
        return None;
    }
    let start = first - 2;
    let capitals = after(text, start, LONGEST).to_ascii_uppercase();
    let (label, length) = checked::find(&capitals, |length| ends_value(text.as_bytes(), start + length))?;
    if label == pseudonym::IBAN { Some(Hit { label, range: start..start + length }) } else { None }
}

/// The number at `start`, if its shape shows it to be personal. Masks `078-05-1120`, keeps `invoice 078-05-1120`.
fn by_shape(text: &str, start: usize) -> Option<Hit<'static>> {
    let (label, length) = checked_number(text, start).or_else(|| phone_number(text, start))?;
    // A country code or a card's groups outweigh the words before the number.
    let is_card_in_groups = label == pseudonym::CARD && !text.as_bytes()[start + 4].is_ascii_digit();
    let is_certain = text[start..].starts_with('+') || label == pseudonym::IBAN || is_card_in_groups;
    if !is_certain && names_a_thing(before(text, start, 32)) {
        return None;
    }
    Some(Hit { label, range: start..start + length })
}

/// The label and length of the card, account or identity number at `start`, unless it is part of a longer id.
fn checked_number(text: &str, start: usize) -> Option<(&'static str, usize)> {
    let bytes = text.as_bytes();
    let may_end = |length: usize| ends_value(bytes, start + length) && !id_continues(bytes, start + length);
    let (label, length) = checked::find(after(text, start, LONGEST), may_end)?;
    if is_tail_of_id(bytes, start) {
        // `visa-4111111111111111` is still a card.
        let is_card_after_word = label == pseudonym::CARD && bytes[start - 2].is_ascii_alphabetic();
        if !is_card_after_word {
            return None;
        }
    }
    Some((label, length))
}

/// The label and length of the phone number at `start`, unless it is part of an id or of a row of figures.
fn phone_number(text: &str, start: usize) -> Option<(&'static str, usize)> {
    let bytes = text.as_bytes();
    // As in `120 415 555 0100`.
    let is_in_row_of_figures = matches!(bytes[..start], [.., b'0'..=b'9', b' '])
        && bytes[start].is_ascii_digit()
        && bytes.get(start + 3) == Some(&b' ');
    if is_in_row_of_figures || is_tail_of_id(bytes, start) {
        return None;
    }
    let length = phone::find(after(text, start, LONGEST), |length| ends_value(bytes, start + length))?;
    Some((pseudonym::PHONE, length))
}

/// Whether the number at `start` is the tail of an id such as `ORD-415-555-0100`.
fn is_tail_of_id(bytes: &[u8], start: usize) -> bool {
    matches!(bytes[..start], [.., before, b'-' | b'_'] if before.is_ascii_alphanumeric())
}

/// Whether the number that ends at `end` is the head of an id such as `078-05-1120-A`.
fn id_continues(bytes: &[u8], end: usize) -> bool {
    matches!(bytes[end..], [b'-', next, ..] if next.is_ascii_alphanumeric())
}

/// Whether `lead` ends with words that make the next number that of a thing, whatever its shape.
///
/// "The order number is" does. "The number on the order is" and "call me for order" may give a person's.
fn names_a_thing(lead: &str) -> bool {
    let gap = trailing(lead, |c| !c.is_ascii_alphanumeric());
    if gap.contains([',', '\n', ';', '|', '+', '(']) {
        return false;
    }
    // The words are read backwards from the number.
    let mut words = lead.rsplit(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).peekable();
    let says_is = words.next_if(|word| is_among(word, "is ist lautet")).is_some();
    let says_number = words.next_if(|word| is_among(word, "number no nr id")).is_some();
    let Some(thing) = words.next() else { return false };
    if !is_among(thing, THINGS) {
        return false;
    }
    if says_number {
        return true;
    }
    if says_is && !thing.ends_with("nummer") {
        return false;
    }
    !words.any(|word| is_among(word, "on for with phone call"))
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(word))
}

/// The number at `start`, if the words around it say that it is personal. Masks `Tel. 4155550123`, keeps
/// `error code 482913`.
fn by_cue(text: &str, start: usize) -> Option<Hit<'static>> {
    let groups = leading_groups(after(text, start, LONGEST));
    if groups.bytes().filter(u8::is_ascii_digit).count() < 3 {
        return None;
    }
    for name in cue::around(text, start, start + groups.len()) {
        if name == Name::Code && groups.len() == 6 && announces_postal_code(before(text, start, 100)) {
            continue;
        }
        // The groups may run on into another number, so they are dropped from the end until the rest fits.
        let mut number = groups;
        loop {
            if let Some(label) = label_of_announced(name, number)
                && ends_value(text.as_bytes(), start + number.len())
            {
                return Some(Hit { label, range: start..start + number.len() });
            }
            let Some((shorter, _)) = number.rsplit_once(' ') else { break };
            number = shorter;
        }
    }
    None
}

/// Whether `lead` ends with "PIN code" in an address. That is what India calls its postal codes.
fn announces_postal_code(lead: &str) -> bool {
    lead.ends_with("PIN code ") && ["deliver", "Deliver", "address", "shipping"].iter().any(|word| lead.contains(word))
}

/// The start of `text` that could be one number: groups with a digit in them, and the punctuation between.
fn leading_groups(text: &str) -> &str {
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
fn label_of_announced(name: Name, number: &str) -> Option<&'static str> {
    let digits: Vec<_> = number.bytes().filter(u8::is_ascii_digit).collect();
    let parts: Vec<_> = number.split(['-', '.', '/']).map(str::len).collect();
    let has_parts_of_date = matches!(parts[..], [4, 2, 2, ..] | [1 | 2, 1 | 2, 4]) && digits.len() <= 8;
    if has_parts_of_date || is_date(number.as_bytes()) {
        return None;
    }
    let fits = match name {
        Name::Code => (3..=10).contains(&digits.len()) && !number.contains(['.', '/', '(']),
        Name::Card => looks::could_be_card(number) && checked::luhn(&digits),
        // A number with one point is an amount, and one with three is an IP address.
        Name::Phone => !matches!(number.matches('.').count(), 1 | 3) || number.starts_with(['+', '0']),
        _ => true,
    };
    if fits { name.label_for(number) } else { None }
}

/// Whether a number can start at `at`, which it cannot in the middle of a word, a number or a fraction.
fn starts_value(bytes: &[u8], at: usize) -> bool {
    match (&bytes[..at], bytes[at]) {
        (_, b' ' | b'-' | b'.' | b')' | b'/') => false,
        ([.., digit, b'.'], _) if digit.is_ascii_digit() => false,
        ([.., before], first) => first == b'(' || !before.is_ascii_alphanumeric(),
        ([], _) => true,
    }
}

/// Whether a number can end at `end`, which it cannot in the middle of a word, a number or a fraction.
fn ends_value(bytes: &[u8], end: usize) -> bool {
    match bytes[end..] {
        // An extension, as in `555-0100x12`.
        [b'x', next, ..] => next.is_ascii_digit(),
        [b'.', next, ..] => !next.is_ascii_digit(),
        [next, ..] => !next.is_ascii_alphanumeric(),
        [] => true,
    }
}
