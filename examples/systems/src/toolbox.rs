//! An agent's MCP client, and the care that a tool on the far side of a network calls for.

use axum::http::HeaderMap;
use rmcp::model::{CallToolRequestParams, ErrorCode};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceError, ServiceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::step::{self, Failure, PATIENCE, Step, TRIES, Target};
use crate::{Error, Setup};

/// Where the tools are.
#[derive(Clone)]
pub(crate) struct Tools {
    url: String,
    client: reqwest::Client,
}

/// The tools, as used for one piece of work.
pub(crate) struct Toolbox {
    client: reqwest::Client,
    config: StreamableHttpClientTransportConfig,
    session: Option<RunningService<RoleClient, ()>>,
    /// Every call so far.
    pub steps: Vec<Step>,
}

/// Something that one tool looks up, and that the tools which change it answer with.
pub(crate) trait Record: DeserializeOwned + Send {
    /// The tool that looks it up.
    const LOOKUP: &'static str;
    /// The argument that says which.
    const KEY: &'static str;

    fn id(&self) -> &str;

    /// An answer counts only if it is the record that was asked about.
    fn read(answer: Value, id: &str) -> Result<Self, Failure> {
        serde_json::from_value(answer).ok().filter(|record: &Self| record.id() == id).ok_or_else(Failure::nonsense)
    }
}

impl Tools {
    pub(crate) fn new(setup: &Setup) -> Result<Self, Error> {
        Ok(Self { url: setup.relay("tools")?, client: step::client()? })
    }

    /// For the work that a request with `headers` asks for.
    pub(crate) fn open(&self, headers: &HeaderMap, token: Option<&str>) -> Toolbox {
        let context = step::context(headers).iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        let mut config = StreamableHttpClientTransportConfig::with_uri(&*self.url).custom_headers(context);
        config.auth_header = token.map(str::to_owned);
        Toolbox { client: self.client.clone(), config, session: None, steps: Vec::new() }
    }
}

impl Toolbox {
    /// Looks a record up.
    pub(crate) async fn get<R: Record>(&mut self, id: &str) -> Result<R, Failure> {
        self.insist(R::LOOKUP, id, json!({})).await
    }

    /// Makes a call until it is answered. That is safe only if doing it twice is as good as doing it once.
    pub(crate) async fn insist<R: Record>(&mut self, tool: &'static str, id: &str, args: Value) -> Result<R, Failure> {
        for _ in 1..TRIES {
            match self.call(tool, id, args.clone()).await {
                Err(Failure::Unclear(_)) => {}
                answer => return answer,
            }
        }
        self.call(tool, id, args).await
    }

    /// Changes a record once. A call that got no clear answer may have gone through, so it looks before trying again.
    pub(crate) async fn change<R: Record>(
        &mut self,
        tool: &'static str,
        id: &str,
        args: Value,
        is_done: impl Fn(&R) -> bool,
    ) -> Result<R, Failure> {
        for _ in 0..TRIES {
            let record = match self.call(tool, id, args.clone()).await {
                Err(Failure::Unclear(_)) => self.get(id).await?,
                answer => answer?,
            };
            if is_done(&record) {
                return Ok(record);
            }
        }
        Err(Failure::Unclear(format!("{tool} had no effect")))
    }

    /// Changes a record, unless it is as wanted already.
    pub(crate) async fn ensure<R: Record>(
        &mut self,
        tool: &'static str,
        id: &str,
        args: Value,
        is_done: impl Fn(&R) -> bool,
    ) -> Result<R, Failure> {
        let record = self.get(id).await?;
        if is_done(&record) { Ok(record) } else { self.change(tool, id, args, is_done).await }
    }

    async fn call<R: Record>(&mut self, tool: &'static str, id: &str, mut args: Value) -> Result<R, Failure> {
        args[R::KEY] = id.into();
        let answer = tokio::time::timeout(PATIENCE, self.send(tool, &args)).await;
        let answer = answer.unwrap_or_else(|_| Err(Failure::Unclear("the call timed out".into())));
        self.steps.push(Step::new(Target::Tool(tool), args, &answer));
        R::read(answer?, id)
    }

    async fn send(&mut self, tool: &'static str, args: &Value) -> Result<Value, Failure> {
        let session = match self.session.take() {
            Some(session) => session,
            None => self.connect().await.ok_or_else(|| Failure::Unclear("the tools cannot be reached".into()))?,
        };
        let request = CallToolRequestParams::new(tool).with_arguments(args.as_object().cloned().unwrap_or_default());
        // A session that has had an error may be dead, so only one that worked is kept.
        let result = session.call_tool(request).await.map_err(|error| match error {
            ServiceError::McpError(error) if error.code == ErrorCode::INVALID_PARAMS => {
                Failure::Refused(error.message.into())
            }
            ServiceError::McpError(error) => Failure::Unclear(error.message.into()),
            // rmcp gives the status of a denial only as text.
            error if error.to_string().contains("HTTP 403") => Failure::Refused("the call was denied".into()),
            _ => Failure::Unclear("the connection failed".into()),
        })?;
        self.session = Some(session);
        let text: String = result.content.iter().filter_map(|block| Some(&*block.as_text()?.text)).collect();
        match result.is_error {
            Some(true) => Err(Failure::Refused(text)),
            _ => Ok(result.structured_content.unwrap_or(text.into())),
        }
    }

    async fn connect(&self) -> Option<RunningService<RoleClient, ()>> {
        let transport = StreamableHttpClientTransport::with_client(self.client.clone(), self.config.clone());
        let session = ().serve(transport).await.ok()?;
        // A script has no use for the list, but an agent with a model would ask for it.
        session.list_all_tools().await.ok()?;
        Some(session)
    }
}
