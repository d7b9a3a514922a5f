//! The processes under test, all on loopback and on one core.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, kill_process};
use seamline_core::record::{Body, Outcome};
use seamline_evidence::log::{Line, Stream, StreamStatus};

use crate::load::Traffic;

pub(crate) const MADE_UP_KEY: &str = "sk-made-up-for-the-benchmark";

/// What LiteLLM would fetch at its start.
const LITELLM_TABLES: [&str; 5] =
    ["MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"];

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Upstream,
    Nginx,
    NginxLogging,
    /// It passes events on as they come, and keeps a large request in memory.
    NginxStreaming,
    Mitmproxy,
    LiteLlm,
    /// With these words after `seamline proxy`.
    Seamline(&'static str),
    /// The same, and free to use both cores.
    OnTwoCores(&'static str),
}

pub(crate) struct Proxy {
    pub port: u16,
    child: Child,
    folder: PathBuf,
}

pub(crate) fn pinned(program: &str, cores: &str) -> Command {
    let mut command = Command::new("taskset");
    command.args(["-c", cores, program]);
    command
}

/// User and system time, over all the threads of a process that is running.
pub(crate) fn cpu_time(process: u32) -> anyhow::Result<Duration> {
    let mut nanos = 0;
    for thread in fs::read_dir(format!("/proc/{process}/task"))? {
        let times = fs::read_to_string(thread?.path().join("schedstat"))?;
        nanos += times.split(' ').next().unwrap_or_default().parse::<u64>()?;
    }
    Ok(Duration::from_nanos(nanos))
}

pub(crate) fn is_installed(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(program).exists())
}

impl Proxy {
    pub(crate) fn start(kind: Kind, scratch: &Path, upstream: u16) -> anyhow::Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let (folder, url) = (scratch.join(port.to_string()), format!("http://127.0.0.1:{upstream}"));
        fs::create_dir(&folder)?;
        let (program, arguments) = match kind {
            Kind::Seamline("otlp") => (env!("CARGO_BIN_EXE_seamline"), format!("proxy otlp --listen {port}")),
            Kind::Seamline(words) | Kind::OnTwoCores(words) => {
                (env!("CARGO_BIN_EXE_seamline"), format!("proxy {words} --upstream {url} --listen {port}"))
            }
            Kind::Mitmproxy => {
                ("mitmdump", format!("-q -w flows --set confdir=. --mode reverse:{url}@127.0.0.1:{port}"))
            }
            Kind::LiteLlm => {
                fs::write(folder.join("litellm.yaml"), litellm(&url))?;
                ("litellm", format!("--config litellm.yaml --host 127.0.0.1 --port {port} --telemetry False"))
            }
            _ => {
                fs::write(folder.join("nginx.conf"), nginx(kind, port, upstream))?;
                ("nginx", "-p . -c nginx.conf -e stderr".to_owned())
            }
        };
        let mut command = pinned(program, if matches!(kind, Kind::OnTwoCores(_)) { "0,1" } else { "0" });
        command.args(arguments.split(' ')).current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::null());
        // No program may find a key of the user's. LiteLLM reads `.env` files unless its mode is that of production.
        command.env_clear().env("LITELLM_MODE", "PRODUCTION");
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("HOME", &folder);
        command
            .env("SEAMLINE_CONFIG_DIR", "keys")
            .envs(LITELLM_TABLES.map(|table| (format!("LITELLM_LOCAL_{table}"), "True")));
        let mut proxy = Self { port, child: command.spawn().context("taskset is not installed")?, folder };
        let deadline = Instant::now() + Duration::from_secs(120);
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            let may_yet_start = proxy.child.try_wait()?.is_none() && Instant::now() < deadline;
            ensure!(may_yet_start, "{program} did not start; is it installed?");
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(proxy)
    }

    pub(crate) fn cpu_time(&self) -> anyhow::Result<Duration> {
        cpu_time(self.child.id())
    }

    /// `measure` is `VmRSS` for what it holds now, or `VmHWM` for the peak of that.
    pub(crate) fn mebibytes(&self, measure: &str) -> anyhow::Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let kib = status.lines().find_map(|line| line.strip_prefix(measure)?.split_whitespace().nth(1));
        Ok(kib.context("the kernel does not say")?.parse::<f64>()? / 1024.0)
    }

    /// Stops Seamline, and shows `visit` each line of its log, which must be whole and sealed.
    pub(crate) fn stop(mut self, mut visit: impl FnMut(Line<'_>)) -> anyhow::Result<()> {
        kill_process(Pid::from_child(&self.child), Signal::TERM)?;
        self.child.wait()?;
        for stream in Stream::all_in(&self.folder.join("evidence"))? {
            let status = stream.read(&mut visit)?.status;
            ensure!(status == StreamStatus::Closed, "the stream is {status:?}");
        }
        Ok(())
    }

    /// How many calls its log has with a successful result, both of them masked.
    pub(crate) fn stop_and_count_calls(self) -> anyhow::Result<u64> {
        let (mut calls, mut results) = (0, 0);
        self.stop(|Line { text, record }| match record.entry.body {
            Body::Call(_) | Body::Handoff(_) => calls += u64::from(text.contains("[email:")),
            Body::Result(result) => results += u64::from(result.outcome == Outcome::Ok && text.contains("[phone:")),
            _ => {}
        })?;
        Ok(results.min(calls))
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait(), fs::remove_dir_all(&self.folder));
    }
}

fn litellm(url: &str) -> String {
    let params = format!("{{ model: openai/bench, api_base: '{url}/v1', api_key: {MADE_UP_KEY} }}");
    format!(
        "model_list: [{{ model_name: bench, litellm_params: {params} }}]\ngeneral_settings: {{ master_key: {MADE_UP_KEY} }}"
    )
}

fn nginx(kind: Kind, port: u16, upstream: u16) -> String {
    let answer = |traffic: Traffic| format!("location {} {{ return 200 '{}'; }}", traffic.path(), traffic.reply());
    let (pool, locations) = match kind {
        Kind::Upstream => (String::new(), Traffic::ALL.map(answer).concat()),
        _ => (
            format!("upstream pool {{ server 127.0.0.1:{upstream}; keepalive 64; keepalive_requests 100000000; }}"),
            "location / { proxy_pass http://pool; proxy_http_version 1.1; proxy_set_header Connection ''; }".to_owned(),
        ),
    };
    let log = if matches!(kind, Kind::NginxLogging) { "access.log bodies" } else { "off" };
    let buffers = match kind {
        Kind::NginxStreaming => {
            "proxy_buffering off; proxy_buffer_size 16k; proxy_buffers 8 16k; client_body_buffer_size 1m;"
        }
        _ => "",
    };
    let temporary =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|name| format!("{name}_temp_path tmp;")).concat();
    format!(
        "daemon off; master_process off; pid nginx.pid; events {{}} http {{ {temporary} default_type application/json; \
         keepalive_requests 100000000; log_format bodies escape=json '$time_iso8601 $request $status $request_body'; \
         access_log {log}; {buffers} {pool} server {{ listen 127.0.0.1:{port}; {locations} }} }}"
    )
}
