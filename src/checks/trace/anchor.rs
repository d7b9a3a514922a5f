//! Proofs that a record is a leaf of a transparency log, in the tree of RFC 9162.

use aws_lc_rs::digest::{SHA256, digest};
use serde::Deserialize;
use serde_json::Value;

use crate::pin::ascii;

/// The first byte that is hashed, which keeps a leaf from passing for an inner node.
const LEAF: &[u8] = &[0];
const INNER: &[u8] = &[1];

/// An inclusion proof: the hashes that lead from one leaf of a Merkle tree to its root.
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
        self.root_from(record).is_some_and(|root| Some(root) == parse_digest(&self.merkle_root))
    }

    /// The root that the path leads to, by section 2.1.3.2 of the RFC. `None` if the path does not fit the tree.
    fn root_from(&self, record: &Value) -> Option<Vec<u8>> {
        if self.leaf_index >= self.leaf_count {
            return None;
        }
        // The positions of our node and of the last node, on the level that has been reached.
        let mut index = self.leaf_index;
        let mut last = self.leaf_count - 1;
        // A leaf is not in the signature's canonical form: its keys are in code-point order, and it is all ASCII.
        let mut node = hash(&[LEAF, ascii(&record.to_string()).as_bytes()]);
        for sibling in &self.audit_path {
            if last == 0 {
                return None;
            }
            let sibling = parse_digest(sibling)?;
            if index % 2 == 1 || index == last {
                node = hash(&[INNER, &sibling, &node]);
                // The last node of a level moves up unchanged for as long as it has no sibling.
                let skipped = index.trailing_zeros();
                index >>= skipped;
                last >>= skipped;
            } else {
                node = hash(&[INNER, &node, &sibling]);
            }
            index >>= 1;
            last >>= 1;
        }
        if last == 0 { Some(node) } else { None }
    }
}

fn hash(parts: &[&[u8]]) -> Vec<u8> {
    digest(&SHA256, &parts.concat()).as_ref().to_vec()
}

fn parse_digest(written: &str) -> Option<Vec<u8>> {
    hex::decode(written.strip_prefix("sha256:")?).ok().filter(|bytes| bytes.len() == 32)
}
