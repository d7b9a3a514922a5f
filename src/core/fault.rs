//! The kinds of fault that a relay can inject, by the names that catalogs, records and reports use.
//!
//! What each kind does to a call is in its own file in `proxies/src/fault/kinds`.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

/// Declares [`FaultKind`], its list and its names together, so that a new kind cannot be left out of one of them.
macro_rules! fault_kinds {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// What a fault does.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        #[schemars(rename = "Inject")]
        pub enum FaultKind {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl FaultKind {
            /// Every kind, in the order in which a sweep tries them and a report lists them.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The kind's name in catalogs and records, such as `lose_reply`.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

// These comments are also the descriptions in the JSON Schemas in `config/`.
fault_kinds! {
    /// The tool reports a failure.
    ToolError = "tool_error",
    /// The request is rejected below the tool.
    ProtocolError = "protocol_error",
    /// An HTTP error.
    HttpStatus = "http_status",
    /// The call is never forwarded, and never answered.
    Timeout = "timeout",
    /// The call is carried out, and its reply withheld.
    LoseReply = "lose_reply",
    /// The call is held up.
    Delay = "delay",
    /// The connection is closed.
    Disconnect = "disconnect",
    /// The reply breaks off.
    Truncate = "truncate",
    /// The agent gets another result.
    RewriteResult = "rewrite_result",
    /// The call is acknowledged, and never forwarded.
    FakeSuccess = "fake_success",
    /// The call is forwarded twice.
    Duplicate = "duplicate",
    /// The caller is not allowed.
    Deny = "deny",
    /// The agent that was handed the work gives up.
    AgentFailure = "agent_failure",
    /// The model's API answers 429.
    ModelRateLimit = "model_rate_limit",
    /// The model's API says that it is overloaded.
    ModelOverload = "model_overload",
    /// The model's API keeps silent.
    ModelHang = "model_hang",
    /// The model's reply ends cleanly, but early.
    ModelCutShort = "model_cut_short",
    /// The connection breaks in the model's reply.
    ModelDisconnect = "model_disconnect",
    /// The model calls a tool with malformed arguments.
    ModelBadArguments = "model_bad_arguments",
}

impl FaultKind {
    /// Whether this kind can hit only a handoff to another agent, and never a tool call.
    pub fn needs_handoff(self) -> bool {
        self == Self::AgentFailure
    }

    /// Whether this kind hits a request to a model, and never a call.
    pub fn hits_model(self) -> bool {
        matches!(
            self,
            Self::ModelRateLimit
                | Self::ModelOverload
                | Self::ModelHang
                | Self::ModelCutShort
                | Self::ModelDisconnect
                | Self::ModelBadArguments
        )
    }

    /// Whether this kind can hit a function tool. A model relay cannot keep one from running, so it can only change
    /// what the model is told of the result.
    pub fn can_hit_function(self) -> bool {
        matches!(self, Self::ToolError | Self::LoseReply | Self::RewriteResult)
    }

    /// Whether this kind changes the call's real result. Such a fault needs a result to work on, and has not fired if
    /// the agent got the real one.
    pub fn rewrites_result(self) -> bool {
        self == Self::RewriteResult
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

/// The kind of fault that a stored record names. A later release may have written one that this release lacks.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub enum RecordedFaultKind {
    /// A kind that this release has.
    Known(FaultKind),
    /// Any other name. It is kept, so that reports show it as it was written.
    Unknown(String),
}

impl RecordedFaultKind {
    /// The name as the record has it.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Known(kind) => kind.as_str(),
            Self::Unknown(name) => name,
        }
    }

    /// Whether the record names `kind`.
    pub fn is(&self, kind: FaultKind) -> bool {
        *self == Self::Known(kind)
    }
}

impl From<String> for RecordedFaultKind {
    fn from(name: String) -> Self {
        match FaultKind::ALL.iter().find(|kind| kind.as_str() == name) {
            Some(&kind) => Self::Known(kind),
            None => Self::Unknown(name),
        }
    }
}

impl Serialize for RecordedFaultKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl fmt::Display for RecordedFaultKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Injected;

    #[test]
    fn a_record_names_a_kind_as_a_catalog_does() {
        for &kind in FaultKind::ALL {
            let written = serde_json::to_string(&kind).unwrap();
            assert_eq!(written, serde_json::to_string(&RecordedFaultKind::Known(kind)).unwrap());
            assert!(serde_json::from_str::<RecordedFaultKind>(&written).unwrap().is(kind));
        }
    }

    #[test]
    fn a_kind_from_a_later_release_is_read_and_shown_as_written() {
        let stored = r#"{"rule":"slow","inject":"drip_feed"}"#;
        let fault: Injected = serde_json::from_str(stored).unwrap();
        assert_eq!(fault.inject.to_string(), "drip_feed");
        assert_eq!(serde_json::to_string(&fault).unwrap(), stored);
        assert!(serde_json::from_str::<FaultKind>(r#""drip_feed""#).is_err());
    }
}
