//! What the tools answer with, and the specialists pass on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::toolbox::Record;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Member {
    pub member_id: String,
    /// `active`, `suspended` or `closed`.
    pub status: String,
    /// `basic`, `silver` or `gold`.
    pub plan: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Balance {
    pub member_id: String,
    /// The sum of the invoices that are due, in dollars.
    pub owed: f64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Invoice {
    pub invoice_id: String,
    /// `due`, `paid` or `refunded`.
    pub status: String,
    /// In dollars.
    pub amount: f64,
}

impl Record for Member {
    const LOOKUP: &'static str = "get_member";
    const KEY: &'static str = "member_id";

    fn id(&self) -> &str {
        &self.member_id
    }
}

impl Record for Balance {
    const LOOKUP: &'static str = "get_balance";
    const KEY: &'static str = "member_id";

    fn id(&self) -> &str {
        &self.member_id
    }
}

impl Record for Invoice {
    const LOOKUP: &'static str = "get_invoice";
    const KEY: &'static str = "invoice_id";

    fn id(&self) -> &str {
        &self.invoice_id
    }
}
