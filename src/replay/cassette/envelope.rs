//! A cassette's file: a header in the clear, and then its content, compressed and encrypted.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 22 | [`SIGNATURE`] |
//! | 4 | The format, big-endian |
//! | 16 | The key's fingerprint, in hex |
//! | 12 | The nonce |
//! | 8 | The length of the rest, big-endian |
//! | the rest | Zstandard under AES-256-GCM, with the header as associated data |

use std::io::Read;

use aws_lc_rs::aead::{Aad, NONCE_LEN, Nonce};
use seamline_evidence::keys::{self, MaskKey};

use super::{CassetteError, MAX_BYTES};

/// The format that this build writes, and the newest that it reads.
pub(super) const FORMAT: u32 = 1;
/// How much of a file shows what it is.
pub(super) const SIGNATURE_REACH: usize = 64;
/// The NUL makes git keep the file as it is. The line endings show if something else has not.
const SIGNATURE: &[u8; 22] = b"SEAMLINE CASSETTE\r\n\0\x80\n";
const NAME_LENGTH: usize = 17;
const FINGERPRINT_LENGTH: usize = 16;
const HEADER_LENGTH: usize = SIGNATURE.len() + 4 + FINGERPRINT_LENGTH + NONCE_LEN + 8;
/// The label of the key for encryption, which is part of the format.
const PURPOSE: &str = "cassette";

/// Encrypts cassettes, and makes the digests in them.
#[derive(Clone)]
pub struct CassetteKey(MaskKey);

impl CassetteKey {
    /// The key for a secret of any length.
    pub fn new(secret: &str) -> Self {
        Self(MaskKey::new(secret))
    }

    pub(crate) fn for_digests(&self) -> &MaskKey {
        &self.0
    }
}

pub(super) fn seal(json: &[u8], key: &CassetteKey) -> Result<Vec<u8>, CassetteError> {
    if json.len() > MAX_BYTES {
        return Err(CassetteError::TooLarge);
    }
    let mut content = zstd::encode_all(json, 0)?;
    let (cipher, nonce) = (key.0.cipher(PURPOSE), keys::random::<NONCE_LEN>());
    let length = (content.len() + cipher.algorithm().tag_len()) as u64;
    let header =
        [SIGNATURE, &FORMAT.to_be_bytes()[..], key.0.fingerprint().as_bytes(), &nonce, &length.to_be_bytes()].concat();
    let sealed = cipher.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(&header), &mut content);
    sealed.map_err(|_| CassetteError::TooLarge)?;
    Ok([header, content].concat())
}

pub(super) fn open(mut file: Vec<u8>, key: &CassetteKey) -> Result<Vec<u8>, CassetteError> {
    check_signature(&file)?;
    // A later format may have another header, so the number is read by itself.
    let format = u32::from_be_bytes(*file[SIGNATURE.len()..].first_chunk().ok_or(CassetteError::Cut)?);
    if format > FORMAT {
        return Err(CassetteError::Newer(format));
    }
    if file.len() > MAX_BYTES {
        return Err(CassetteError::TooLarge);
    }
    let (header, content) = file.split_first_chunk_mut::<HEADER_LENGTH>().ok_or(CassetteError::Cut)?;
    let (rest, length) = header.split_last_chunk().ok_or(CassetteError::Cut)?;
    let (rest, nonce) = rest.split_last_chunk().ok_or(CassetteError::Cut)?;
    if (content.len() as u64) < u64::from_be_bytes(*length) {
        return Err(CassetteError::Cut);
    }
    if !rest.ends_with(key.0.fingerprint().as_bytes()) {
        return Err(CassetteError::WrongKey);
    }
    let opened =
        key.0.cipher(PURPOSE).open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(&*header), content);
    let packed = opened.map_err(|_| CassetteError::Damaged)?;

    let mut json = Vec::new();
    let unpacked = zstd::Decoder::with_buffer(&*packed)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut json);
    if unpacked.map_err(|_| CassetteError::Damaged)? > MAX_BYTES { Err(CassetteError::TooLarge) } else { Ok(json) }
}

/// Fails, with the likely cause, unless `file` begins as a cassette does.
pub(super) fn check_signature(file: &[u8]) -> Result<(), CassetteError> {
    let start: Vec<u8> = file.iter().take(SIGNATURE_REACH).copied().filter(|&byte| byte != 0).collect();
    if file.starts_with(SIGNATURE) {
        Ok(())
    } else if SIGNATURE.starts_with(file) {
        Err(CassetteError::Cut)
    } else if start.windows(NAME_LENGTH).any(|name| name.eq_ignore_ascii_case(&SIGNATURE[..NAME_LENGTH])) {
        Err(CassetteError::Converted)
    } else if file.starts_with(b"version https://git-lfs") {
        Err(CassetteError::Pointer)
    } else {
        Err(CassetteError::Foreign)
    }
}
