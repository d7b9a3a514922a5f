//! What a name says about its value, wherever it stands: a JSON key, a variable, a flag, a header or an XML tag.
//!
//! A name is read as words, from the last to the first. `DB_PASSWORD_PROD` names a password, `password_file` names a
//! file, and `next_page_token` names no secret.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// The kind of value that a name announces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Name {
    /// A secret that a person chose, so it may be an ordinary word.
    Password,
    /// A secret of several words.
    Passphrase,
    /// A secret that a machine made.
    Token,
    /// A few secret digits, such as a PIN.
    Code,
    /// A scheme and a credential.
    Authorization,
    /// Cookies, as a header lists them.
    Cookie,
    /// A secret only if the value looks random or is a UUID, as with `STRIPE_KEY`.
    VendorKey,
    /// A secret only if the value looks random, as with `key`.
    Key,
    /// Like `Key`, but only as `name=value`: `sig` and `code` mean other things outside a URL.
    Parameter,
    /// A phone number.
    Phone,
    /// The number of a payment card.
    Card,
    /// A number that a state gave to a person.
    Identity,
    /// Base64 content.
    Base64,
}

/// Words that name a kind of value. An entry of two words is written with `_`, and also stands for the two joined.
const HEADS: &[(Name, &str)] = &[
    (
        Name::Password,
        "password passwords passwd pass pswd pwd pw passcode userpass requirepass masterauth sshpass pgpass storepass \
         keypass bindpw rootpw psk security_answer secret_answer passwort kennwort wachtwoord senha contrasena clave \
         mdp passe haslo parola salasana",
    ),
    (Name::Passphrase, "passphrase pass_phrase mnemonic seed_phrase recovery_phrase secret_phrase"),
    (
        Name::Token,
        "token secret secrets credential credentials creds jwt bearer api_key api_keys private_key priv_key \
         secret_key access_key signing_key encryption_key master_key account_key auth_key license_key licence_key \
         mask_key shared_key subscription_key hmac_key aes_key crypto_key recovery_key unseal_key",
    ),
    (
        Name::Code,
        "pin puk otp totp cvv cvc security_code verification_code auth_code authorization_code mfa_code fa_code sms_code \
         reset_code login_code time_code recovery_code recovery_codes backup_code backup_codes",
    ),
    (Name::Authorization, "authorization"),
    (Name::Cookie, "cookie cookies"),
    (Name::VendorKey, "pat pepper secret_id jsessionid phpsessid sessid sessionid"),
    (Name::Key, "key keys auth authentication tokens salt"),
    (Name::Parameter, "sig signature code sid session ticket hmac appid"),
    (
        Name::Phone,
        "phone phones telephone tel mobile cell cellphone fax msisdn whatsapp landline phone_number contact_number \
         mobile_number caller_id wa_id telefon telefono telefone telefoon celular handy movil telefonnummer handynummer telefoonnummer",
    ),
    (Name::Card, "card_number card_no card_num cc_number cc_num credit_card debit_card"),
    (
        Name::Identity,
        "ssn social_security national_id national_insurance social_insurance nino tax_id taxpayer_id itin passport \
         aadhaar aadhar pan cpf dni nie nif curp pesel bsn personnummer nric tfn hetu kimlik tckn codice_fiscale steuer_id \
         nhs_number drivers_license driver_license driving_licence",
    ),
    (Name::Base64, "base"),
];

/// Last words that leave a name's meaning as it is: `SECRET_KEY_BASE`, `password_confirmation`.
const QUALIFIERS: &str = "value values val string str text plain plaintext raw hash hashed digest base b hex encoded \
    enc encrypted pem data confirmation confirm repeat again new old current prod production dev development staging \
    test live local default primary secondary admin root ro rw v number numbers no num nr code home work e";

/// Last words that make a name one of a fact about the secret: `password_file`, `TOKEN_TTL`.
const DESCRIPTORS: &str = "file files filename path dir url uri endpoint host domain name names id ids uid arn ref \
    type kind format title description label prompt placeholder hint message error status state length len size \
    count counts limit budget usage rate ttl expiry expires expiration lifetime timeout age at date time days \
    seconds minutes ms policy pattern regex rule rules field column prefix suffix version algorithm alg method mode \
    provider issuer audience scope scopes fingerprint thumbprint checksum enabled required stdin env var command \
    address symbol last";

