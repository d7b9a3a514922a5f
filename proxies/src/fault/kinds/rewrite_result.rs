//! `rewrite_result`: the call is carried out, and the agent gets another result.
//!
//! It shows what the agent does with data that is wrong or missing. The setting `result` replaces the real result.
//! Otherwise `patch`, a JSON merge patch, is applied to it.

use serde_json::json;

use super::FaultSettings;
use crate::fault::{Fault, Interference, Rewrite};
use crate::json;

pub(super) fn fault(FaultSettings { result, patch, .. }: FaultSettings) -> Fault {
    let rewrite = match result {
        Some(result) => Rewrite::Replace(result),
        None => Rewrite::Patch(patch.unwrap_or_else(|| json::raw(&json!({})))),
    };
    Fault::Forward(Interference::RewriteResult(rewrite))
}
