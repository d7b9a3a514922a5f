//! Proofs that a record is a leaf of a transparency log, in the tree of RFC 9162.

use aws_lc_rs::digest::{SHA256, digest};
use serde::Deserialize;
use serde_json::Value;

use crate::pin::ascii;

/// A path from a leaf to a root.
#[derive(Debug, Deserialize)]
pub struct Receipt {
    leaf_index: u64,
    leaf_count: u64,
    audit_path: Vec<String>,
    merkle_root: String,
}

impl Receipt {
    /// Whether the path leads from `record`, signature included, to the root.
    pub(super) fn includes(&self, record: &Value) -> bool {
        let hash = |parts: &[&[u8]]| digest(&SHA256, &parts.concat()).as_ref().to_vec();
        let bytes =
            |written: &str| hex::decode(written.strip_prefix("sha256:")?).ok().filter(|bytes| bytes.len() == 32);
        let root = || {
            let (mut index, mut last) =
                (self.leaf_index, self.leaf_count.checked_sub(1).filter(|&last| self.leaf_index <= last)?);
            // A leaf is not in the signature's canonical form: its keys are in code-point order, and it is all ASCII.
            let mut node = hash(&[&[0], ascii(&record.to_string()).as_bytes()]);
            for sibling in &self.audit_path {
                let sibling = bytes(sibling).filter(|_| last > 0)?;
                if index % 2 == 1 || index == last {
                    node = hash(&[&[1], &sibling, &node]);
                    let skipped = index.trailing_zeros();
                    (index, last) = (index >> skipped, last >> skipped);
                } else {
                    node = hash(&[&[1], &node, &sibling]);
                }
                (index, last) = (index >> 1, last >> 1);
            }
            (last == 0).then_some(node)
        };
        root().is_some_and(|root| Some(root) == bytes(&self.merkle_root))
    }
}
