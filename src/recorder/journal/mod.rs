//! A stream that many tasks append to, and that calls wait for before they are forwarded.
//!
//! A call is first [admitted](Journal::admit) to a buffer, and then waits until it is [committed](Journal::committed).
//! Committing is a plain `write` on the caller's own thread. Whatever may take longer (opening, syncing, rotating and
//! closing) runs on another thread, and the journal's state is not locked meanwhile. So a slow disk holds up only the
//! calls that need it, and never the thread that serves them.

mod keeper;
mod losses;
#[cfg(test)]
mod tests;
mod writer;

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use seamline_core::json::Json;
use seamline_core::record::{Body, Entry, Gap, Probe};
use seamline_evidence::log::{Durability, Log, Source, WriteError};
use seamline_evidence::mask::{Masked, Masker};
use seamline_platform::let_others_run;
use seamline_proxies::observer::Refused;
use tokio::sync::Notify;

pub(crate) use self::losses::Losses;
use self::writer::ServingWriter;
use crate::guard::{Memory, Remembering, Writer};

/// How many bytes of records wait in memory while the log cannot be written.
const MAX_BACKLOG: usize = 64 << 20;

/// The current stream of one source.
pub(crate) struct Journal {
    log: Log,
    source: Source,
    losses: Losses,
    /// Never held across anything slower than a `write`.
    state: Mutex<State>,
    /// Held during a sync, a rotation or a close, so that they happen one at a time.
    disk: tokio::sync::Mutex<Disk>,
    wake_keeper: Arc<Notify>,
    /// Set if a guard needs the records too.
    remembering: OnceLock<Remembering>,
}

#[derive(Default)]
struct State {
    /// `None` once the journal is closed.
    writer: Option<ServingWriter>,
    /// How many records have been appended, over all of the journal's streams.
    appends: u64,
    /// How many of them have been written.
    written: u64,
    /// The keeper has been told of records that no call waits for.
    is_write_due: bool,
    /// `Some` while writes fail.
    outage: Option<Outage>,
    /// The keeper has been asked to start a new segment.
    is_rotation_due: bool,
}

#[derive(Default)]
struct Outage {
    /// How many calls and records have been turned away since the last `gap` that told of any.
    turned_away: u64,
}

#[derive(Default)]
struct Disk {
    /// How many of the appended records are known to be on the disk.
    synced_appends: u64,
}

/// A new stream that is open, and ready to take the place of a journal's current one.
pub(crate) struct Renewal<'a> {
    journal: &'a Journal,
    next: ServingWriter,
    disk: tokio::sync::MutexGuard<'a, Disk>,
}

impl Journal {
    /// Starts a stream, and a task that keeps it flushed and sealed.
    pub(crate) async fn open(log: &Log, source: Source, losses: &Losses) -> Result<Arc<Self>, WriteError> {
        let writer = ServingWriter::open(log, &source, None).await?;
        let journal = Arc::new(Self {
            log: log.clone(),
            source,
            losses: losses.clone(),
            state: Mutex::new(State { writer: Some(writer), ..State::default() }),
            disk: tokio::sync::Mutex::default(),
            wake_keeper: Arc::default(),
            remembering: OnceLock::new(),
        });
        tokio::spawn(keeper::run(Arc::downgrade(&journal), journal.wake_keeper.clone()));
        Ok(journal)
    }

    pub(crate) fn source(&self) -> &Source {
        &self.source
    }

    pub(crate) fn masker(&self) -> &Masker {
        &self.log.masker
    }

    /// From now on, gives `memory` a copy of each record.
    pub(crate) fn share_with(&self, memory: Arc<Memory>) {
        let (name, origin) = (self.source.name.to_string(), self.source.origin);
        let writer = Arc::new(Writer { name, origin, mask_view: self.masker().mask_view() });
        let _ = self.remembering.set(Remembering { memory, writer });
    }

    pub(crate) fn remembering(&self) -> Option<&Remembering> {
        self.remembering.get()
    }

    /// The id of the current stream, or `None` once the journal is closed.
    pub(crate) fn stream_id(&self) -> Option<String> {
        self.state.lock().writer.as_ref().map(|writer| writer.id().to_owned())
    }

    /// Whether the last write succeeded.
    pub(crate) fn is_writable(&self) -> bool {
        self.state.lock().outage.is_none()
    }

