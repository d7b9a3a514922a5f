//! The sources that an episode's calls gave the agent.

use seamline_catalog::ToolName;
use seamline_core::json::{Json, Path};
use seamline_core::record::Outcome;
use seamline_judge::episode::Call;

use super::provenance::IdPlace;
use crate::lookup::is_blank;
use crate::statement::Statement;

/// A source, as one call gave it.
pub(super) struct Fetched<'a> {
    pub call: &'a Call,
    /// `None` if the call has no id where the provenance file says.
    pub id: Option<String>,
    pub content: Statement,
}

/// What `call`, which is of `tool`, gave the agent.
pub(super) fn by<'a>(call: &'a Call, tool: &ToolName, place: &IdPlace) -> Vec<Fetched<'a>> {
    let content = call.received().map_or(&Json::Null, |result| result.content());
    if call.seen != Outcome::Ok || call.received().is_some() && is_blank(content) {
        return Vec::new();
    }
    let mut found = Vec::new();
    if let Some(path) = &place.argument {
        found.extend(ids(path, &arguments(call, tool)).into_iter().map(|id| (id, content)));
    }
    if let Some(path) = &place.result {
        if ends_in_an_empty_list(path, content) {
            return Vec::new();
        }
        // A source's content is the object that has its id.
        let (to_holder, to_id) = path.segments().split_at(path.segments().len().saturating_sub(1));
        let to_id = Path::from_segments(to_id.to_vec());
        for holder in Path::from_segments(to_holder.to_vec()).select(content) {
            let ids = ids(&to_id, holder);
            if ids.is_empty() {
                return vec![Fetched { call, id: None, content: Statement::of(content) }];
            }
            found.extend(ids.into_iter().map(|id| (id, holder)));
        }
    }
    if found.is_empty() {
        return vec![Fetched { call, id: None, content: Statement::of(content) }];
    }
    found.into_iter().map(|(id, content)| Fetched { call, id: Some(id), content: Statement::of(content) }).collect()
}

/// The arguments of `call`, with the parameters of its path if `tool` is a template such as `GET /docs/{id}`.
fn arguments(call: &Call, tool: &ToolName) -> Json {
    let parameters = tool.parameters(&call.at.source.name, &call.tool);
    let in_path = parameters.iter().map(|(name, value)| (name.as_str(), value.as_str().into()));
    let given = call.args().into_iter().flat_map(Json::members).map(|(name, value)| (name, value.clone()));
    Json::object(in_path.chain(given))
}

fn ids(path: &Path, value: &Json) -> Vec<String> {
    path.select(value).into_iter().flat_map(Json::leaves).filter(|id| **id != Json::Null).map(Json::to_text).collect()
}

/// Whether `path` leads nowhere only because a search found nothing.
fn ends_in_an_empty_list(path: &Path, content: &Json) -> bool {
    let is_empty_list = |length: usize| {
        let found = Path::from_segments(path.segments()[..length].to_vec()).select(content);
        matches!(found[..], [Json::Array(items)] if items.is_empty())
    };
    (0..=path.segments().len()).any(is_empty_list)
}
