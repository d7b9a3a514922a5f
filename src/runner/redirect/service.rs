//! The services that an agent can be led away from, and the variables by which their clients find them.

use http::Uri;
use seamline_recorder::config::Protocol;

/// A provider of models, or a collector of spans.
pub(crate) struct Service {
    /// The name of its relay.
    pub name: &'static str,
    pub protocol: Protocol,
    /// Where its clients go if no variable is set.
    pub default: Option<&'static str>,
    /// The variable that holds its key.
    pub key: Option<&'static str>,
    /// The variables that name it. The first is the one that its own SDK reads.
    pub variables: &'static [Variable],
}

/// A variable that holds a service's URL.
pub(crate) struct Variable {
    pub name: &'static str,
    /// What it has after the service's default URL, if it is set although the user has set none.
    ///
    /// It is `None` for a variable that wins over another. That would also win over a URL that the agent's own code
    /// puts in the other, and so send the agent's key to the wrong place.
    pub default_path: Option<&'static str>,
}

const OLLAMA_HOST: &str = "OLLAMA_HOST";
const TRACES_ENDPOINT: &str = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT";
const TRACES_PATH: &str = "/v1/traces";
const GRPC_PORT: u16 = 4317;

pub(crate) const SERVICES: &[Service] = &[
    Service {
        name: "openai",
        protocol: Protocol::Model,
        default: Some("https://api.openai.com/v1"),
        key: Some("OPENAI_API_KEY"),
        variables: &[always("OPENAI_BASE_URL", ""), if_set("OPENAI_API_BASE")],
    },
    Service {
        name: "azure",
        protocol: Protocol::Model,
        default: None,
        key: Some("AZURE_OPENAI_API_KEY"),
        variables: &[if_set("AZURE_OPENAI_ENDPOINT"), if_set("AZURE_API_BASE")],
    },
    Service {
        name: "anthropic",
        protocol: Protocol::Model,
        default: Some("https://api.anthropic.com"),
        key: Some("ANTHROPIC_API_KEY"),
        variables: &[always("ANTHROPIC_BASE_URL", ""), if_set("ANTHROPIC_API_URL"), if_set("ANTHROPIC_API_BASE")],
    },
    Service {
        name: "gemini",
        protocol: Protocol::Model,
        default: Some("https://generativelanguage.googleapis.com"),
        key: Some("GEMINI_API_KEY"),
        variables: &[always("GOOGLE_GEMINI_BASE_URL", ""), always("GEMINI_API_BASE", "/v1beta")],
    },
    Service {
        name: "vertex",
        protocol: Protocol::Model,
        default: None,
        key: None,
        variables: &[if_set("GOOGLE_VERTEX_BASE_URL")],
    },
    Service {
        name: "ollama",
        protocol: Protocol::Model,
        default: Some("http://127.0.0.1:11434"),
        key: None,
        variables: &[always(OLLAMA_HOST, ""), always("OLLAMA_API_BASE", "")],
    },
    Service {
        name: "spans",
        protocol: Protocol::Otlp,
        default: None,
        key: None,
        variables: &[always("OTEL_EXPORTER_OTLP_ENDPOINT", ""), if_set(TRACES_ENDPOINT)],
    },
];

const fn always(name: &'static str, path: &'static str) -> Variable {
    Variable { name, default_path: Some(path) }
}

const fn if_set(name: &'static str) -> Variable {
    Variable { name, default_path: None }
}

impl Variable {
    /// The upstream that `value` stands for, and the path that the variable has after it. The error completes a
    /// sentence about the value, and says why no relay can stand in front of it.
    pub(super) fn upstream(&self, value: &str, protocol: Protocol) -> Result<(String, &'static str), &'static str> {
        let url = if self.name == OLLAMA_HOST { ollama_url(value) } else { value.to_owned() };
        let parsed = url.parse::<Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
        let parsed = parsed.ok_or("is not an http or https URL")?;
        let authority = parsed.authority().filter(|authority| !authority.host().is_empty()).ok_or("names no host")?;
        if authority.as_str().contains('@') {
            return Err("holds a user name");
        }
        if authority.port().is_none() && authority.as_str() != authority.host() {
            return Err("has an invalid port");
        }
        let speaks_grpc = parsed.port_u16() == Some(GRPC_PORT)
            || std::env::var("OTEL_EXPORTER_OTLP_PROTOCOL").is_ok_and(|protocol| protocol == "grpc");
        if protocol == Protocol::Otlp && speaks_grpc {
            return Err("names a gRPC collector, to which spans cannot be passed on");
        }
        let url = url.trim_end_matches('/');
        if self.name == TRACES_ENDPOINT {
            return Ok((url.strip_suffix(TRACES_PATH).ok_or("does not end in /v1/traces")?.to_owned(), TRACES_PATH));
        }
        Ok((url.to_owned(), ""))
    }
}

/// Ollama takes a bare host, with or without a port, for plain HTTP.
fn ollama_url(value: &str) -> String {
    if value.contains("://") {
        return value.to_owned();
    }
    let (address, path) = value.split_at(value.find('/').unwrap_or(value.len()));
    let host = if address.starts_with(':') { "127.0.0.1" } else { "" };
    let has_port = address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    format!("http://{host}{address}{}{path}", if has_port { "" } else { ":11434" })
}
