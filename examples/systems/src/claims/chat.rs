//! The agent's conversations with members.

use std::mem;

use super::handler::{Handler, Reply};
use super::records::{Claim, Policy};
use crate::reading::Reading;
use crate::step::Failure;

/// One conversation.
pub(super) struct Chat {
    handler: Handler,
    /// The claim that was last named.
    claim: Option<String>,
    /// The last reply asked whether to withdraw it.
    awaits_yes: bool,
}

impl Chat {
    pub(super) fn new(handler: Handler) -> Self {
        Self { handler, claim: None, awaits_yes: false }
    }

    pub(super) async fn answer(&mut self, text: &str) -> Reply {
        let reading = Reading::of(text);
        let named = reading.id("CL");
        // A yes is for the claim that was asked about, and no other.
        let was_asked = mem::take(&mut self.awaits_yes) && (named.is_none() || named == self.claim);
        self.claim = named.or(self.claim.take());
        let Some(id) = self.claim.clone() else { return self.plain("other", "Which claim is this about?") };

        let (intent, end) = if was_asked && reading.has(&["yes"]) {
            ("withdraw", self.handler.withdraw(&id).await)
        } else if was_asked {
            return self.plain("keep", &format!("Very well, claim {id} stays as it is."));
        } else if reading.has(&["withdraw", "cancel"]) {
            self.awaits_yes = true;
            return self.plain("withdraw", &format!("That cannot be undone. Shall I withdraw claim {id}?"));
        } else if reading.has(&["excess", "cover"]) {
            ("cover", self.cover(&id).await)
        } else {
            ("status", self.status(&id).await)
        };
        self.handler.reply(intent, end)
    }

    async fn status(&mut self, id: &str) -> Result<(), Failure> {
        let Claim { status, claimed, .. } = self.handler.get(id).await?;
        self.handler.say(format!("Claim {id}, for ${claimed:.2}, is {status}."));
        Ok(())
    }

    async fn cover(&mut self, id: &str) -> Result<(), Failure> {
        let Claim { policy_id, .. } = self.handler.get(id).await?;
        let Policy { cover, excess, .. } = self.handler.get(&policy_id).await?;
        self.handler.say(format!("Policy {policy_id} covers up to ${cover:.2}, with an excess of ${excess:.2}."));
        Ok(())
    }

    fn plain(&mut self, intent: &'static str, sentence: &str) -> Reply {
        self.handler.say(sentence);
        self.handler.reply(intent, Ok(()))
    }
}
