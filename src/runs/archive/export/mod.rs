//! Calls and verdicts as Parquet tables, for questions about many episodes at once.

mod table;

use std::path::Path;

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use seamline_core::json::Json;
use seamline_core::record::word;
use seamline_evidence::private;
use seamline_judge::episode::Call;
use seamline_judge::{Judge, Stage, Verdict};

use self::table::{Column, Table};
use super::{Error, Exported, at};
use crate::EpisodeReader;

/// How many episodes are in memory at once. Each batch becomes one row group.
const BATCH: usize = 4096;

/// Writes `calls.parquet` and `verdicts.parquet` into `folder`. Each replaces an earlier one only once it is whole.
pub fn export(evidence: &EpisodeReader, judge: &Judge<'_>, folder: &Path) -> Result<Exported, Error> {
    private::create_folders(folder).map_err(at(folder))?;
    let mut calls = Table::create(folder.join("calls.parquet"), &call_columns(&[]))?;
    let mut verdicts = Table::create(folder.join("verdicts.parquet"), &verdict_columns(&[]))?;
    for ids in evidence.ids().chunks(BATCH) {
        let episodes = ids.par_iter().map(|id| evidence.episode_under(judge.catalog(), id));
        let judged: Vec<_> = episodes.map(|episode| (judge.verdict(&episode), episode)).collect();
        let rows = judged.iter().flat_map(|(verdict, episode)| episode.calls.iter().map(move |call| (verdict, call)));
        calls.append(call_columns(&rows.collect::<Vec<_>>()))?;
        verdicts.append(verdict_columns(&judged.iter().map(|(verdict, _)| verdict).collect::<Vec<_>>()))?;
    }
    Ok(Exported { calls: calls.finish()?, verdicts: verdicts.finish()? })
}

fn call_columns(rows: &[(&Verdict, &Call)]) -> Vec<Column> {
    let verdicts = || rows.iter().map(|row| row.0);
    let calls = || rows.iter().map(|row| row.1);
    vec![
        Column::text("episode", verdicts().map(|verdict| Some(&verdict.id))),
        Column::text("scenario", verdicts().map(|verdict| verdict.scenario.as_ref())),
        Column::time("time", calls().map(|call| Some(call.at.time))),
        Column::text("source", calls().map(|call| Some(&call.at.source.name))),
        Column::text("origin", calls().map(|call| Some(word(call.at.source.origin)))),
        Column::text("kind", calls().map(|call| Some(if call.is_handoff() { "handoff" } else { "call" }))),
        Column::text("tool", calls().map(|call| Some(&call.tool))),
        Column::text("args", calls().map(|call| call.args().map(Json::to_string))),
        Column::text("subject", calls().map(|call| call.identity.as_ref()?.subject.as_ref())),
        Column::text("outcome", calls().map(|call| Some(word(call.outcome)))),
        Column::text("seen", calls().map(|call| Some(word(call.seen)))),
        Column::text("error", calls().map(|call| call.error.as_ref())),
        Column::text("fault", calls().map(|call| call.fault.as_ref().map(|fault| fault.inject.as_str()))),
        Column::number("duration_us", rows.iter().map(|&(verdict, call)| duration_us(verdict, call))),
        Column::text("stream", calls().map(|call| Some(&call.at.source.stream))),
        Column::number("seq", calls().map(|call| call.at.seq.try_into().ok())),
    ]
}

/// `None` in a replay, where a recorded result comes at once.
fn duration_us(verdict: &Verdict, call: &Call) -> Option<i64> {
    if verdict.is_replayed() { None } else { call.closed_at.as_ref()?.time.checked_sub(call.at.time) }
}

fn verdict_columns(rows: &[&Verdict]) -> Vec<Column> {
    let verdicts = || rows.iter();
    let mut columns = vec![
        Column::text("episode", verdicts().map(|verdict| Some(&verdict.id))),
        Column::text("scenario", verdicts().map(|verdict| verdict.scenario.as_ref())),
        Column::text("variant", verdicts().map(|verdict| verdict.variant.as_ref())),
        Column::number("repeat", verdicts().map(|verdict| verdict.repeat.map(i64::from))),
        Column::list("faults", verdicts().map(|verdict| verdict.faults.clone())),
        Column::text("status", verdicts().map(|verdict| Some(word(verdict.status)))),
        Column::text("first_failing_stage", verdicts().map(|verdict| verdict.first_failing_stage.map(word))),
        Column::list("codes", verdicts().map(|verdict| verdict.codes.iter().map(ToString::to_string).collect())),
        Column::text("actions_from", verdicts().map(|verdict| verdict.actions_from.map(word))),
        Column::text("replay", verdicts().map(|verdict| verdict.replay.as_ref().map(|replay| word(replay.from)))),
    ];
    let stage = |stage| Column::text(&word(stage), verdicts().map(|verdict| Some(word(verdict.stage(stage)))));
    columns.extend(Stage::ALL.map(stage));
    columns
}
