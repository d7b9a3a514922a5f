//! Decodes the relay's copy of a compressed body. What is forwarded stays as it was sent.

use std::io::{self, ErrorKind, Write};
use std::ops::ControlFlow;

use flate2::write::{MultiGzDecoder, ZlibDecoder};
use http::header::{CONTENT_ENCODING, HeaderMap};

/// Inflates a body piece by piece, so that a small one cannot fill the memory.
pub(super) enum Decoder {
    Identity,
    Gzip(Box<MultiGzDecoder<Vec<u8>>>),
    Deflate(Box<ZlibDecoder<Vec<u8>>>),
    Unknown,
}

impl Decoder {
    pub(super) fn new(headers: &HeaderMap) -> Self {
        let mut codings = headers.get_all(CONTENT_ENCODING).iter();
        let Some(coding) = codings.next() else { return Self::Identity };
        match &coding.as_bytes().to_ascii_lowercase()[..] {
            _ if codings.next().is_some() => Self::Unknown,
            b"" | b"identity" => Self::Identity,
            b"gzip" | b"x-gzip" => Self::Gzip(Box::new(MultiGzDecoder::new(Vec::new()))),
            b"deflate" => Self::Deflate(Box::new(ZlibDecoder::new(Vec::new()))),
            _ => Self::Unknown,
        }
    }

    pub(super) fn knows(coding: &str) -> bool {
        ["gzip", "x-gzip", "deflate", "identity"].iter().any(|known| coding.eq_ignore_ascii_case(known))
    }

    pub(super) fn is_identity(&self) -> bool {
        matches!(self, Self::Identity)
    }

    /// Gives `sink` all that `input` decodes to, and stops early if `sink` breaks.
    pub(super) fn feed(&mut self, mut input: &[u8], mut sink: impl FnMut(&[u8]) -> ControlFlow<()>) -> io::Result<()> {
        while !input.is_empty() {
            let (used, output) = match self {
                Self::Identity => {
                    let _ = sink(input);
                    break;
                }
                Self::Gzip(decoder) => (step(decoder, input)?, decoder.get_mut()),
                Self::Deflate(decoder) => (step(decoder, input)?, decoder.get_mut()),
                Self::Unknown => return Err(ErrorKind::Unsupported.into()),
            };
            if sink(output).is_break() {
                break;
            }
            output.clear();
            input = &input[used..];
        }
        Ok(())
    }

    /// Checks that the input ended where its coding did.
    pub(super) fn finish(&mut self) -> io::Result<()> {
        match self {
            Self::Gzip(decoder) => decoder.try_finish(),
            Self::Deflate(decoder) => decoder.try_finish(),
            Self::Identity | Self::Unknown => Ok(()),
        }
    }
}

/// Decodes the start of `input`, and returns how much of it was used. The output is at most the decoder's own buffer.
fn step(decoder: &mut impl Write, input: &[u8]) -> io::Result<usize> {
    match decoder.write(input)? {
        0 => Err(ErrorKind::InvalidData.into()),
        used => decoder.flush().map(|()| used),
    }
}
