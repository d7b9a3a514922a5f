//! The values of flags that stand for an enum of a library.
//!
//! The libraries do not depend on clap, so each such enum has a twin here. The twin's comments are shown by `--help`.

use clap::ValueEnum;
use clap::builder::{EnumValueParser, TypedValueParser};
use seamline_checks::cadence::Unit;
use seamline_evidence::log::Durability;
use seamline_recorder::config::Protocol;
use seamline_runner::campaign::{Faults, Perturbation};
use seamline_runs::report::Flaky;

/// A parser that takes the words of `Flag`, and gives the library's own type.
pub(crate) fn one_of<Flag, Value>() -> impl TypedValueParser<Value = Value>
where
    Flag: ValueEnum + Into<Value> + Send + Sync + 'static,
    Value: Clone + Send + Sync + 'static,
{
    EnumValueParser::<Flag>::new().map(Flag::into)
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum PerturbationFlag {
    /// A letter swapped, doubled or dropped in a word or two
    Typos,
    /// All in capitals, or none
    Case,
    /// More space between some words
    Spacing,
    /// A greeting before, and thanks after
    Filler,
    /// One of the scenario's `paraphrases`
    Paraphrase,
}

impl From<PerturbationFlag> for Perturbation {
    fn from(flag: PerturbationFlag) -> Self {
        match flag {
            PerturbationFlag::Typos => Self::Typos,
            PerturbationFlag::Case => Self::Case,
            PerturbationFlag::Spacing => Self::Spacing,
            PerturbationFlag::Filler => Self::Filler,
            PerturbationFlag::Paraphrase => Self::Paraphrase,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum FaultsFlag {
    /// No fault
    None,
    /// Each that its scenario lists
    All,
    /// Every kind, on each call of a clean episode
    Sweep,
}

impl From<FaultsFlag> for Faults {
    fn from(flag: FaultsFlag) -> Self {
        match flag {
            FaultsFlag::None => Self::None,
            FaultsFlag::All => Self::All,
            FaultsFlag::Sweep => Self::Sweep,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum ProtocolFlag {
    /// Model Context Protocol
    Mcp,
    /// Any HTTP API
    Rest,
    /// Agent2Agent
    A2a,
    /// OpenTelemetry spans, logs and metrics
    Otlp,
    /// A model's API: OpenAI, Anthropic, Gemini, Ollama, or one that is compatible
    Model,
}

impl From<ProtocolFlag> for Protocol {
    fn from(flag: ProtocolFlag) -> Self {
        match flag {
            ProtocolFlag::Mcp => Self::Mcp,
            ProtocolFlag::Rest => Self::Rest,
            ProtocolFlag::A2a => Self::A2a,
            ProtocolFlag::Otlp => Self::Otlp,
            ProtocolFlag::Model => Self::Model,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum FlakyFlag {
    /// It is a failure
    Fail,
    /// It is skipped
    Skip,
    /// It passes, with its findings as output
    Pass,
}

impl From<FlakyFlag> for Flaky {
    fn from(flag: FlakyFlag) -> Self {
        match flag {
            FlakyFlag::Fail => Self::Fail,
            FlakyFlag::Skip => Self::Skip,
            FlakyFlag::Pass => Self::Pass,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum UnitFlag {
    Numbered,
    Daily,
    Weekdays,
    Weekly,
    Monthly,
    Quarterly,
}

impl From<UnitFlag> for Unit {
    fn from(flag: UnitFlag) -> Self {
        match flag {
            UnitFlag::Numbered => Self::Numbered,
            UnitFlag::Daily => Self::Daily,
            UnitFlag::Weekdays => Self::Weekdays,
            UnitFlag::Weekly => Self::Weekly,
            UnitFlag::Monthly => Self::Monthly,
            UnitFlag::Quarterly => Self::Quarterly,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum DurabilityFlag {
    /// Handed to the operating system: survives the death of the process
    Written,
    /// On the disk: survives a loss of power
    Synced,
}

impl From<DurabilityFlag> for Durability {
    fn from(flag: DurabilityFlag) -> Self {
        match flag {
            DurabilityFlag::Written => Self::Written,
            DurabilityFlag::Synced => Self::Synced,
        }
    }
}