    /// Appends something that will happen only if [`committed`](Self::committed) then succeeds, such as a call.
    pub(crate) fn admit(&self, masked: &Masked) -> Result<(), Refused> {
        let mut state = self.state.lock();
        if state.outage.is_some() || state.writer.is_none() {
            state.turn_away();
            return Err(Refused);
        }
        state.append(masked);
        Ok(())
    }

    /// Appends something that has happened already, such as a result. While writes fail, it waits in memory.
    pub(crate) fn record(&self, entry: &Entry<'_>) {
        let masked = self.log.masker.mask(entry);
        if let Some(remembering) = self.remembering() {
            remembering.add(entry, &masked);
        }
        let mut state = self.state.lock();
        // The gap must come before the episode's end, or the judge would not know that the episode lacks calls.
        if matches!(entry.body, Body::End(_)) {
            self.report_turned_away(&mut state);
        }
        let Some(buffered) = state.writer.as_ref().map(ServingWriter::buffered) else { return };
        if buffered >= MAX_BACKLOG && state.outage.is_some() {
            state.turn_away();
            return;
        }
        state.append(&masked);
        if !std::mem::replace(&mut state.is_write_due, true) {
            // No call may be coming whose write would take this record along.
            self.wake_keeper.notify_one();
        }
    }

    /// Appends a record that belongs to `episode` on the runner's word, such as its beginning or its end.
    pub(crate) fn record_in(&self, episode: &str, body: Body<'_>) {
        self.record(&Entry::marked(episode, body));
    }

    /// Records that the stream lacks something of `episode`, which then cannot pass.
    pub(crate) fn record_gap(&self, episode: &str, reason: &str) {
        self.record_in(episode, Body::Gap(Gap { reason: reason.into() }));
    }

    /// Records the answer to one of the catalog's questions, or why there is none.
    pub(crate) fn record_probe(&self, episode: &str, question: &str, answer: Result<Json, String>) {
        let digest = Probe::digest_of(&self.masker().text(question)).into();
        let result = answer.as_ref().ok().map(Json::to_raw);
        let probe = Probe { digest, result: result.as_deref(), error: answer.err().map(Into::into) };
        self.record_in(episode, Body::Probe(probe));
    }

    /// Resolves once all that was appended so far is as durable as the log demands.
    pub(crate) async fn committed(&self) -> Result<(), Refused> {
        let appends = self.appends();
        // Other calls that are ready get to append first, so that one write serves them all.
        let_others_run().await;
        self.flush(appends).await?;
        match self.log.durability {
            Durability::Written => Ok(()),
            Durability::Synced => self.sync(appends).await,
        }
    }

    /// Has the keeper start a new segment, so that what has been written can be shipped.
    pub(crate) fn finish_segment(&self) {
        self.ask_for_rotation(&mut self.state.lock());
    }

