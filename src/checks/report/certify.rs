//! Shows the result of `certify` on a terminal.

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
        let mut parts = Vec::new();
        if let Some(certificate) = self.certificate {
            parts.push(certificate.headline());
        }
        if let Some(pipeline) = &self.pipeline {
            parts.push(format!("the pipeline's safe bound is {:.4}", pipeline.cautious.any_dependence));
        } else if self.at_least.is_some() {
            parts.push("there is no handoff to measure".to_owned());
        }
        if let Some(least) = self.at_least {
            parts.push(format!("{least} is asked"));
        }
        parts.join("; ")
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(pipeline) = &self.pipeline else { return Ok(()) };
        let mut links = Table::new(["link", "rate"]);
        // A link with no name is shown by its number, and the first handoff goes to agent 2.
        for (kind, first_number, all) in [("agent", 1, &pipeline.agents), ("handoff to", 2, &pipeline.handoffs)] {
            for (number, Link { name, rate }) in (first_number..).zip(all) {
                let rate = if rate.low == rate.high { format!("{:.1}%", rate.value * 100.0) } else { rate.to_string() };
                links.row([format!("{kind} {}", name.clone().unwrap_or(number.to_string())), rate].map(Cell::new));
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
