//! The hash chain and the signed line that closes each link of it.

use aws_lc_rs::digest::{Context, SHA256};

use crate::keys::{PublicKey, SigningKey};

const SIGNATURE: &str = r#","sig":""#;

/// SHA-256 of the stored bytes since the start of the last seal, which makes each seal cover all before it.
#[derive(Clone)]
pub(super) struct Chain(Context);

impl Chain {
    pub(super) fn new() -> Self {
        Self(Context::new(&SHA256))
    }

    pub(super) fn update(&mut self, stored: &[u8]) {
        self.0.update(stored);
    }

    /// The digest of this link. The next begins empty.
    pub(super) fn finish(&mut self) -> String {
        hex::encode(std::mem::replace(self, Self::new()).0.finish())
    }
}

/// Completes the seal that begins at `start` in `buffer`. The signature covers its envelope too.
pub(super) fn complete(buffer: &mut Vec<u8>, start: usize, chain: &str, key: &SigningKey) {
    buffer.extend(format!(r#""kind":"seal","chain":"{chain}""#).bytes());
    sign(buffer, start, key);
}

/// Ends the unclosed JSON object that begins at `start` in `buffer` with its signature.
pub(super) fn sign(buffer: &mut Vec<u8>, start: usize, key: &SigningKey) {
    let signature = key.sign(&buffer[start..]);
    buffer.extend(format!("{SIGNATURE}{signature}\"}}\n").bytes());
}

pub(super) fn is_signed(line: &str, key: &PublicKey) -> bool {
    let parts = line.strip_suffix("\"}").and_then(|line| line.rsplit_once(SIGNATURE));
    parts.is_some_and(|(signed, signature)| key.verifies(signed.as_bytes(), signature))
}
