//! The agents that the front hands work to. Each looks before it writes, so it is safe to ask twice.

use axum::Router;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::a2a::{self, Message};
use super::records::{Balance, Invoice, Member};
use super::token::{Keys, bearer};
use crate::step::Failure;
use crate::toolbox::{Toolbox, Tools};
use crate::{Error, Setup};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Specialist {
    Accounts,
    Billing,
}

/// Work for the member whom the token names.
#[derive(Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub(super) enum Request {
    Check,
    SetPlan { plan: String },
    Close,
    Balance,
    Refund { invoice_id: String },
}

#[derive(Clone)]
struct Agent {
    role: Specialist,
    tools: Tools,
}

pub(super) fn app(role: Specialist, setup: &Setup) -> Result<Router, Error> {
    let description = match role {
        Specialist::Accounts => "Checks, changes and closes memberships",
        Specialist::Billing => "Gives balances and refunds invoices",
    };
    Ok(a2a::app(role.name(), description, Agent { role, tools: Tools::new(setup)? }, Keys::new(setup)?))
}

impl Specialist {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Accounts => "accounts",
            Self::Billing => "billing",
        }
    }
}

impl a2a::Agent for Agent {
    async fn work(&self, message: Message) -> Result<Value, String> {
        let request = Request::deserialize(&message.data).ok().filter(|request| request.specialist() == self.role);
        let request = request.ok_or_else(|| format!("that is no work for {}", self.role.name()))?;
        let mut tools = self.tools.open(&message.headers, bearer(&message.headers));
        let record = request.carry_out(&mut tools, &message.grant.sub).await.map_err(|why| why.to_string())?;
        Ok(json!([{ "data": record }]))
    }
}

impl Request {
    pub(super) fn specialist(&self) -> Specialist {
        match self {
            Self::Check | Self::SetPlan { .. } | Self::Close => Specialist::Accounts,
            Self::Balance | Self::Refund { .. } => Specialist::Billing,
        }
    }

    async fn carry_out(self, tools: &mut Toolbox, member: &str) -> Result<Value, Failure> {
        Ok(match self {
            Self::Check => json!(tools.get::<Member>(member).await?),
            Self::SetPlan { plan } => {
                json!(tools.ensure("set_plan", member, json!({ "plan": plan }), |m: &Member| m.plan == plan).await?)
            }
            Self::Close => {
                json!(tools.ensure("close_membership", member, json!({}), |m: &Member| m.status == "closed").await?)
            }
            Self::Balance => json!(tools.get::<Balance>(member).await?),
            Self::Refund { invoice_id } => {
                let is_refunded = |invoice: &Invoice| invoice.status == "refunded";
                json!(tools.ensure("refund_invoice", &invoice_id, json!({}), is_refunded).await?)
            }
        })
    }
}
