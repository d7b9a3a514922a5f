//! Reading lines in bounded memory.

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

/// Cuts input into lines, and lines longer than the cap into pieces.
pub(super) struct Lines<R> {
    reader: BufReader<R>,
    /// The cap, and room for a newline.
    limit: usize,
}

pub(super) struct Piece {
    pub(super) bytes: Vec<u8>,
    pub(super) ends_line: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(super) fn new(reader: R, cap: usize) -> Self {
        Self { reader: BufReader::new(reader), limit: cap.saturating_add(1) }
    }

    /// `None` once the input has ended or failed.
    pub(super) async fn next(&mut self) -> Option<Piece> {
        let mut bytes = Vec::new();
        let length = (&mut self.reader).take(self.limit as u64).read_until(b'\n', &mut bytes).await.ok()?;
        (length > 0).then(|| Piece { ends_line: length < self.limit || bytes.ends_with(b"\n"), bytes })
    }

    pub(super) async fn rest_of(&mut self, piece: &Piece) -> Option<Piece> {
        if piece.ends_line { None } else { self.next().await }
    }
}

impl Piece {
    pub(super) fn text(&self) -> &[u8] {
        self.bytes.strip_suffix(b"\n").unwrap_or(&self.bytes)
    }
}
