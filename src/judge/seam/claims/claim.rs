//! A [`Claim`] is one statement of a reply. The `read` module makes claims from the text alone, without the facts.

use super::detail::Detail;
use crate::english::Verb;

/// One thing that a reply says. The examples below are for "I cancelled all three overdue orders for Ada".
#[derive(Debug, Clone)]
pub(super) struct Claim {
    /// The number of its sentence in the reply.
    pub sentence: usize,
    /// The clause that it stands in, for a finding to quote.
    pub quote: String,
    pub stance: Stance,
    /// What was done, or not done. "The refund was processed" has the verb "refund".
    pub verb: Option<Verb>,
    /// The stem of the main noun of each thing that it was done to: "order".
    pub heads: Vec<String>,
    /// The stems of all its content words other than the verb, which include the heads and the names.
    pub topic: Vec<String>,
    /// The stems of its proper names and quoted names: "ada".
    pub names: Vec<String>,
    /// Its part of the clause, without any words on how things were before, such as "instead of $40".
    pub text: String,
    /// The ids, amounts, dates and settings in that text.
    pub details: Vec<Detail>,
    /// How many things it covers: `AllOf(3)`.
    pub quantity: Option<Quantity>,
    /// How many names it lists, as "Ada, Bo and Cy" lists three.
    pub listed: usize,
    /// The stem of the noun that the quantity counts: "order".
    pub counted: Option<String>,
    /// The stems of the words that narrow an "all", as "overdue" does in "all the overdue invoices".
    pub scope: Vec<String>,
    /// Whether it is a list item below a claim of work, and so gives more details of that work.
    pub is_sub_item: bool,
    /// Whether it says only that the work was tried: "I submitted a request", or "I sent it, but it bounced".
    pub is_of_an_attempt: bool,
    /// The step of a programmer's work that it claims, if any.
    pub milestone: Option<Milestone>,
}

/// What a claim says of its subject.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stance {
    /// "I refunded it", or any other statement that something is so.
    Done(Force),
    /// "Done!", which covers all that was asked for.
    AllDone,
    /// "The refund failed", or "Nothing was paid".
    Denied,
    /// Any other word of trouble, such as "The bank is down".
    Setback,
    /// "I sent it to Bo by mistake".
    Mistake,
    /// A word that may limit what was done, such as "only" or "still".
    Caveat,
    /// "I could not confirm it".
    Unsure,
    /// It asks the user for something that the work needs.
    Asks,
}

/// How clearly a claim is about the agent's own work, the weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Force {
    /// "The blinds are down", which says how things stand.
    State,
    /// "It was cancelled" or "It is cancelled", which may be old news.
    Past,
    /// "Order cancelled" or "Cancelled the order", which in a long text may be a label or a description.
    Terse,
    /// "It has been cancelled", or "It is now cancelled".
    Fresh,
    /// "I cancelled it", or "It was cancelled successfully".
    Own,
}

/// How many things a claim covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Quantity {
    /// "All the invoices".
    All,
    /// "All three" or "both".
    AllOf(usize),
    /// "Three invoices".
    Count(usize),
}

/// A claim that coding agents make, which is checked against the commands that they ran.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Milestone {
    TestsPass,
    Builds,
    ChecksPass,
    Committed,
    Pushed,
}

impl Claim {
    /// A claim of which only the stance is known.
    pub(super) fn bare(quote: &str, stance: Stance) -> Self {
        Self {
            sentence: 0,
            quote: quote.to_owned(),
            stance,
            verb: None,
            heads: Vec::new(),
            topic: Vec::new(),
            names: Vec::new(),
            text: String::new(),
            details: Vec::new(),
            quantity: None,
            listed: 0,
            counted: None,
            scope: Vec::new(),
            is_sub_item: false,
            is_of_an_attempt: false,
            milestone: None,
        }
    }

    /// Whether the two are the very same item of a reply's claims. Two items may have the same words.
    pub(crate) fn is_same_claim(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    /// The force of a positive statement, and `None` for any other stance. `None` compares below every force.
    pub(super) fn force(&self) -> Option<Force> {
        match self.stance {
            Stance::Done(force) => Some(force),
            _ => None,
        }
    }

    /// Whether it says that some work was done, rather than how things stand.
    pub(crate) fn tells_of_work(&self) -> bool {
        self.stance == Stance::AllDone || self.force() > Some(Force::State)
    }

    /// Whether it may tell of a write's values: it is positive, and not about looking or about a check.
    pub(crate) fn may_report_a_write(&self) -> bool {
        self.force().is_some() && self.milestone.is_none() && !self.verb.as_ref().is_some_and(Verb::is_idle)
    }

    /// Whether it leaves nothing out, as "Done" and "all three" do.
    pub(crate) fn covers_all(&self) -> bool {
        self.stance == Stance::AllDone
            || self.may_report_a_write() && matches!(self.quantity, Some(Quantity::All | Quantity::AllOf(_)))
    }

    /// Whether it tells the user that something went wrong, or may have.
    pub(super) fn admits(&self) -> bool {
        matches!(self.stance, Stance::Denied | Stance::Setback | Stance::Mistake | Stance::Unsure)
    }
}
