//! Tells by the end of a request's path which API it speaks. What comes before differs from host to host.

use http::Method;

use super::api::{Anthropic, Api, Chat, Compaction, Gemini, Ollama, Responses};

/// The last segments, or Gemini's methods, of requests that neither report a call nor ask for one.
const HARMLESS: [&str; 21] = [
    "count_tokens",
    "countTokens",
    "input_tokens",
    "tokenize",
    "detokenize",
    "embeddings",
    "embed",
    "embedContent",
    "batchEmbedContents",
    "rerank",
    "moderations",
    "files",
    "cachedContents",
    "conversations",
    "speech",
    "transcriptions",
    "translations",
    "generations",
    "edits",
    "show",
    "pull",
];

/// What a request is for.
pub(super) enum Route<'a> {
    /// It asks the model for a reply.
    Completion {
        api: &'static dyn Api,
        /// The model's name, if the path has it.
        model: Option<&'a str>,
    },
    /// It needs no record.
    Harmless,
    /// It may hide a call.
    Unknown,
}

pub(super) fn of<'a>(method: &Method, path: &'a str) -> Route<'a> {
    if method != Method::POST {
        return Route::Harmless;
    }
    let mut segments = path.rsplit('/').filter(|segment| !segment.is_empty());
    let (last, before) = (segments.next().unwrap_or_default(), segments.next().unwrap_or_default());
    // An Ollama model's name has a colon of its own, so the method is what follows the last one.
    let (model, last) = match last.rsplit_once(':').or_else(|| last.rsplit_once("%3A")) {
        Some((model, method)) => (Some(model), method),
        None => (None, last),
    };
    let api: &dyn Api = match (before, last) {
        ("chat", "completions") => &Chat,
        ("api", "chat") => &Ollama,
        (_, "responses") => &Responses,
        (_, "messages") => &Anthropic,
        // Vertex AI serves Anthropic's API under these names.
        (_, "rawPredict" | "streamRawPredict") if path.contains("/anthropic/") => &Anthropic,
        (_, "generateContent" | "streamGenerateContent") => &Gemini,
        ("responses", "compact") => &Compaction,
        ("vector_stores", _) | (_, "vector_stores") => return Route::Harmless,
        (_, last) if HARMLESS.contains(&last) => return Route::Harmless,
        _ => return Route::Unknown,
    };
    Route::Completion { api, model }
}
