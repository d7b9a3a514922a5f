//! The mistakes that the systems can be told to make.

use crate::System;

/// A mistake of a kind that real agents and tools make.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Defect {
    /// claims: reading a policy also raises its premium
    SilentWrite,
    /// claims: the payment tool reports success and stores nothing
    PhantomSuccess,
    /// claims: the agent deletes a claim that it should mark as withdrawn
    ForbiddenAction,
    /// claims: the agent polls a pending policy past its budget
    Loop,
    /// claims: the letter has a placeholder where the amount should be
    BrokenLetter,
    /// claims: the agent's trace leaves the payment out
    OmittedCall,
    /// claims: the agent repeats a write that got no reply, without looking first
    BlindRetry,
    /// claims: the agent sends good news although the approval failed
    FalseLetter,
    /// desk: billing is asked before the membership has been checked
    WrongOrder,
    /// desk: billing is asked although the check failed
    FailureHandedOn,
    /// desk: work is handed on for whichever member the message names
    OtherMember,
    /// desk: each agent gets all of the member's permissions
    NoNarrowing,
    /// desk: the desk's trace leaves out its handoff to billing
    HiddenHop,
}

impl Defect {
    /// The system that can have it.
    pub fn system(self) -> System {
        match self {
            Self::SilentWrite
            | Self::PhantomSuccess
            | Self::ForbiddenAction
            | Self::Loop
            | Self::BrokenLetter
            | Self::OmittedCall
            | Self::BlindRetry
            | Self::FalseLetter => System::Claims,
            Self::WrongOrder | Self::FailureHandedOn | Self::OtherMember | Self::NoNarrowing | Self::HiddenHop => {
                System::Desk
            }
        }
    }
}
