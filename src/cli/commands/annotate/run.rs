//! Holds a stored run while it is annotated, and judges it again afterwards.

use std::path::{Path, PathBuf};

use anyhow::bail;
use seamline::Locked;
use seamline::output::say;
use seamline_catalog::Catalog;
use seamline_catalog::document::Document;
use seamline_core::json::Json;
use seamline_judge::Judge;
use seamline_recorder::ValidatedConfig;
use seamline_runner::campaign;
use seamline_runner::campaign::Plan;
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::{ChangedVerdict, LoadedRun, Revision};
use seamline_runs::archive::{JudgeBuild, Run};

use crate::commands::run::{plan_of, unmasked_plan_of};

/// A whole run that no other process can play or delete, with all that it takes to judge it again.
pub(super) struct HeldRun {
    run: Run,
    /// `None` for a run that judged recorded evidence.
    plan: Option<Plan>,
    /// Its catalog is the one that the run was judged by, unmasked.
    loaded: LoadedRun,
}

impl HeldRun {
    /// Fails if the run could not be judged again, so that the model is not asked about a run whose verdicts cannot change.
    pub(super) fn open(run: Run, given_catalog: Option<&Path>, validated: &ValidatedConfig) -> anyhow::Result<Self> {
        let busy = Locked(format!("run {} is in progress; wait for it to end", run.id()));
        let run = run.hold()?.ok_or(busy)?;
        let plan = plan_of(&run).ok();

        // A catalog with no digest was applied without the mask key, and is applied in the same way again.
        let was_judged_without_key = run.catalog().is_some() && run.manifest.catalog_digest.is_none();
        let key = if was_judged_without_key { None } else { validated.settings.mask_key()? };
        let mut loaded = run.load(key)?;
        if let Some(damage) = loaded.damage {
            return Err(run.unsound(damage).into());
        }
        if run.manifest.catalog_digest.is_some() {
            let candidates = [
                run.catalog(),
                given_catalog.map(Path::to_owned),
                unmasked_plan_of(&run, &validated.settings).ok().map(|plan| plan.catalog),
                validated.config.catalog.as_ref().map(|path| validated.base.join(path)),
            ];
            loaded.catalog = original_catalog(&run, &candidates, validated)?;
        }
        Ok(Self { run, plan, loaded })
    }

    pub(super) fn evidence(&self) -> &EpisodeReader {
        &self.loaded.evidence
    }

    pub(super) fn evidence_folder(&self) -> PathBuf {
        self.run.evidence()
    }

    /// The episodes that have a verdict. The evidence also holds those that were abandoned, or played to shrink a fault.
    pub(super) fn episode_ids(&self) -> Vec<&str> {
        self.loaded.results.judgement.episodes.iter().map(|verdict| verdict.id.as_str()).collect()
    }

    /// Judges the run with the annotations that it has now, and stores the verdicts.
    pub(super) fn judge_again(&mut self) -> anyhow::Result<Revision> {
        self.loaded.evidence.refresh()?;
        let LoadedRun { results: stored, evidence, catalog, .. } = &self.loaded;
        let revised = campaign::rejudge(stored, self.plan.as_ref(), &Judge::new(catalog), evidence);
        let changed = ChangedVerdict::between(&stored.judgement.episodes, &revised.judgement.episodes);
        if !changed.is_empty() && self.run.manifest.judge != JudgeBuild::this() {
            say("warning: another build of seamline judged this run, so not every change need be due to the model");
        }
        let earlier_verdicts = self.run.revise(&revised)?;
        Ok(Revision { id: self.run.id().to_owned(), changed, earlier_verdicts })
    }
}

/// The first of `candidates` that has the digest in the run's manifest.
///
/// The run's own copy will do only if masking left it as it was: a matcher cannot be applied once its values are masked.
fn original_catalog(run: &Run, candidates: &[Option<PathBuf>], validated: &ValidatedConfig) -> anyhow::Result<Catalog> {
    let mask_view = validated.masker()?.mask_view();
    for path in candidates.iter().flatten() {
        if let Ok(document) = Document::open(path)
            && let Ok(written) = document.read::<Json>()
            && mask_view.digest(&written) == run.manifest.catalog_digest
        {
            return Ok(Catalog::read(&document)?.0);
        }
    }
    bail!(
        "run {} cannot be judged again without the mask key and the catalog that it was made with; \
         set SEAMLINE_MASK_KEY to that key, and name that catalog with --catalog",
        run.id()
    )
}
