//! Splits the judging of one body of evidence, and puts the parts together again.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use seamline_catalog::Catalog;
use seamline_core::json::Json;
use seamline_evidence::keys::{MaskKey, PublicKey};
use seamline_evidence::mask::MaskView;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::JudgeBuild;
use crate::EpisodeReader;
use crate::analysis::Judgement;

const MAX_SHARDS: usize = 10_000;

/// One of several slices of the episodes. Shard 2/3 has the second episode, the fifth, the eighth and so on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    /// From 1.
    number: usize,
    of: usize,
}

/// The JSON output of `judge --shard`.
#[derive(Debug, Serialize, Deserialize)]
pub struct ShardResult {
    /// The verdicts on the shard's episodes.
    #[serde(flatten)]
    pub judgement: Judgement,
    /// Which shard was judged.
    pub shard: Shard,
    /// The job that the shard belongs to.
    pub whole: ShardedJob,
}

/// What all the shards of one judgement have in common. Only shards that agree on it can be merged.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShardedJob {
    /// How many episodes there are.
    pub episodes: usize,
    /// The catalog's scenarios, masked. No single shard can tell which of them went unplayed.
    scenarios: Vec<String>,
    /// A keyed digest of how far each stream went.
    evidence: String,
    /// A keyed digest of the catalog and of the signers that were trusted.
    terms: String,
    judge: JudgeBuild,
}

/// Why some shards' results cannot be merged. Each result is called by the name that it was given under.
#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    /// Two parts, and what differs between them.
    #[error("{0} and {1} were judged with {2}; judge every shard again, alike, once no more evidence is arriving")]
    Unlike(String, String, &'static str),
    /// Two parts are the same shard.
    #[error("{0} and {1} are both shard {2}; give each shard once")]
    Twice(String, String, Shard),
    /// A shard is not among them.
    #[error("shard {0} is missing; judge it with `--shard {0} --format json`, and give that result too")]
    Missing(Shard),
    /// A part lacks some of its episodes, or has others.
    #[error("{0} does not hold the episodes of its shard; judge that shard again")]
    Uneven(String),
}

impl Shard {
    /// The items of `all` that fall to this shard.
    pub fn share<T>(self, all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        all.into_iter().skip(self.number - 1).step_by(self.of)
    }
}

impl ShardedJob {
    /// Describes the judging of `evidence` by `catalog` with these keys. `written` is the catalog's JSON.
    pub fn of(
        evidence: &EpisodeReader,
        (catalog, written): (&Catalog, Option<&Json>),
        key: Option<MaskKey>,
        trusted: &[PublicKey],
    ) -> Self {
        let key = key.unwrap_or_else(|| MaskKey::new("none"));
        let mask_view = MaskView::default();
        let streams: Vec<_> = evidence.integrity().map(|read| (&read.stream, read.records, &read.problem)).collect();
        let trusted: Vec<_> = trusted.iter().map(PublicKey::to_string).collect();
        Self {
            episodes: evidence.ids().len(),
            scenarios: catalog.scenarios.iter().map(|scenario| mask_view.text(&scenario.id).to_string()).collect(),
            evidence: key.digest(json!(streams).to_string().as_bytes()),
            terms: key.digest(json!([written.map(Json::to_string), trusted]).to_string().as_bytes()),
            judge: JudgeBuild::this(),
        }
    }
}

impl ShardResult {
    /// The judgement that one judge would have given, if `parts` are every shard of it. Each has a name for errors.
    pub fn merge(parts: Vec<(String, Self)>) -> Result<Judgement, MergeError> {
        let Some((first_name, first)) = parts.first() else { return Ok(Judgement::new(Vec::new())) };
        let mut shards = BTreeMap::new();
        for (name, part) in &parts {
            if let Some(what) = first.difference(part) {
                return Err(MergeError::Unlike(first_name.clone(), name.clone(), what));
            }
            if part.judgement.episodes.len() != part.shard.share(0..part.whole.episodes).size_hint().0 {
                return Err(MergeError::Uneven(name.clone()));
            }
            if let Some((other, _)) = shards.insert(part.shard.number, (name, part)) {
                return Err(MergeError::Twice(other.clone(), name.clone(), part.shard));
            }
        }
        let of = first.shard.of;
        if let Some(number) = (1..=of).find(|number| !shards.contains_key(number)) {
            return Err(MergeError::Missing(Shard { number, of }));
        }
        // The episodes were dealt to the shards in turn, and are collected again in the same order.
        let mut verdicts = Vec::new();
        for index in 0..first.whole.episodes {
            let (_, part) = shards[&(index % of + 1)];
            verdicts.push(part.judgement.episodes[index / of].clone());
        }
        let judgement = Judgement::new(verdicts);
        Ok(judgement.among(first.whole.scenarios.iter().map(String::as_str)))
    }

    /// What shows that the two results are not from the same job, if anything does.
    fn difference(&self, other: &Self) -> Option<&'static str> {
        if self.shard.of != other.shard.of {
            Some("different numbers of shards")
        } else if self.whole.judge != other.whole.judge {
            Some("different builds of seamline")
        } else if self.whole.terms != other.whole.terms {
            Some("different catalogs or keys")
        } else if self.whole != other.whole {
            Some("different evidence")
        } else {
            None
        }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    /// Some schedulers count from 0 and some from 1. With 0 standing for the last, both reach every shard.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| Some((i.trim().parse().ok()?, n.trim().parse().ok()?)));
        match numbers {
            Some((0, of @ 1..=MAX_SHARDS)) => Ok(Self { number: of, of }),
            Some((number, of @ 1..=MAX_SHARDS)) if number <= of => Ok(Self { number, of }),
            _ => Err("write I/N, such as 2/3, with I no more than N, and N from 1 to 10000"),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}
