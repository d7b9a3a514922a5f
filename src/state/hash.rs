//! Keyed hashes of rows and of content.

use std::io::{self, BufRead};

use aws_lc_rs::hmac;
use seamline_evidence::keys::MaskKey;

/// Hashes with a key, so that a digest in the log confirms no guess, and so that nobody can make two rows collide.
#[derive(Clone)]
pub(crate) struct Hasher(hmac::Key);

impl Hasher {
    pub(crate) fn new(key: &MaskKey) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, key.digest(b"state").as_bytes()))
    }

    pub(crate) fn hash(&self, content: &[u8]) -> u128 {
        shorten(&hmac::sign(&self.0, content))
    }

    pub(crate) fn digest(&self, content: &[u8]) -> String {
        format!("{:032x}", self.hash(content))
    }

    /// The length and [`digest`](Self::digest) of content that need not fit in memory.
    pub(crate) fn stream(&self, mut content: impl BufRead) -> io::Result<(u64, String)> {
        let mut mac = hmac::Context::with_key(&self.0);
        let mut length = 0;
        while let chunk @ [_, ..] = content.fill_buf()? {
            mac.update(chunk);
            let read = chunk.len();
            content.consume(read);
            length += read as u64;
        }
        Ok((length, format!("{:032x}", shorten(&mac.sign()))))
    }
}

fn shorten(tag: &hmac::Tag) -> u128 {
    u128::from_be_bytes(*tag.as_ref().first_chunk().expect("a SHA-256 tag has 32 bytes"))
}
