//! A stream that many tasks append to, and that calls wait for before they are forwarded.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use seamline_core::json::Json;
use seamline_core::record::{Body, Entry, Gap, Probe};
use seamline_evidence::log::{Durability, Log, Source, WriteError, Writer};
use seamline_evidence::mask::{Masked, Masker};
use seamline_platform::let_others_run;
use seamline_proxies::observer::Refused;
use tokio::sync::Notify;

use super::Error;

/// Half of the second within which every record is sealed.
const SEAL_EVERY: Duration = Duration::from_millis(500);
/// How much is held in memory while the disk takes nothing.
const MAX_BACKLOG: usize = 64 << 20;

/// The current stream of one source.
pub struct Journal {
    log: Log,
    source: Source,
    losses: Losses,
    state: Mutex<State>,
    /// Tells the keeper of records that nobody is going to wait for.
    unflushed: Arc<Notify>,
    /// How many appends are on the disk. Whoever holds it syncs for all who queue behind.
    synced: tokio::sync::Mutex<u64>,
}

/// The sources of a process that have lost records.
#[derive(Clone, Default)]
pub struct Losses(Arc<Mutex<BTreeSet<String>>>);

struct State {
    /// `None` once closed.
    writer: Option<Writer>,
    appends: u64,
    /// The last write failed, and so many records have been turned away that no `gap` tells of yet.
    outage: Option<u64>,
}

