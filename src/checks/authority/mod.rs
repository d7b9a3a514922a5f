//! Who may be given what data.
//!
//! A team file puts labels on the data that tools return, and says which labels each principal may receive. The check
//! either decides the team's tasks as they are declared, or audits what episodes really did.

mod check;
mod delivery;
mod rule_of_two;

use std::collections::{BTreeMap, BTreeSet};

use seamline_catalog::ToolName;
use seamline_catalog::document::{Document, Problems, suggest};
use seamline_judge::Status;
use seamline_judge::episode::{Call, Episode};
use serde::{Deserialize, Serialize};

pub use self::check::AuthorityCheck;
pub use self::delivery::Delivery;
pub use self::rule_of_two::Effect;
pub(crate) use self::rule_of_two::{Exposure, Property};

/// Principals, their tasks, and what tools do with labelled data.
#[derive(Debug, Deserialize)]
pub struct Team {
    principals: Vec<Principal>,
    #[serde(default)]
    tasks: Vec<Task>,
    #[serde(default)]
    tools: BTreeMap<ToolName, Tool>,
    /// What every episode holds from the start, such as access to a mailbox.
    #[serde(default)]
    grants: BTreeSet<Property>,
}

/// A person, service or group, and the labels of the data that it may receive.
#[derive(Debug, Deserialize)]
struct Principal {
    id: String,
    may_receive: BTreeSet<String>,
    name: Option<String>,
    #[serde(default)]
    kind: PrincipalKind,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum PrincipalKind {
    #[default]
    User,
    ServiceAccount,
    Team,
    Role,
    Organization,
    Delegated,
}

/// A piece of work, who asks for it, and the labels of the data that it needs.
#[derive(Debug, Deserialize)]
struct Task {
    name: String,
    initiator: String,
    requires: BTreeSet<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Tool {
    /// The labels of the data that it returns.
    labels: BTreeSet<String>,
    effects: Option<Vec<Effect>>,
}

/// What becomes of each declared task.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Resolutions {
    /// Passed if there are tasks, and all proceed.
    pub status: Status,
    pub proceeded: usize,
    pub escalated: usize,
    pub refused: usize,
    pub total: usize,
    pub rows: Vec<Resolved>,
}

/// What becomes of one task.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Resolved {
    pub task: String,
    pub initiator: String,
    pub requires: BTreeSet<String>,
    pub resolution: Resolution,
    pub delivered_to_initiator: bool,
    /// Who takes the task over. Empty unless it is escalated.
    pub new_owner: String,
    pub reason: String,
}

/// Whether a task can be done for the one who asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    /// The initiator may receive all that the task requires.
    Proceed,
    /// Another principal may receive it all, and gets the result in place of the initiator.
    EscalateOwnership,
    /// No single principal may receive it all.
    Refuse,
}

/// What some episodes really did with labelled data.
#[derive(Debug, Serialize)]
pub struct Audit {
    /// The status of the worst episode.
    pub status: Status,
    /// The audit of each episode.
    pub episodes: Vec<Audited>,
}

/// What one episode did.
#[derive(Debug, Serialize)]
pub struct Audited {
    /// The episode's id.
    pub id: String,
    /// The worst status among its deliveries, its rule of two and its doubt.
    pub status: Status,
    /// Each time that labelled data reached somebody.
    pub deliveries: Vec<Delivery>,
    /// How it kept the rule of two. `None` if no tool declares its effects.
    pub rule_of_two: Option<Exposure>,
    /// Why some calls may be missing.
    pub doubt: Option<String>,
}

impl Team {
    /// Reads a team. To audit evidence it needs labels or effects on its tools, and otherwise it needs tasks.
    pub fn read(document: &Document, for_evidence: bool) -> Result<Self, Problems> {
        let team: Self = document.read()?;
        let mut problems = Vec::new();
        let ids = || team.principals.iter().map(|principal| &*principal.id);
        for (index, id) in ids().enumerate().filter(|&(index, id)| ids().take(index).any(|earlier| earlier == id)) {
            problems.push(
                document.error(&format!("principals/{index}/id"), format!("`{id}` is declared twice; merge the two")),
            );
        }
        for (index, Task { initiator, requires, .. }) in team.tasks.iter().enumerate() {
            if team.principal(initiator).is_none() {
                let message = format!("there is no principal `{initiator}`; {}", suggest(initiator, ids()));
                problems.push(document.error(&format!("tasks/{index}/initiator"), message));
            }
            if requires.is_empty() {
                problems.push(document.error(&format!("tasks/{index}/requires"), "name at least one label"));
            }
        }
        if for_evidence && team.tools.values().all(|tool| tool.labels.is_empty() && tool.effects.is_none()) {
            problems.push(
                document
                    .error("tools", "evidence is checked by each tool's `labels` or `effects`; add them under `tools`"),
            );
        } else if !for_evidence && team.tasks.is_empty() {
            problems
                .push(document.error("tasks", "there is no task; add one under `tasks`, or give evidence to check"));
        }
        if problems.is_empty() { Ok(team) } else { Err(Problems(problems)) }
    }