    /// Opens the stream that is to follow the current one. Records go to the current one until the switch.
    pub(crate) async fn prepare_renewal(&self) -> Result<Renewal<'_>, WriteError> {
        self.prepare(None).await
    }

    /// The same for a stream that names the current one, so that the judge reads the two as one. They may then part a
    /// call from its result, or a conversation from its beginning.
    pub(crate) async fn prepare_continuation(&self) -> Result<Renewal<'_>, WriteError> {
        self.prepare(self.stream_id()).await
    }

    /// How many records have been appended, over all of its streams.
    pub(crate) fn appends(&self) -> u64 {
        self.state.lock().appends
    }

    async fn prepare(&self, previous: Option<String>) -> Result<Renewal<'_>, WriteError> {
        let next = ServingWriter::open(&self.log, &self.source, previous).await?;
        Ok(Renewal { journal: self, next, disk: self.disk.lock().await })
    }

    /// Closes the stream. Calls that come later are refused.
    pub(crate) async fn close(&self) {
        let _disk = self.disk.lock().await;
        let writer = self.replace_writer(None);
        if let Err(error) = self.close_writer(writer).await {
            tracing::warn!("{error}");
        }
    }

    /// Removes the stream of a relay that never started. Left behind, it would read as a relay that the agent bypassed.
    pub(crate) async fn discard(&self) {
        let _disk = self.disk.lock().await;
        let writer = self.state.lock().writer.take();
        if let Some(writer) = writer {
            writer.discard().await;
        }
    }

    /// Writes all that is buffered, after any rotation that is under way, unless the first `appends` records are written.
    async fn flush(&self, appends: u64) -> Result<(), Refused> {
        {
            let mut state = self.state.lock();
            if state.written >= appends && state.writer.is_some() && state.outage.is_none() {
                return Ok(());
            }
            if !state.writer.as_ref().is_some_and(ServingWriter::is_rotating) {
                return self.flush_now(&mut state).map(drop);
            }
        }
        // A rotation holds this lock from its beginning to its end.
        let _disk = self.disk.lock().await;
        self.flush_now(&mut self.state.lock()).map(drop)
    }

    /// Writes all that is buffered, where no rotation is under way. Returns how many appends are now written.
    fn flush_now(&self, state: &mut State) -> Result<u64, Refused> {
        state.write_buffered()?;
        if state.outage.is_some() {
            self.report_turned_away(state);
            state.write_buffered()?;
            state.outage = None;
            tracing::warn!("`{}` can write its evidence again", self.source.name);
        }
        if state.writer.as_ref().is_some_and(ServingWriter::is_segment_full) {
            self.ask_for_rotation(state);
        }
        state.written = state.appends;
        Ok(state.written)
    }

    /// Waits until the first `appends` records are on the disk. One sync serves all the calls that queued behind it.
    async fn sync(&self, appends: u64) -> Result<(), Refused> {
        let mut disk = self.disk.lock().await;
        if disk.synced_appends >= appends {
            return Ok(());
        }
        let written = self.flush_now(&mut self.state.lock())?;
        let sync = self.state.lock().writer.as_ref().ok_or(Refused)?.sync();
        sync.await.map_err(|error| self.state.lock().begin_outage(&error))?;
        disk.synced_appends = written;
        Ok(())
    }

    fn ask_for_rotation(&self, state: &mut State) {
        if !state.is_rotation_due {
            state.is_rotation_due = true;
            self.wake_keeper.notify_one();
        }
    }

    /// Puts `next` in the writer's place, and returns the old writer for closing. The caller holds `disk`.
    fn replace_writer(&self, next: Option<ServingWriter>) -> Option<ServingWriter> {
        let mut state = self.state.lock();
        self.report_turned_away(&mut state);
        state.is_rotation_due = false;
        let mut old = std::mem::replace(&mut state.writer, next)?;
        // What was admitted to the old stream will be committed by a flush of the new one, so it must be written now.
        // If this fails, closing tries again and reports it.
        let _ = old.write_buffered();
        Some(old)
    }

    async fn close_writer(&self, writer: Option<ServingWriter>) -> Result<(), WriteError> {
        let Some(writer) = writer else { return Ok(()) };
        writer.close().await.inspect_err(|_| self.losses.add(&self.source))
    }

    /// Appends a `gap` that says how many calls and records have been turned away, if any have.
    fn report_turned_away(&self, state: &mut State) {
        let Some(outage) = &mut state.outage else { return };
        let missing = std::mem::take(&mut outage.turned_away);
        if missing == 0 {
            return;
        }
        tracing::warn!(
            "`{}` could not record {missing} calls or results, and their episodes will not pass",
            self.source.name
        );
        let reason = format!("the log could not be written, and {missing} calls or records were turned away");
        state.append(&self.log.masker.mask(&Body::Gap(Gap { reason: reason.into() }).into()));
        self.losses.add(&self.source);
    }
}

impl<'a> Renewal<'a> {
    /// Sends records to the new stream from this moment on. The returned future closes the old stream.
    pub(crate) fn switch(self) -> impl Future<Output = Result<(), WriteError>> + use<'a> {
        let Self { journal, next, disk } = self;
        let old = journal.replace_writer(Some(next));
        async move {
            // Closing syncs the old stream, which a `synced` commit must wait for.
            let _disk = disk;
            journal.close_writer(old).await
        }
    }

    /// Removes the new stream, and stays with the current one.
    pub(crate) async fn cancel(self) {
        drop(self.disk);
        self.next.discard().await;
    }
}

impl State {
    fn append(&mut self, masked: &Masked) {
        if let Some(writer) = &mut self.writer {
            writer.append(masked);
            self.appends += 1;
        }
    }

    fn write_buffered(&mut self) -> Result<(), Refused> {
        let writer = self.writer.as_mut().ok_or(Refused)?;
        writer.write_buffered().map_err(|error| self.begin_outage(&error))
    }

    fn turn_away(&mut self) {
        if let Some(outage) = &mut self.outage {
            outage.turned_away += 1;
        }
    }

    fn begin_outage(&mut self, error: &WriteError) -> Refused {
        if self.outage.is_none() {
            tracing::warn!("{error}; calls are refused until then");
            self.outage = Some(Outage::default());
        }
        Refused
    }
}
