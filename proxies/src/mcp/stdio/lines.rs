//! Reading lines in bounded memory.

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

/// Cuts input into lines, and lines longer than the cap into pieces.
pub(super) struct Lines<R> {
    reader: BufReader<R>,
    /// The recording cap, and one more byte for a newline.
    limit: usize,
}

/// A line with its newline, or a part of a line that is longer than the cap.
pub(super) struct Piece {
    pub(super) bytes: Vec<u8>,
    pub(super) ends_line: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(super) fn new(reader: R, cap: usize) -> Self {
        Self { reader: BufReader::new(reader), limit: cap.saturating_add(1) }
    }

    /// The next piece. `None` once the input has ended or failed.
    pub(super) async fn next(&mut self) -> Option<Piece> {
        let mut bytes = Vec::new();
        let length = (&mut self.reader).take(self.limit as u64).read_until(b'\n', &mut bytes).await.ok()?;
        if length == 0 {
            return None;
        }
        Some(Piece { ends_line: length < self.limit || bytes.ends_with(b"\n"), bytes })
    }

    /// The next line, however long it is.
    pub(super) async fn whole(&mut self) -> Option<Vec<u8>> {
        let mut line = self.next().await?;
        while let Some(next) = self.rest_of(&line).await {
            line.bytes.extend(next.bytes);
            line.ends_line = next.ends_line;
        }
        Some(line.bytes)
    }

    /// The next piece of the same line. `None` if `piece` was its last.
    pub(super) async fn rest_of(&mut self, piece: &Piece) -> Option<Piece> {
        if piece.ends_line { None } else { self.next().await }
    }
}

impl Piece {
    /// The bytes without a final newline.
    pub(super) fn text(&self) -> &[u8] {
        self.bytes.strip_suffix(b"\n").unwrap_or(&self.bytes)
    }
}