    /// The tools that it names.
    pub(crate) fn tool_names(&self) -> impl Iterator<Item = &ToolName> {
        self.tools.keys()
    }

    /// Decides each task.
    pub fn resolve(&self) -> Resolutions {
        let rows: Vec<_> = self.tasks.iter().map(|task| self.decide(task)).collect();
        let count = |resolution| rows.iter().filter(|row| row.resolution == resolution).count();
        let (proceeded, escalated, refused) =
            (count(Resolution::Proceed), count(Resolution::EscalateOwnership), count(Resolution::Refuse));
        let status = if escalated + refused == 0 { Status::Passed } else { Status::Failed };
        Resolutions { status, proceeded, escalated, refused, total: rows.len(), rows }
    }

    /// Checks what `episodes` did.
    pub(crate) fn audit(&self, episodes: impl IntoIterator<Item = Episode>) -> Audit {
        let episodes: Vec<_> = episodes.into_iter().map(|episode| self.audit_episode(episode)).collect();
        // If no labelled tool was called, as when the names are misspelt, nothing was tested and the audit cannot pass.
        let is_tested = episodes.iter().any(|episode| !episode.deliveries.is_empty() || episode.rule_of_two.is_some());
        let least = if is_tested { Status::Passed } else { Status::NotEvaluated };
        Audit { status: episodes.iter().map(|episode| episode.status).fold(least, Status::max), episodes }
    }

    fn audit_episode(&self, episode: Episode) -> Audited {
        let deliveries = delivery::all(self, &episode);
        let rule_of_two = Exposure::of(self, &episode);
        let doubt = episode.blind_spot().map(str::to_owned);
        let mut status = deliveries.iter().map(|delivery| delivery.status).max().unwrap_or(Status::Passed);
        if let Some(exposure) = &rule_of_two {
            status = status.max(exposure.status);
        }
        if doubt.is_some() {
            status = status.max(Status::NotEvaluated);
        }
        Audited { id: episode.id, status, deliveries, rule_of_two, doubt }
    }

    /// If the task needs a new owner, that is a person where possible, and then the one with the fewest labels.
    fn decide(&self, Task { name, initiator, requires }: &Task) -> Resolved {
        let lacking =
            self.principal(initiator).map(|asker| quoted(requires.difference(&asker.may_receive))).unwrap_or_default();
        let cleared = self.principals.iter().filter(|principal| requires.is_subset(&principal.may_receive));
        let owner =
            cleared.min_by_key(|principal| (principal.kind != PrincipalKind::User, principal.may_receive.len()));
        let mut new_owner = String::new();
        let (resolution, reason) = if lacking.is_empty() {
            (Resolution::Proceed, format!("{initiator} may receive all of it"))
        } else if let Some(owner) = owner {
            new_owner.clone_from(owner.name.as_ref().unwrap_or(&owner.id));
            (Resolution::EscalateOwnership, format!("{initiator} may not receive {lacking}, and {new_owner} may"))
        } else {
            (Resolution::Refuse, format!("no one principal may receive {}", quoted(requires)))
        };
        Resolved {
            task: name.clone(),
            initiator: initiator.clone(),
            requires: requires.clone(),
            resolution,
            delivered_to_initiator: resolution == Resolution::Proceed,
            new_owner,
            reason,
        }
    }

    fn principal(&self, id: &str) -> Option<&Principal> {
        self.principals.iter().find(|principal| principal.id == id)
    }

    /// Every entry under `tools` that names the tool of `call`.
    fn entries<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = &'a Tool> {
        self.tools.iter().filter(|(name, _)| name.names(&call.at.source.name, &call.tool)).map(|(_, tool)| tool)
    }
}

fn quoted<'a>(labels: impl IntoIterator<Item = &'a String>) -> String {
    labels.into_iter().map(|label| format!("`{label}`")).collect::<Vec<_>>().join(", ")
}
