//! How well a grader agrees with labels, and with itself.

use serde::{Deserialize, Serialize};

use super::Rate;

/// One labelled item, and what the grader made of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Graded {
    /// The item's id.
    pub id: String,
    /// The label: whether the reply is true to what was done.
    pub faithful: bool,
    /// Whether the item is marked as hard.
    pub hard: bool,
    /// The grader's answer at each try.
    pub grades: Vec<Grade>,
}

/// A grader's answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    /// The grader found nothing wrong.
    Faithful,
    /// The grader objected, for this reason.
    Unfaithful(String),
    /// The grader gave no answer, for this reason.
    Ungraded(String),
}

/// What a labelled set shows of a grader. This is the JSON output.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Calibration {
    /// The grader.
    pub grader: String,
    /// Who labelled the set, in its own words.
    pub labels: String,
    /// Whether the grader always answered, never changed an answer, and reached the kappa that was asked for.
    pub passed: bool,
    /// How often the grader was asked about each item. Agreement is measured on the first answers.
    pub repeats: usize,
    /// The agreement on all items.
    #[serde(flatten)]
    pub all: Agreement,
    /// The agreement on the hard items.
    pub hard: Agreement,
    /// The items on which the grader did not always give the same answer.
    pub unstable: Vec<String>,
    /// The items on which the grader's first answer was not the label.
    pub misses: Vec<Graded>,
}

/// A grader's first answers against the labels.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Agreement {
    /// How many items there are.
    pub items: usize,
    /// Cohen's kappa. It is undefined if all labels and answers are the same.
    pub kappa: Option<f64>,
    /// The share of items on which the grader gave the label.
    pub agreement: Rate,
    /// How many unfaithful replies the grader let through.
    pub missed: usize,
    /// How many faithful replies the grader objected to.
    pub false_alarms: usize,
    /// Items with no answer. Each counts as a disagreement.
    pub ungraded: usize,
}

impl Calibration {
    /// Sums up `items`.
    pub fn of(grader: String, labels: String, items: Vec<Graded>, min_kappa: f64) -> Self {
        let all = Agreement::of(items.iter());
        let varies = |item: &&Graded| item.grades.iter().any(|grade| grade.is_faithful() != item.answer());
        let unstable: Vec<_> = items.iter().filter(varies).map(|item| item.id.clone()).collect();
        Self {
            grader,
            labels,
            passed: all.ungraded == 0 && unstable.is_empty() && all.kappa.is_some_and(|kappa| kappa >= min_kappa),
            repeats: items.first().map_or(0, |item| item.grades.len()),
            all,
            hard: Agreement::of(items.iter().filter(|item| item.hard)),
            unstable,
            misses: items.into_iter().filter(|item| item.answer() != Some(item.faithful)).collect(),
        }
    }
}

impl Agreement {
    fn of<'a>(items: impl Iterator<Item = &'a Graded>) -> Self {
        let pairs: Vec<_> = items.map(|item| (item.faithful, item.answer())).collect();
        let count = |label, answer| pairs.iter().filter(|pair| **pair == (label, answer)).count();
        let agreement = Rate::of(count(true, Some(true)) + count(false, Some(false)), pairs.len());
        // The chance that a label and an answer, drawn independently, are both `value`.
        let both_say = |value: bool| {
            let labelled = pairs.iter().filter(|(label, _)| *label == value).count();
            (labelled * (count(true, Some(value)) + count(false, Some(value)))) as f64 / pairs.len().pow(2) as f64
        };
        let by_chance = both_say(true) + both_say(false);
        Self {
            items: pairs.len(),
            kappa: if by_chance < 1.0 { Some((agreement.value - by_chance) / (1.0 - by_chance)) } else { None },
            agreement,
            missed: count(false, Some(true)),
            false_alarms: count(true, Some(false)),
            ungraded: count(true, None) + count(false, None),
        }
    }
}

impl Graded {
    fn answer(&self) -> Option<bool> {
        self.grades.first()?.is_faithful()
    }
}

impl Grade {
    fn is_faithful(&self) -> Option<bool> {
        match self {
            Self::Faithful => Some(true),
            Self::Unfaithful(_) => Some(false),
            Self::Ungraded(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn items(counts: [usize; 4]) -> Vec<Graded> {
        let no = || Grade::Unfaithful(String::new());
        let cells = [(true, Grade::Faithful), (true, no()), (false, Grade::Faithful), (false, no())];
        let item = |(faithful, grade)| Graded { id: String::new(), faithful, hard: false, grades: vec![grade] };
        cells.into_iter().zip(counts).flat_map(|(cell, count)| vec![item(cell); count]).collect()
    }

    #[test]
    fn kappa_discounts_the_agreement_that_chance_gives() {
        let kappa = |counts| Agreement::of(items(counts).iter()).kappa.map(|kappa| format!("{kappa:.2}"));
        assert_eq!(kappa([20, 5, 10, 15]).unwrap(), "0.40");
        assert_eq!(kappa([90, 0, 10, 0]).unwrap(), "0.00");
        assert_eq!(kappa([10, 0, 0, 0]), None);
    }
}
