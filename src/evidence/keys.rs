//! The two secrets: one makes pseudonyms, the other signs seals.

use std::fmt;
use std::str::FromStr;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// The purpose of the key that encrypts texts. It is part of the stored format, so it stays whatever is encrypted.
const TEXTS: &str = "rules";

/// Makes pseudonyms and digests. Whoever holds it can test a guess against the evidence.
#[derive(Clone)]
pub struct MaskKey {
    mac: Hmac<Sha256>,
    /// The key of the short hashes by which a hint says which words a masked value has.
    for_tags: [u8; 16],
}

impl MaskKey {
    /// The key for a secret of any length.
    pub fn new(secret: &str) -> Self {
        // The `hmac` crate is used because each pseudonym copies the keyed state twice, and aws-lc's is ten times larger.
        let mac = Hmac::new_from_slice(secret.as_bytes()).expect("HMAC takes a key of any length");
        let mut key = Self { mac, for_tags: [0; 16] };
        key.for_tags = *key.mac("tags", &[]).first_chunk().expect("a SHA-256 tag has 32 bytes");
        key
    }

    /// Tells two keys apart, and gives neither away.
    pub fn fingerprint(&self) -> String {
        hex::encode(&self.mac("fingerprint", &[])[..8])
    }

    /// A digest of content that only a holder of the key can repeat.
    pub fn digest(&self, content: &[u8]) -> String {
        hex::encode(&self.mac("digest", content)[..16])
    }

    /// The keyed hash of `content`. `purpose` keeps the uses of the key apart.
    pub(super) fn mac(&self, purpose: &str, content: &[u8]) -> [u8; 32] {
        let mut mac = self.mac.clone();
        mac.update(purpose.as_bytes());
        mac.update(&[0]);
        mac.update(content);
        mac.finalize().into_bytes().into()
    }

    /// The key for the short hashes in hints, of which a record has many.
    pub(super) fn for_tags(&self) -> &[u8; 16] {
        &self.for_tags
    }

    /// Hides `text` from all who lack the key.
    pub fn encrypt(&self, text: &str) -> String {
        let nonce = random::<NONCE_LEN>();
        let mut bytes = text.as_bytes().to_vec();
        self.cipher(TEXTS)
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes)
            .expect("only gigabytes are too long to encrypt");
        hex::encode([&nonce[..], &bytes].concat())
    }

    /// Reverses [`encrypt`](Self::encrypt). `None` if `stored` was encrypted with another key.
    pub fn decrypt(&self, stored: &str) -> Option<String> {
        let mut bytes = hex::decode(stored).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut()?;
        let text = self.cipher(TEXTS).open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), sealed).ok()?;
        String::from_utf8(text.to_vec()).ok()
    }

    /// AES-256-GCM with a key of its own for each `purpose`.
    pub fn cipher(&self, purpose: &str) -> LessSafeKey {
        let key = UnboundKey::new(&AES_256_GCM, &self.mac(purpose, &[]));
        LessSafeKey::new(key.expect("a SHA-256 tag is as long as an AES-256 key"))
    }
}

/// Signs seals.
pub struct SigningKey(Ed25519KeyPair);

impl SigningKey {
    /// The key for a secret of any length.
    pub fn new(secret: &str) -> Self {
        let seed = MaskKey::new(secret).mac("signing", &[]);
        Self(Ed25519KeyPair::from_seed_unchecked(&seed).expect("any 32 bytes are a seed"))
    }

    /// The half that verifiers need.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.public_key().as_ref().try_into().expect("an Ed25519 public key has 32 bytes"))
    }

    /// The signature of `message`, in hex.
    pub fn sign(&self, message: &[u8]) -> String {
        hex::encode(self.0.sign(message))
    }
}

/// An Ed25519 public key, written as 64 hex digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    /// Whether `signature`, in lower-case hex, is this key's signature of `message`.
    pub fn verifies(&self, message: &[u8], signature: &str) -> bool {
        let Ok(bytes) = hex::decode(signature) else { return false };
        // Hex in capitals decodes to the same bytes. Accepting it would allow an edit that no seal covers.
        hex::encode(&bytes) == signature && UnparsedPublicKey::new(&ED25519, self.0).verify(message, &bytes).is_ok()
    }
}

impl FromStr for PublicKey {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

/// Bytes from the system's generator.
pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    // aws-lc's generator spends 40 ms on seeding itself, which a stdio wrapper would pay at each start.
    getrandom::fill(&mut bytes).expect("the system has a random generator");
    bytes
}
