//! Words that say what the number beside them is: "call me on", "her passport number is", "is your login code".

use std::sync::LazyLock;

use regex::Regex;

use super::{after, before, regex};
use crate::mask::name::Name;

/// Each row has what the words announce, their pattern, an example whose number is masked, and one that is kept.
#[rustfmt::skip]
const CUES: &[(Name, &str, [&str; 2])] = &[
    (Name::Phone,
        r"\b(?:(?:tele|cell)?phone|tel|ph|mob|mobile|cell|fax|whatsapp|sms|telefon\w*|telefoon\w*|handy\w*|rufnummer|celular|portable|cellulare)\b|\bwa\.me|t[eé]l[eé](?:fono|phone)|tél\b|móvil|телефон\w*|тел\b|電話|电话|手机|携帯|전화|휴대폰",
        ["Tel. 4155550123", "The phone's serial is 4155550123"]),
    (Name::Phone,
        r"\b(?:call|ring|text|dial|reach|contact|reached|called)(?: (?:me|us|him|her|them|back))*(?: (?:on|at))\b|\b(?:call|ring|text|dial) (?:me|us)\b|\b(?:my|your|his|her|contact|callback) number\b",
        ["call me on 9123 4567", "the call took 41555501 ns"]),
    (Name::Card,
        r"\b(?:card|cc|visa|mastercard|maestro|amex|karte\w*|kreditkarte\w*|carte|tarjeta)\b|cartão|卡号",
        ["card 1354 1001 4004 955", "gift card 1354 1001 4004 956"]),
    (Name::Identity,
        r"\b(?:ssn|itin|social (?:security|insurance)|national (?:insurance|id|identity|registry)|(?:tax|taxpayer|personal|resident|citizen|government)[ -](?:id|identification|file)|id (?:card|number)|identity (?:card|number)|passport|driv(?:er'?s?|ing) licen[sc]e|aadhaa?r|nino|nhs|medicare|sin|tfn|cpf|dni|nie|nif|curp|rut|pesel|bsn|burgerservicenummer|personnummer|cpr|pps|ppsn|nric|hkid|steuer-?id\w*|steueridentifikationsnummer|reisepass\w*|personalausweis\w*|kimlik)\b|fødselsnummer|sécurité sociale|身份证|マイナンバー|주민등록번호",
        ["her passport number is C01X00T47", "her passport expires 2031-05-17"]),
    (Name::Code,
        r"\b(?:pin|puk|(?-i:TAN)|otp|totp|cv[vc]2?|passcode|(?:verification|security|one-time|login|sign-in|2fa|mfa|sms|auth|authentication|authenticator|access|reset|recovery|backup|door|digit|your|pin|otp)[ -]code|one-time password|\w*tigungscode|einmalcode)\b|code de vérification|código de verifica[a-zçãió]+|验证码|認証コード|暗証番号|인증번호",
        ["Your verification code is 482913", "Your error code is 482913"]),
];

/// What may stand between the words and the number: punctuation, and a few small words.
const CLOSE: &str = r"(?:[\s:=#.*_`'\x22()\]>|,/-]|(?i:number|numbers|num|no|nr|nummer|is|was|on|at|to|of|the|my|your|her|his|their|new|now|code|home|work|office|le|el)|[号码番号は是为는은])*$";
/// What may also stand between them: the rest of a clause that ends in "is" or a colon.
const LINKED: &str = r"(?:[ ,](?:[^.!?\n]|\.[0-9]){0,64})?(?:[.?]\n[a-zA-Z]*:[a-z ,]{0,16})?(?i::| is| was| it's| ist| lautet| est| es| é| è)(?: el| le| o)?[\s:*`'\x22]+$";

/// Words that make such a clause one about something else, as in "the phone's serial is".
const OTHER_THINGS: &str = r"(?i)\b(?:order|invoice|serial|model|ticket|case|balance|limit|amount|total|fee|price|error|status|id|ref|reference|expir\w+|imei|ending|ends|last|tracking|account (?:number|no)|bill|plan|port|zip|postal|count|version|issued|date|year|request)\b";

