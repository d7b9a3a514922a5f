//! Shows the result of `drift` on a terminal.

use seamline_core::record::word;
use seamline_judge::Status;

use super::Checked;
use crate::drift::{Drift, Stretch};

impl Checked for Drift {
    fn status(&self) -> Status {
        if self.alarm { Status::Failed } else { Status::Passed }
    }

    fn headline(&self) -> String {
        let [before, after] =
            [self.baseline, self.monitored].map(|Stretch { runs, failures }| format!("{failures} of {runs}"));
        let finding = match (self.direction, self.change_point) {
            (Some(direction), Some(run)) => {
                format!("{} from monitored run {run}, which is run {}", word(direction), self.baseline.runs + run)
            }
            _ => "no alarm".to_owned(),
        };
        format!("{finding}: {before} failed, then {after} (peak {:.1}, threshold {:.1})", self.peak, self.threshold)
    }
}