impl Journal {
    /// Starts a stream, and a task that keeps it flushed and sealed.
    pub fn open(log: &Log, source: Source, losses: &Losses) -> Result<Arc<Self>, WriteError> {
        let state = Mutex::new(State { writer: Some(log.open(&source)?), appends: 0, outage: None });
        let journal = Arc::new(Self {
            log: log.clone(),
            source,
            losses: losses.clone(),
            state,
            unflushed: Arc::default(),
            synced: 0.into(),
        });
        tokio::spawn(keep(Arc::downgrade(&journal), Arc::clone(&journal.unflushed)));
        Ok(journal)
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn masker(&self) -> &Masker {
        &self.log.masker
    }

    /// The id of the stream.
    pub fn stream(&self) -> Option<String> {
        self.state.lock().writer.as_ref().map(|writer| writer.id().to_owned())
    }

    pub fn is_writable(&self) -> bool {
        self.state.lock().outage.is_none()
    }

    /// Appends something that has happened. Through an outage it waits in memory.
    pub fn record(&self, entry: &Entry<'_>) {
        let masked = self.log.masker.mask(entry);
        let mut state = self.state.lock();
        // A gap after an episode's end would not be in it, and the tries that were turned away would go unseen.
        if matches!(entry.body, Body::End(_)) {
            self.append_gap(&mut state);
        }
        match state.writer.as_ref().map(Writer::buffered) {
            Some(MAX_BACKLOG..) if state.outage.is_some() => state.turn_away(),
            Some(0) => {
                state.append(&masked);
                self.unflushed.notify_one();
            }
            _ => state.append(&masked),
        }
    }

    /// Appends something that will happen only if [`committed`](Self::committed) succeeds.
    pub fn admit(&self, masked: &Masked) -> Result<(), Refused> {
        let mut state = self.state.lock();
        if state.outage.is_some() || state.writer.is_none() {
            state.turn_away();
            return Err(Refused);
        }
        state.append(masked);
        Ok(())
    }

    /// Appends a record of an episode that this process was told of.
    pub fn mark(&self, episode: &str, body: Body<'_>) {
        self.record(&Entry::marked(episode, body));
    }

    /// Says that the stream lacks something of `episode`.
    pub fn gap(&self, episode: &str, reason: &str) {
        self.mark(episode, Body::Gap(Gap { reason: reason.into() }));
    }

    /// Records the answer to a question of the catalog's, or why there is none.
    pub fn answer(&self, episode: &str, question: &str, answer: Result<Json, String>) {
        let digest = Probe::digest_of(&self.masker().text(question)).into();
        let result = answer.as_ref().ok().map(Json::to_raw);
        self.mark(
            episode,
            Body::Probe(Probe { digest, result: result.as_deref(), error: answer.err().map(Into::into) }),
        );
    }

    /// Resolves once all that was appended so far is as durable as the log demands.
    pub async fn committed(&self) -> Result<(), Refused> {
        // So that one write serves every call that is ready.
        let_others_run().await;
        let appends = self.flush()?;
        match self.log.durability {
            Durability::Written => Ok(()),
            Durability::Synced => self.sync(appends).await,
        }
    }

    /// Goes on in a new segment, so that what has been written can be shipped.
    pub fn finish_segment(&self) {
        // A disk that takes nothing is met by the next flush.
        let _ = self.state.lock().writer.as_mut().map(Writer::finish_segment);
    }

    /// Closes the stream and goes on in a new one.
    pub fn renew(&self) -> Result<(), WriteError> {
        let next = self.log.open(&self.source)?;
        let mut state = self.state.lock();
        self.append_gap(&mut state);
        let old = state.writer.replace(next);
        drop(state);
        self.close_writer(old)
    }

    /// Closes the stream. Whatever comes later is refused.
    pub fn close(&self) {
        let mut state = self.state.lock();
        self.append_gap(&mut state);
        if let Err(error) = self.close_writer(state.writer.take()) {
            tracing::warn!("{error}");
        }
    }

    fn close_writer(&self, writer: Option<Writer>) -> Result<(), WriteError> {
        writer.map_or(Ok(()), Writer::close).inspect_err(|_| self.losses.add(&self.source))
    }

    /// Says in the stream how much has been turned away, if anything has.
    fn append_gap(&self, state: &mut State) {
        if let Some(missing @ 1..) = state.outage {
            tracing::warn!(
                "`{}` could not record {missing} calls or results, and their episodes will not pass",
                self.source.name
            );
            let reason = format!("the log could not be written, and {missing} calls or records were turned away");
            state.append(&self.log.masker.mask(&Body::Gap(Gap { reason: reason.into() }).into()));
            state.outage = Some(0);
            self.losses.add(&self.source);
        }
    }

    /// Removes the stream of a relay that never started. Left behind, it would read as one that the agent bypassed.
    pub fn discard(&self) {
        self.state.lock().writer.take().into_iter().for_each(Writer::discard);
    }

    /// Gives the number of appends that are now written.
    fn flush(&self) -> Result<u64, Refused> {
        let mut state = self.state.lock();
        state.write_out()?;
        if state.outage.is_some() {
            self.append_gap(&mut state);
            state.write_out()?;
            state.outage = None;
            tracing::warn!("`{}` can write its evidence again", self.source.name);
        }
        Ok(state.appends)
    }

    async fn sync(&self, appends: u64) -> Result<(), Refused> {
        let mut synced = self.synced.lock().await;
        if *synced < appends {
            let written = self.flush()?;
            let job = self.state.lock().writer.as_ref().ok_or(Refused)?.sync_job();
            let done = tokio::task::spawn_blocking(job).await.map_err(|_| Refused)?;
            done.map_err(|error| self.state.lock().fail(&error))?;
            *synced = written;
        }
        Ok(())
    }
}

impl Losses {
    /// Fails if there are any.
    pub fn check(&self) -> Result<(), Error> {
        let sources: Vec<_> = self.0.lock().iter().map(|name| format!("`{name}`")).collect();
        if sources.is_empty() { Ok(()) } else { Err(Error::Lost(sources.join(", "))) }
    }

    fn add(&self, source: &Source) {
        self.0.lock().insert(source.name.to_string());
    }
}

impl State {
    fn write_out(&mut self) -> Result<(), Refused> {
        self.writer.as_mut().ok_or(Refused)?.flush().map_err(|error| self.fail(&error))
    }

    fn append(&mut self, masked: &Masked) {
        if let Some(writer) = &mut self.writer {
            writer.append(masked);
            self.appends += 1;
        }
    }

    fn turn_away(&mut self) {
        self.outage = self.outage.map(|missing| missing + 1);
    }

    fn fail(&mut self, error: &WriteError) -> Refused {
        if self.outage.is_none() {
            tracing::warn!("{error}; calls are refused until then");
            self.outage = Some(0);
        }
        Refused
    }
}

async fn keep(journal: Weak<Journal>, unflushed: Arc<Notify>) {
    let mut ticks = tokio::time::interval(SEAL_EVERY);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let seal = tokio::select! {
            _ = ticks.tick() => true,
            () = unflushed.notified() => false,
        };
        let Some(journal) = journal.upgrade() else { return };
        if seal && let Some(writer) = &mut journal.state.lock().writer {
            writer.seal();
        }
        // A failure is in the journal's state, where the next call meets it.
        let _ = journal.flush();
    }
}
