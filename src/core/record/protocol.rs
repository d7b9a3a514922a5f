//! The words that a model relay or an import gives as the `protocol` of a call.

/// The model asked the agent to make the call.
pub const FUNCTION: &str = "function";
/// The model's provider made the call.
pub const HOSTED: &str = "hosted";
/// The call is in the history that the agent sent, and the relay never saw the model ask for it.
pub const RECOUNTED: &str = "recounted";
/// The call is from an agent's log, and only ran a script or a subagent whose own calls are recorded too.
pub const OUTER: &str = "outer";
