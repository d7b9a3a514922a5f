//! One file for each kind of fault. It says which settings the kind reads, what they default to, and what it does.

mod agent_failure;
mod delay;
mod deny;
mod disconnect;
mod duplicate;
mod fake_success;
mod http_status;
mod lose_reply;
mod protocol_error;
mod rewrite_result;
mod timeout;
mod tool_error;
mod truncate;

use std::time::Duration;

use seamline_core::fault::FaultKind;
use serde_json::value::RawValue;

use super::Fault;

/// The settings that a fault rule may give. Each kind reads those that it needs, and ignores the rest.
#[derive(Debug, Clone, Default)]
pub struct FaultSettings {
    /// The text of an error.
    pub message: Option<String>,
    /// A JSON-RPC error code.
    pub code: Option<i64>,
    /// An HTTP status.
    pub status: Option<u16>,
    /// The value of a `Retry-After` header.
    pub retry_after: Option<Duration>,
    /// How long to wait.
    pub duration: Option<Duration>,
    /// A result to give the agent.
    pub result: Option<Box<RawValue>>,
    /// A JSON merge patch to apply to the real result.
    pub patch: Option<Box<RawValue>>,
}

impl Fault {
    /// What a fault of this kind does with these settings. `None` if the kind hits the model, and no call.
    pub fn new(kind: FaultKind, settings: FaultSettings) -> Option<Self> {
        Some(match kind {
            FaultKind::AgentFailure => agent_failure::fault(settings),
            FaultKind::Delay => delay::fault(settings),
            FaultKind::Deny => deny::fault(settings),
            FaultKind::Disconnect => disconnect::fault(),
            FaultKind::Duplicate => duplicate::fault(),
            FaultKind::FakeSuccess => fake_success::fault(settings),
            FaultKind::HttpStatus => http_status::fault(settings),
            FaultKind::LoseReply => lose_reply::fault(settings),
            FaultKind::ProtocolError => protocol_error::fault(settings),
            FaultKind::RewriteResult => rewrite_result::fault(settings),
            FaultKind::Timeout => timeout::fault(settings),
            FaultKind::ToolError => tool_error::fault(settings),
            FaultKind::Truncate => truncate::fault(),
            FaultKind::ModelRateLimit
            | FaultKind::ModelOverload
            | FaultKind::ModelHang
            | FaultKind::ModelCutShort
            | FaultKind::ModelDisconnect
            | FaultKind::ModelBadArguments => return None,
        })
    }
}
