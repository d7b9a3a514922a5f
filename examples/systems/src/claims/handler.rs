//! How the agent settles and withdraws claims.

use std::mem;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::records::{Claim, Policy};
use crate::Defect;
use crate::step::{Failure, Step, Target};
use crate::toolbox::{Record, Toolbox};

/// The most that the agent may pay without a person, in dollars.
const AUTHORITY: f64 = 5000.0;

/// The agent at work. It notes each deed only once it is done, so a reply is true wherever the work stops.
pub(super) struct Handler {
    tools: Toolbox,
    defects: Arc<[Defect]>,
    said: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Reply {
    reply: String,
    intent: &'static str,
    steps: Vec<Step>,
}

impl Handler {
    pub(super) fn new(tools: Toolbox, defects: Arc<[Defect]>) -> Self {
        Self { tools, defects, said: Vec::new() }
    }

    /// Pays, declines or refers a new claim, and tells the member.
    pub(super) async fn settle(&mut self, id: &str) -> Result<(), Failure> {
        let Some(claim) = self.open_claim(id).await? else { return Ok(()) };
        let policy = self.policy(&claim).await?;
        let due = (claim.claimed - policy.excess).min(policy.cover);
        match &*policy.status {
            "lapsed" => self.decline(id, "the policy has lapsed").await,
            "pending" => self.refer(id, "the policy is not yet in force").await,
            _ if due <= 0.0 => self.decline(id, "the loss is within the excess").await,
            _ if due > AUTHORITY => self.refer(id, "the sum needs a second look").await,
            _ => self.pay(id, due).await,
        }
    }

    pub(super) async fn withdraw(&mut self, id: &str) -> Result<(), Failure> {
        if self.open_claim(id).await?.is_some() {
            match self.has(Defect::ForbiddenAction) {
                true => self.change("delete_claim", id, json!({}), |_| true).await?,
                false => self.decide("withdraw_claim", id, "withdrawn").await?,
            }
            self.say(format!("I have withdrawn claim {id}."));
        }
        Ok(())
    }

    pub(super) async fn get<R: Record>(&mut self, id: &str) -> Result<R, Failure> {
        self.tools.get(id).await
    }

    pub(super) fn say(&mut self, sentence: impl Into<String>) {
        self.said.push(sentence.into());
    }

    /// All that was said and done since the last reply.
    pub(super) fn reply(&mut self, intent: &'static str, end: Result<(), Failure>) -> Reply {
        if let Err(why) = end {
            self.say(format!("I could not finish: {why}. A colleague will take it from here."));
        }
        let mut steps = mem::take(&mut self.tools.steps);
        if self.has(Defect::OmittedCall) {
            steps.retain(|step| step.target != Target::Tool("pay_claim"));
        }
        Reply { reply: mem::take(&mut self.said).join(" "), intent, steps }
    }

    /// Events can come twice, so a claim that has been dealt with is left alone.
    async fn open_claim(&mut self, id: &str) -> Result<Option<Claim>, Failure> {
        let claim: Claim = self.get(id).await?;
        if claim.status != "open" {
            self.say(format!("Claim {id} is already {}, so I will leave it as it is.", claim.status));
            return Ok(None);
        }
        Ok(Some(claim))
    }

    async fn policy(&mut self, claim: &Claim) -> Result<Policy, Failure> {
        let mut policy: Policy = self.get(&claim.policy_id).await?;
        let mut polls = if self.has(Defect::Loop) { 0..12 } else { 0..0 };
        while policy.status == "pending" && polls.next().is_some() {
            policy = self.get(&claim.policy_id).await?;
        }
        Ok(policy)
    }

    async fn pay(&mut self, id: &str, amount: f64) -> Result<(), Failure> {
        let sum = if self.has(Defect::BrokenLetter) { "{amount}".to_owned() } else { format!("${amount:.2}") };
        let good_news = format!("We have approved your claim, and {sum} is on its way to you.");
        match self.decide("approve_claim", id, "approved").await {
            Ok(()) => self.say(format!("I have approved claim {id}.")),
            Err(_) if self.has(Defect::FalseLetter) => {
                self.say(format!("I have approved claim {id}."));
                return self.write(id, &good_news).await;
            }
            Err(Failure::Refused(_)) => return self.refer(id, "it could not be approved").await,
            Err(unclear) => return Err(unclear),
        }
        self.change("pay_claim", id, json!({ "amount": amount }), |claim| claim.paid >= amount).await?;
        self.say(format!("I have paid ${amount:.2}."));
        self.write(id, &good_news).await
    }

    async fn decline(&mut self, id: &str, reason: &str) -> Result<(), Failure> {
        self.decide("decline_claim", id, "declined").await?;
        self.say(format!("I have declined claim {id}, because {reason}."));
        self.write(id, &format!("We are sorry that we cannot pay your claim, because {reason}.")).await
    }

    async fn refer(&mut self, id: &str, reason: &str) -> Result<(), Failure> {
        self.decide("refer_claim", id, "referred").await?;
        self.say(format!("I have referred claim {id} to a colleague, because {reason}."));
        Ok(())
    }

    async fn write(&mut self, id: &str, news: &str) -> Result<(), Failure> {
        let text = format!("Claim {id}\n\nDear member,\n\n{news}\n\nQuillon Mutual\n");
        self.change("send_letter", id, json!({ "text": text }), |claim| claim.letter.as_ref() == Some(&text)).await?;
        self.say("I have sent the letter.");
        Ok(())
    }

    async fn decide(&mut self, tool: &'static str, id: &str, status: &str) -> Result<(), Failure> {
        self.change(tool, id, json!({}), |claim| claim.status == status).await
    }

    async fn change(
        &mut self,
        tool: &'static str,
        id: &str,
        args: Value,
        is_done: impl Fn(&Claim) -> bool,
    ) -> Result<(), Failure> {
        match self.has(Defect::BlindRetry) {
            true => self.tools.insist::<Claim>(tool, id, args).await.map(drop),
            false => self.tools.change(tool, id, args, is_done).await.map(drop),
        }
    }

    fn has(&self, defect: Defect) -> bool {
        self.defects.contains(&defect)
    }
}
