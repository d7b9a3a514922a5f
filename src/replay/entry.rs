//! A recorded request with its reply, and the names of the tracks that hold them.

use std::sync::Arc;

use jiff::ZonedDateTime;
use rustc_hash::FxHashSet;
use seamline_proxies::replay::{Kind, Reply, Shape};
use serde::{Deserialize, Serialize};

/// The entries of one episode, in the order in which their requests came.
pub(crate) type Track = Vec<Arc<Entry>>;

/// A request and its reply.
pub(crate) struct Entry {
    pub asked: Asked,
    pub reply: Reply,
    /// The reply is from an earlier run.
    pub is_from_cassette: bool,
}

/// A request with its credentials taken out. Equal texts in any two are one allocation, and so compare at once.
#[derive(Clone)]
pub(crate) struct Asked {
    pub heading: Heading,
    pub parts: Vec<Part>,
}

/// All that is known of a request besides its parts.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Heading {
    pub relay: String,
    /// The relay stands in front of a tool or an agent, and not of a model.
    pub is_for_tool: bool,
    pub kind: Kind,
    pub title: String,
    /// For a tool, a keyed digest of the request's credentials.
    pub holder: Option<String>,
    pub circumstances: Circumstances,
}

#[derive(Clone)]
pub(crate) struct Part {
    pub name: String,
    pub shape: Shape,
    pub values: Vec<Arc<str>>,
}

/// When and where a request was made. Its text may show these, and they change from run to run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Circumstances {
    /// Seconds since 1970.
    pub time: i64,
    /// How many seconds the local time is ahead of UTC.
    pub utc_offset: i32,
    /// The working folder.
    pub folder: String,
    /// The user's home folder.
    pub home: String,
}

/// Which episode a track is of.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TrackName {
    /// One that a campaign began.
    Trial(Trial),
    /// One that its traffic named, and nobody began. The name is empty for traffic that named none.
    Label(String),
}

/// What tells an episode from the others of its campaign, and is the same in the next run.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Trial {
    /// The scenario.
    pub scenario: Option<String>,
    /// How its input is perturbed.
    pub variant: Option<String>,
    /// The ids of its faults.
    pub faults: Vec<String>,
    /// Each repeat has a seed of its own.
    pub seed: u64,
}

/// The texts of all parts. Each request to a model repeats those of the one before.
#[derive(Default)]
pub(crate) struct Texts(FxHashSet<Arc<str>>);

impl Asked {
    /// Whether the two have the very same parts.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let is_same = |(own, other): (&Part, &Part)| {
            own.name == other.name
                && own.values.len() == other.values.len()
                && own.values.iter().zip(&other.values).rev().all(|(own, other)| Arc::ptr_eq(own, other))
        };
        self.parts.len() == other.parts.len() && self.parts.iter().zip(&other.parts).all(is_same)
    }

    /// How many values the two have in the same place.
    pub(crate) fn shared_with(&self, other: &Self) -> usize {
        let pairs = self.parts.iter().filter_map(|own| Some(own.values.iter().zip(&other.part(&own.name)?.values)));
        pairs.flatten().filter(|(own, other)| Arc::ptr_eq(own, other)).count()
    }

    pub(crate) fn part(&self, name: &str) -> Option<&Part> {
        self.parts.iter().find(|part| part.name == name)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Arc<str>> {
        self.parts.iter().flat_map(|part| &part.values)
    }

    pub(crate) fn has_text(&self, text: &str) -> bool {
        self.values().any(|value| value.contains(text))
    }

    /// Whether it is part of the agent's work, and so is made as often as it was recorded.
    pub(crate) fn is_work(&self) -> bool {
        matches!(self.heading.kind, Kind::Completion | Kind::Call)
    }
}

impl Circumstances {
    /// Those of this process, now.
    pub fn now() -> Self {
        let now = ZonedDateTime::now();
        let text = |path: Option<std::path::PathBuf>| path.unwrap_or_default().to_string_lossy().into_owned();
        Self {
            time: now.timestamp().as_second(),
            utc_offset: now.offset().seconds(),
            folder: text(std::env::current_dir().ok()),
            home: text(std::env::home_dir()),
        }
    }
}

impl Trial {
    /// Whether the two differ at most in their seeds.
    pub(crate) fn is_repeat_of(&self, other: &Self) -> bool {
        (&self.scenario, &self.variant, &self.faults) == (&other.scenario, &other.variant, &other.faults)
    }

    pub(crate) fn without_faults(&self) -> Self {
        Self { faults: Vec::new(), ..self.clone() }
    }
}

impl Texts {
    /// The one allocation that has `text`. A new one is remembered only if it `is_kept`.
    pub(crate) fn share(&mut self, text: &str, is_kept: bool) -> Arc<str> {
        if let Some(known) = self.0.get(text) {
            return known.clone();
        }
        let new = Arc::<str>::from(text);
        if is_kept {
            self.0.insert(new.clone());
        }
        new
    }
}