/// Words that make the name after them harmless, as in `page_token`. Each row has the words, and the entries of
/// [`HEADS`] that they apply to. An empty list means all of them.
const DISCLAIMERS: [(&str, &[&str]); 6] = [
    ("has is min max num forgot forgotten show hide", &[]),
    (
        "page next prev continuation pagination cursor sync resume progress cancellation idempotency eos bos pad unk \
         sep cls stop key design unexpected",
        &["token", "key"],
    ),
    (
        "public pub publishable site sort partition primary foreign range hash cache row object dedup dedupe unique \
         lookup issue host gpg recv shard by order customer product",
        &["key", "keys"],
    ),
    ("existing", &["secret"]),
    ("prior pre payment travel work", &["authorization"]),
    ("boarding day rail annual season monthly guest first second test", &["pass"]),
];

/// Endings of words that are written as one, such as `PGPASSWORD`.
const ENDINGS: [(&str, Name); 5] = [
    ("password", Name::Password),
    ("passwd", Name::Password),
    ("secret", Name::Token),
    ("token", Name::Token),
    ("apikey", Name::Token),
];

/// Names in other scripts, which are not split into words.
const FOREIGN: &[(&str, Name)] = &[
    ("contraseña", Name::Password),
    ("hasło", Name::Password),
    ("lösenord", Name::Password),
    ("şifre", Name::Password),
    ("пароль", Name::Password),
    ("密码", Name::Password),
    ("密碼", Name::Password),
    ("パスワード", Name::Password),
    ("비밀번호", Name::Password),
    ("密钥", Name::Token),
    ("teléfono", Name::Phone),
    ("téléphone", Name::Phone),
    ("móvil", Name::Phone),
    ("телефон", Name::Phone),
    ("手机", Name::Phone),
    ("电话", Name::Phone),
    ("電話", Name::Phone),
    ("携帯", Name::Phone),
    ("전화", Name::Phone),
    ("휴대폰", Name::Phone),
    ("身份证", Name::Identity),
    ("验证码", Name::Code),
];

/// All that the tables say of one word.
#[derive(Default)]
struct Word {
    /// What the word names by itself.
    head: Option<Name>,
    /// What it names after each of these words, as `key` does after `api`.
    after: Vec<(&'static str, Name)>,
    is_qualifier: bool,
    is_descriptor: bool,
    /// The heads that it makes harmless.
    disclaims: Option<&'static [&'static str]>,
}

/// No word in the tables is longer.
const LONGEST_WORD: usize = 16;

static WORDS: LazyLock<FxHashMap<u128, Word>> = LazyLock::new(|| {
    let mut words = FxHashMap::<u128, Word>::default();
    for &(name, entries) in HEADS {
        for entry in entries.split_whitespace() {
            if let Some((first, second)) = entry.split_once('_') {
                words.entry(packed(second)).or_default().after.push((first, name));
            }
            let joined = entry.replace('_', "");
            if joined.len() <= LONGEST_WORD {
                words.entry(packed(&joined)).or_default().head = Some(name);
            }
        }
    }
    for word in QUALIFIERS.split_whitespace() {
        words.entry(packed(word)).or_default().is_qualifier = true;
    }
    for word in DESCRIPTORS.split_whitespace() {
        words.entry(packed(word)).or_default().is_descriptor = true;
    }
    for (disclaimers, heads) in DISCLAIMERS {
        for word in disclaimers.split_whitespace() {
            words.entry(packed(word)).or_default().disclaims = Some(heads);
        }
    }
    words
});

impl Name {
    /// What `name` announces, in any of snake, kebab, camel or header case, or with spaces.
    pub(super) fn of(name: &str) -> Option<Self> {
        if !name.is_ascii() {
            let lower = name.to_lowercase();
            // Each of these says "number".
            let lower = lower.trim_end_matches(['号', '番', '번', '호']).trim_end_matches("号码");
            if let Some(&(_, foreign)) = FOREIGN.iter().find(|(ending, _)| lower.ends_with(ending)) {
                return Some(foreign);
            }
        }
        let (mut rest, mut word) = last_word(name);
        let mut has_unknown_tail = false;
        while !word.is_empty() {
            let (earlier, before) = last_word(rest);
            let known = look_up(word);
            if let Some(head) = head(before, word, known, &name[rest.len()..]) {
                if head.is_secret() && disclaims(before, word) {
                    return None;
                }
                return if has_unknown_tail { head.weakened() } else { Some(head) };
            }
            match known {
                Some(known) if known.is_descriptor => return None,
                Some(known) if known.is_qualifier => {}
                _ => has_unknown_tail = true,
            }
            (rest, word) = (earlier, before);
        }
        None
    }

    /// Whether `name` is that of a fact about a secret, such as its `type`.
    pub(super) fn describes(name: &str) -> bool {
        look_up(last_word(name).1).is_some_and(|word| word.is_descriptor)
    }

    /// Whether the value is a secret, and not personal data or content.
    pub(super) fn is_secret(self) -> bool {
        !matches!(self, Self::Phone | Self::Card | Self::Identity | Self::Base64)
    }

