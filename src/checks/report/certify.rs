//! A sequential test, and the bounds of a pipeline.

use std::fmt;

use seamline_judge::Status;
use seamline_runs::report::{Cell, Table};

use super::Checked;
use crate::certify::{Certification, Link};

impl Checked for Certification {
    fn status(&self) -> Status {
        self.status
    }

    fn headline(&self) -> String {
        let bound = self
            .pipeline
            .as_ref()
            .map(|pipeline| format!("the pipeline's safe bound is {:.4}", pipeline.cautious.any_dependence));
        let bound = bound.or(self.at_least.map(|_| "there is no handoff to measure".to_owned()));
        let asked = self.at_least.map(|least| format!("{least} is asked"));
        [self.certificate.map(|tested| tested.headline()), bound, asked]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("; ")
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(pipeline) = &self.pipeline else { return Ok(()) };
        let mut links = Table::new(["link", "rate"]);
        for (kind, all) in [("agent", &pipeline.agents), ("handoff to", &pipeline.handoffs)] {
            for (place, Link { name, rate }) in (1 + usize::from(kind != "agent")..).zip(all) {
                let rate = if rate.low == rate.high { format!("{:.1}%", rate.value * 100.0) } else { rate.to_string() };
                links.row([format!("{kind} {}", name.clone().unwrap_or(place.to_string())), rate].map(Cell::new));
            }
        }
        let mut bounds = Table::new(["success is at least", "if independent", "whatever the dependence"]);
        for (rates, of) in [("at these rates", pipeline.bounds), ("at their low ends", pipeline.cautious)] {
            bounds.row(
                [rates.to_owned(), format!("{:.4}", of.independent), format!("{:.4}", of.any_dependence)]
                    .map(Cell::new),
            );
        }
        writeln!(f, "{links}\n{bounds}")
    }
}
