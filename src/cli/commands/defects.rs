//! `seamline defects`: lists what went wrong in a run, grouped by cause.

use seamline::Exit;
use seamline::output::{print, print_line, print_styled};
use seamline_catalog::document::from_json;
use seamline_evidence::settings::Settings;
use seamline_judge::{Code, Severity};
use seamline_runs::analysis::{Defect, Severities};
use seamline_runs::report::{DefectList, defects_csv};
use serde_json::json;

use super::runs::Chosen;

/// List what went wrong in a run, grouped by cause
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline defects latest --severity PLAN.ORDER=low --format csv")]
pub(super) struct Args {
    #[command(flatten)]
    run: Chosen,
    /// Give a code another severity: critical, high, medium or low. May be repeated
    #[arg(long, value_name = "CODE=SEVERITY", value_delimiter = ',', value_parser = severity)]
    severity: Vec<(Code, Severity)>,
    /// How to show the result
    #[arg(long, value_enum, ignore_case = true, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For people
    Table,
    /// For programs
    Json,
    /// For spreadsheets and trackers
    Csv,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let results = self.run.open(settings)?.results;
        let defects = Defect::all(&results, &Severities(self.severity.into_iter().collect()));
        match self.format {
            Format::Table => print_styled(DefectList(&defects))?,
            Format::Json => print_line(&json!({ "run": results.run, "defects": defects }).to_string())?,
            Format::Csv => print(defects_csv(&defects)?)?,
        };
        Ok(Exit::passed_if(results.all_passed()))
    }
}

fn severity(text: &str) -> Result<(Code, Severity), String> {
    let (code, severity) = text.split_once('=').ok_or("write it like PLAN.ORDER=low")?;
    Ok((code.trim().parse()?, from_json("the severity", &json!(severity.trim()).to_string())?))
}