    /// What the name announces in `{"name": …, "value": …}`. There `sig` or `session` counts as it does in a URL.
    pub(crate) fn in_pair(self) -> Self {
        if self == Self::Parameter { Self::Key } else { self }
    }

    /// Whether the name alone is no reason to mask.
    pub(super) fn is_weak(self) -> bool {
        matches!(self, Self::VendorKey | Self::Key | Self::Parameter)
    }

    /// What the name announces when unknown words follow it. `API_KEY_STRIPE` holds a key and `password_reset_sent`
    /// does not, so the look of the value has to decide.
    fn weakened(self) -> Option<Self> {
        match self {
            Self::Password | Self::Passphrase | Self::Token => Some(Self::VendorKey),
            Self::Code | Self::Authorization | Self::Cookie | Self::VendorKey | Self::Key => Some(Self::Key),
            Self::Parameter | Self::Phone | Self::Card | Self::Identity | Self::Base64 => None,
        }
    }
}

/// What `word` names after the word `before`. `tail` is the name from `word` on.
fn head(before: &str, word: &str, known: Option<&Word>, tail: &str) -> Option<Name> {
    let Some(known) = known else {
        let ends_with = |ending: &str| {
            word.len() > ending.len()
                && word.as_bytes()[word.len() - ending.len()..].eq_ignore_ascii_case(ending.as_bytes())
        };
        let (ending, name) = ENDINGS.into_iter().find(|(ending, _)| ends_with(ending))?;
        let is_disclaimed = disclaims(&word[..word.len() - ending.len()], ending);
        return if is_disclaimed { None } else { Some(name) };
    };
    if let Some(&(_, name)) = known.after.iter().find(|(first, _)| before.eq_ignore_ascii_case(first)) {
        return Some(name);
    }
    match known.head? {
        Name::Base64 => tail[word.len()..].starts_with("64").then_some(Name::Base64),
        Name::Key if !before.is_empty() && word.eq_ignore_ascii_case("key") => Some(Name::VendorKey),
        // In `pin_code` and `error_code`, the word before decides.
        Name::Parameter if known.is_qualifier && !before.is_empty() => None,
        name => Some(name),
    }
}

/// Whether the word `before` makes `head` harmless, as `page` does `token`.
fn disclaims(before: &str, head: &str) -> bool {
    let heads = look_up(before).and_then(|word| word.disclaims);
    heads.is_some_and(|heads| heads.is_empty() || heads.iter().any(|known| known.eq_ignore_ascii_case(head)))
}

fn look_up(word: &str) -> Option<&'static Word> {
    if word.len() > LONGEST_WORD { None } else { WORDS.get(&packed(word)) }
}

/// A word of ASCII letters as a number, in lower case. This runs for every key, so it does not allocate.
fn packed(word: &str) -> u128 {
    word.bytes().fold(0, |packed, letter| packed << 8 | u128::from(letter | 0x20))
}

/// Splits `name` before its last word of ASCII letters: `newPassword2` gives `new` and `Password`.
fn last_word(name: &str) -> (&str, &str) {
    let trailing = |text: &str, test: fn(&u8) -> bool| text.bytes().rev().take_while(test).count();
    let name = &name[..name.len() - trailing(name, |byte| !byte.is_ascii_alphabetic())];
    let small = trailing(name, u8::is_ascii_lowercase);
    let capitals = trailing(&name[..name.len() - small], u8::is_ascii_uppercase);
    // A word is all capitals, or small letters after at most one capital.
    let length = if small == 0 { capitals } else { small + capitals.min(1) };
    name.split_at(name.len() - length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_read_by_its_words() {
        for (expected, names) in [
            (Some(Name::Password), "PGPASSWORD DB_PASS db.password DB_PASSWORD_PROD newPassword2 Contraseña 密码"),
            (Some(Name::Token), "X-Api-Key APIKey API_KEY_2 SECRET_KEY_BASE SecretString _authToken accesstoken"),
            (Some(Name::VendorKey), "STRIPE_KEY API_KEY_STRIPE password_reset_sent"),
            (Some(Name::Code), "PIN pin_code cvv2 two_fa_code"),
            (Some(Name::Identity), "social_security_number passportNo"),
            (Some(Name::Base64), "content_base64"),
            (None, "password_file TOKEN_TTL nextPageToken pagetoken SORT_KEY max_tokens error_code session_id compass"),
            (None, "has_password phone_model public_key base_price PASS_RATE"),
        ] {
            for name in names.split(' ') {
                assert_eq!(Name::of(name), expected, "{name}");
            }
        }
    }
}