/// Each row has a pattern that marks the random text after it as a secret, an example that is masked, and one that
/// is kept. `~` stands for the random text.
#[rustfmt::skip]
const TOKEN_CUES: &[[&str; 3]] = &[
    [r"\b(?:login|unseal|add-authtoken|authtoken) +", "wandb login ~", "git checkout ~"],
    [r"\bcat +\S*(?:\.key|token|secret|password|credentials?)\S*\r?\n", "$ cat config/master.key\n~", "$ cat REVISION\n~"],
    [r#"(?:Client|[.:](?i:init|configure)|Credentials?|Wallet|SDK|Stripe|Cipher|Fernet|hmac\.new|createHmac)\((?:[^()\n]*, *)?b?["']"#,
        "Twilio.init(account, '~')", "load(account, '~')"],
    [r#"\baccounts: *\[["']"#, "accounts: ['~']", "hashes: ['~']"],
    [r"/(?i:magic(?:-?link)?|reset|verify(?:-email)?|confirm|activate|invites?|invitations?|login|signin|auth|webhooks?)/",
        "https://shop.example/verify/~", "https://shop.example/files/~"],
];

/// What the words before `start` or after `end` announce.
pub(super) fn around(text: &str, start: usize, end: usize) -> impl Iterator<Item = Name> {
    static ANY: LazyLock<Regex> = LazyLock::new(|| {
        regex(&CUES.iter().map(|(_, words, _)| format!("(?i:{words})")).collect::<Vec<_>>().join("|"))
    });
    static EACH: LazyLock<Vec<Regex>> =
        LazyLock::new(|| CUES.iter().map(|(_, words, _)| regex(&format!("(?i:{words})"))).collect());
    static AFTER: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?i)^\** is your (?:[\w-]+ ){0,4}(?:code|otp|pin|passcode|password)\b"));
    let lead = before(text, start, 100);
    let each = if ANY.is_match(lead) { &EACH[..] } else { &[] };
    let announced = CUES.iter().zip(each).filter_map(move |((name, ..), words)| {
        let between = &lead[words.find_iter(lead).last()?.end()..];
        if leads_to_number(between) { Some(*name) } else { None }
    });
    let announced_after = if AFTER.is_match(after(text, end, 64)) { Some(Name::Code) } else { None };
    announced.chain(announced_after)
}

/// Whether a cue, followed by `between`, is about the number that comes next.
fn leads_to_number(between: &str) -> bool {
    static GAPS: LazyLock<[Regex; 3]> =
        LazyLock::new(|| [regex(&format!("^{CLOSE}")), regex(&format!("^{LINKED}")), regex(OTHER_THINGS)]);
    let [close, linked, other_things] = &*GAPS;
    if close.is_match(between) {
        return true;
    }
    // In a record, these signs mean that another field has begun.
    let starts_other_field = between.contains(['"', '|', '=']) || between.contains("',");
    !starts_other_field && linked.is_match(between) && !other_things.is_match(between)
}

/// Whether the words before `start` say that the random text there is a secret.
pub(super) fn announces_token(text: &str, start: usize) -> bool {
    static CUE: LazyLock<Regex> = LazyLock::new(|| {
        regex(&format!("(?:{})$", TOKEN_CUES.iter().map(|[cue, ..]| *cue).collect::<Vec<_>>().join("|")))
    });
    CUE.is_match(before(text, start, 100))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mask::tests::masked_parts;

    #[test]
    fn each_cue_masks_its_example_and_keeps_its_near_miss() {
        for (_, _, [example, near_miss]) in CUES {
            assert!(
                matches!(&masked_parts(example)[..], [number] if example.ends_with(&format!(" {number}"))),
                "{example}"
            );
            assert_eq!(masked_parts(near_miss), [""; 0]);
        }
        let token = "Zq7madeUp9XwK4tB0a1b2c3d";
        for [_, example, near_miss] in TOKEN_CUES {
            assert_eq!(masked_parts(&example.replace('~', token)), [token], "{example}");
            assert_eq!(masked_parts(&near_miss.replace('~', token)), [""; 0]);
        }
    }
}
