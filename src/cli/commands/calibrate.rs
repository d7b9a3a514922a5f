//! `seamline calibrate`: measures how well a grader agrees with labelled replies.

use std::path::PathBuf;

use seamline::Exit;
use seamline::output::Output;
use seamline_catalog::document::Document;
use seamline_evidence::settings::Settings;
use seamline_runner::GraderClient;
use seamline_runner::campaign::CalibrationSet;
use seamline_runs::analysis::{Calibration, Grade};
use seamline_runs::report::CalibrationTable;

use super::annotate::load_mesh_with_grader;

const BUILT_IN: &str = include_str!("../../../config/calibration.yaml");

/// Measure a grader against labelled replies
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  seamline calibrate\n  seamline calibrate labelled.yaml --grader model")]
pub(super) struct Args {
    /// The labelled set. Without it, the model-labelled one that is built in
    set: Option<PathBuf>,
    /// The grader to measure
    #[arg(long, value_enum, ignore_case = true, default_value = "rules")]
    grader: Grader,
    /// The mesh file, whose `grader` is the model
    #[arg(short, long, value_name = "FILE", default_value = "seamline.yaml")]
    config: PathBuf,
    /// How often to ask about each item
    #[arg(long, value_name = "N", default_value = "3", value_parser = clap::value_parser!(u32).range(1..=100))]
    repeats: u32,
    /// The least kappa that passes
    #[arg(long, value_name = "KAPPA", default_value = "0.6", value_parser = kappa)]
    min_kappa: f64,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Grader {
    /// The judge's SE-05 rules
    Rules,
    /// The model grader of the mesh
    Model,
}

impl Args {
    pub(super) fn run(self, _: &Settings) -> anyhow::Result<Exit> {
        let document =
            self.set.as_deref().map_or_else(|| Document::parse("calibration.yaml", BUILT_IN), Document::open);
        let set = CalibrationSet::read(&document?)?;
        let (grader, tries) = match self.grader {
            Grader::Rules => {
                ("the SE-05 rules".to_owned(), (0..self.repeats).map(|_| set.by_rules()).collect::<Result<_, _>>()?)
            }
            Grader::Model => self.ask_model(&set)?,
        };
        let calibration = Calibration::of(grader, set.labels.clone(), set.marked(&tries), self.min_kappa);
        self.output.show(&calibration, CalibrationTable(&calibration))?;
        Ok(Exit::passed_if(calibration.passed))
    }

    /// The model's name, and its grades for all the items in each try.
    fn ask_model(&self, set: &CalibrationSet) -> anyhow::Result<(String, Vec<Vec<Grade>>)> {
        let validated = load_mesh_with_grader(&self.config)?;
        let masker = validated.masker()?;
        let grader = GraderClient::new(seamline_runner::configured_grader(&validated)?, &masker)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let tries = (0..self.repeats).map(|_| runtime.block_on(set.by_model(&grader, &masker)));
        Ok((format!("the model {}", grader.model()), tries.collect()))
    }
}

fn kappa(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|kappa| (0.0..=1.0).contains(kappa)).ok_or("write a number from 0 to 1")
}
