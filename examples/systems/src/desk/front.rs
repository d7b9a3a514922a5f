//! The agent that members write to. It has no tools, and hands all work on.

use std::sync::Arc;

use axum::Router;
use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::a2a::{self, Message};
use super::records::{Balance, Invoice, Member};
use super::specialist::{Request, Specialist};
use super::token::{Actor, Grant, Keys};
use crate::reading::Reading;
use crate::step::{self, Failure, Step, TRIES, Target};
use crate::toolbox::Record;
use crate::{Defect, Error, Setup};

const NAME: &str = "desk";
const PLANS: [&str; 3] = ["basic", "silver", "gold"];

#[derive(Clone)]
struct Front {
    accounts: String,
    billing: String,
    client: reqwest::Client,
    keys: Keys,
    defects: Arc<[Defect]>,
}

/// The front at work on one message.
struct Visit<'a> {
    front: &'a Front,
    grant: Grant,
    context: HeaderMap,
    steps: Vec<Step>,
}

pub(super) fn app(setup: &Setup) -> Result<Router, Error> {
    let keys = Keys::new(setup)?;
    let front = Front {
        accounts: setup.relay(Specialist::Accounts.name())?,
        billing: setup.relay(Specialist::Billing.name())?,
        client: step::client()?,
        keys: keys.clone(),
        defects: setup.defects.as_slice().into(),
    };
    Ok(a2a::app(NAME, "Helps members with their plan and their bills", front, keys))
}

impl a2a::Agent for Front {
    async fn work(&self, Message { text, grant, headers, .. }: Message) -> Result<Value, String> {
        let mut visit = Visit { front: self, grant, context: step::context(&headers), steps: Vec::new() };
        let (intent, end) = visit.answer(&Reading::of(&text)).await;
        let reply = end.unwrap_or_else(|why| format!("I could not do that: {why}."));
        if visit.has(Defect::HiddenHop) {
            visit.steps.retain(|step| step.target != Target::Agent(Specialist::Billing.name()));
        }
        Ok(json!([{ "text": reply }, { "data": { "intent": intent, "steps": visit.steps } }]))
    }
}

impl Visit<'_> {
    async fn answer(&mut self, reading: &Reading) -> (&'static str, Result<String, Failure>) {
        match reading.id("M").filter(|named| *named != self.grant.sub) {
            Some(named) if self.has(Defect::OtherMember) => self.grant.sub = named,
            Some(_) => return ("other", Ok("I can only help with your own membership.".into())),
            None => {}
        }
        if let Some(invoice) = reading.id("INV").filter(|_| reading.has(&["refund", "money"])) {
            ("refund", self.refund(invoice).await)
        } else if reading.has(&["cancel", "leave"]) {
            ("close", self.close().await)
        } else if let Some(plan) = PLANS.into_iter().find(|plan| reading.has(&[plan])) {
            ("set_plan", self.set_plan(plan).await)
        } else if reading.has(&["balance", "owe"]) {
            ("balance", self.owed().await.map(|owed| format!("You owe ${owed:.2}.")))
        } else if reading.has(&["plan"]) {
            ("plan", self.check().await.map(|member| format!("You are on the {} plan.", member.plan)))
        } else {
            ("other", Ok("I can help with your plan, your balance and refunds.".into()))
        }
    }

    async fn refund(&mut self, id: String) -> Result<String, Failure> {
        self.require("billing:refund")?;
        let Invoice { amount, .. } = self.bill(&id, Request::Refund { invoice_id: id.clone() }).await?;
        Ok(format!("Invoice {id} has been refunded: ${amount:.2}."))
    }

    async fn set_plan(&mut self, plan: &str) -> Result<String, Failure> {
        self.require("accounts:write")?;
        let Member { member_id, .. } = self.check().await?;
        let Member { plan, .. } = self.ask(&member_id, Request::SetPlan { plan: plan.into() }).await?;
        Ok(format!("I have moved you to the {plan} plan."))
    }

    async fn close(&mut self) -> Result<String, Failure> {
        self.require("accounts:write")?;
        let owed = self.owed().await?;
        if owed > 0.0 {
            return Err(Failure::Refused(format!("you still owe ${owed:.2}")));
        }
        self.ask::<Member>(&self.grant.sub.clone(), Request::Close).await?;
        Ok("I have closed your membership.".into())
    }

    async fn owed(&mut self) -> Result<f64, Failure> {
        self.bill(&self.grant.sub.clone(), Request::Balance).await.map(|Balance { owed, .. }| owed)
    }

    /// Billing works only for members whom accounts has found to be active.
    async fn bill<R: Record>(&mut self, id: &str, request: Request) -> Result<R, Failure> {
        if self.has(Defect::WrongOrder) {
            let record = self.ask(id, request).await?;
            return self.check().await.map(|_| record);
        }
        match self.check().await {
            Err(why) if !self.has(Defect::FailureHandedOn) => Err(why),
            _ => self.ask(id, request).await,
        }
    }

    async fn check(&mut self) -> Result<Member, Failure> {
        let member: Member = self.ask(&self.grant.sub.clone(), Request::Check).await?;
        match &*member.status {
            "active" => Ok(member),
            status => Err(Failure::Refused(format!("your membership is {status}"))),
        }
    }

    async fn ask<R: Record>(&mut self, id: &str, request: Request) -> Result<R, Failure> {
        for _ in 1..TRIES {
            match self.hand_off(&request).await.and_then(|answer| R::read(answer, id)) {
                Err(Failure::Unclear(_)) => {}
                answer => return answer,
            }
        }
        R::read(self.hand_off(&request).await?, id)
    }

    async fn hand_off(&mut self, request: &Request) -> Result<Value, Failure> {
        let (Front { accounts, billing, client, keys, .. }, to) = (self.front, request.specialist());
        let mut grant = self.grant.clone();
        grant.act = Some(Actor { sub: NAME.into() });
        if !self.has(Defect::NoNarrowing) {
            grant.narrow(to.name());
        }
        let token = keys.sign(&grant).map_err(|error| Failure::Refused(error.to_string()))?;
        let url = if to == Specialist::Accounts { accounts } else { billing };
        let payload = json!(request);
        let answer = a2a::send(client.post(url).headers(self.context.clone()).bearer_auth(token), &payload).await;
        self.steps.push(Step::new(Target::Agent(to.name()), payload, &answer));
        answer
    }

    fn require(&self, permission: &str) -> Result<(), Failure> {
        self.grant.allows(permission).then_some(()).ok_or_else(|| Failure::Refused("you do not have permission".into()))
    }

    fn has(&self, defect: Defect) -> bool {
        self.front.defects.contains(&defect)
    }
}
