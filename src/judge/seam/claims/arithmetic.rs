//! Decides whether an amount in a reply can be worked out from what the agent knows. All numbers are in hundredths.
//!
//! With enough operands any amount can be reached, so only those are combined that belong together: amounts that the
//! conversation has spoken of, and values under one key in a result.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use seamline_core::json::Json;

use super::facts::fields;
use super::figure::{Amount, amounts, numbers};
use crate::english::words;

/// How many of the latest amounts in the conversation may be operands.
const RECENT: usize = 24;
/// How many of the latest values under one key, percentages and keys may be operands. Without a limit,
/// each amount in a long conversation would cost as much as all that came before it.
const MOST_OPERANDS: usize = 256;
/// The longest list of which every part is summed.
const SHORT_LIST: usize = 8;
/// The most things that a price is multiplied by, or shared among.
const MOST_SHARES: i64 = 6;
/// The most things that a price is multiplied by, if the reply gives the count beside the price.
const MOST_COUNTED: i64 = 1000;
/// While no more numbers than this are known, the sum or difference of any two is fair.
const FEW_KNOWN: usize = 30;
/// 100%.
const WHOLE: i64 = 10_000;

/// The numbers that the agent knows at some point of the conversation.
#[derive(Default)]
pub(super) struct Figures {
    /// Every number that was given, and every amount that has been said.
    known: BTreeSet<i64>,
    /// The values under each key of the results.
    columns: BTreeMap<String, Column>,
    latest_keys: Latest<String>,
    /// The sums of the lists in the results, and of their parts.
    totals: BTreeSet<i64>,
    /// The amounts that the conversation has spoken of, the latest last.
    spoken: Vec<i64>,
    percentages: Latest<i64>,
}

/// The values that results have had under one key.
#[derive(Default)]
struct Column {
    all: BTreeSet<i64>,
    latest: Latest<i64>,
}

/// The last [`MOST_OPERANDS`] different things that were added.
#[derive(Default)]
struct Latest<T>(VecDeque<T>);

impl<T: PartialEq> Latest<T> {
    fn add(&mut self, item: T) {
        match self.0.iter().rposition(|earlier| *earlier == item) {
            Some(index) => drop(self.0.remove(index)),
            None if self.0.len() == MOST_OPERANDS => drop(self.0.pop_front()),
            None => {}
        }
        self.0.push_back(item);
    }
}

impl Figures {
    /// Adds the numbers in a prompt or a result.
    pub(super) fn learn(&mut self, told: &Json) {
        let is_in_cents =
            LazyCell::new(|| words(&told.to_string()).iter().any(|word| word == "cents" || word == "cent"));
        for (key, value) in fields(told) {
            let text = value.to_text();
            self.known.extend(numbers(&text));
            self.spoken.extend(amounts(&text).iter().map(|amount| amount.cents));
            for rate in text.split('%').rev().skip(1).filter_map(|before| numbers(before).last()) {
                self.percentages.add(rate);
            }
            if value.to_number().is_some()
                && let Some(number) = numbers(&text).next()
            {
                if matches!(value, Json::Number(_)) || text.contains('.') {
                    let column = self.columns.entry(key.to_owned()).or_default();
                    column.all.insert(number);
                    column.latest.add(number);
                    self.latest_keys.add(key.to_owned());
                }
                if *is_in_cents {
                    self.known.insert(number / 100);
                }
            }
        }
        self.add_up(told);
    }

    /// Adds the sums of every list within `json`, column by column.
    fn add_up(&mut self, json: &Json) {
        let mut columns = BTreeMap::<_, Vec<_>>::new();
        for (key, value) in json.items().iter().flat_map(|item| item.members().chain([("", item)])) {
            let is_figure =
                matches!(value, Json::Number(_)) || value.to_number().is_some() && value.to_text().contains('.');
            let column = columns.entry(key).or_default();
            if is_figure {
                column.extend(numbers(&value.to_text()).next());
            }
        }
        for column in columns.values() {
            self.totals.insert(total(column));
            self.totals.extend(sums(&column[..column.len().min(SHORT_LIST)]));
        }
        for part in json.items().iter().chain(json.members().map(|(_, value)| value)) {
            self.add_up(part);
        }
    }

    /// Takes note of the counts in a clause, such as the 7 in "$48 a day for 7 days".
    pub(crate) fn note_counts(&mut self, clause: &str) {
        let days_in_a_week = if clause.contains("week") { Some(7) } else { None };
        let counts = numbers(clause).filter(|number| number % 100 == 0).map(|number| number / 100);
        let counts = counts.chain(days_in_a_week).filter(|count| (MOST_SHARES + 1..=MOST_COUNTED).contains(count));
        let prices: Vec<_> =
            amounts(clause).iter().map(|amount| amount.cents).filter(|price| self.known.contains(price)).collect();
        for count in counts {
            self.totals.extend(prices.iter().map(|price| price * count));
        }
    }

    /// The indexes of the amounts in one reply that cannot be worked out. Afterwards all of them count as known.
    pub(crate) fn underived(&mut self, said: &[&Amount]) -> Vec<usize> {
        let mut open: Vec<_> = (0..said.len()).collect();
        // A total may come before its parts, so this goes round until no more amounts are worked out.
        loop {
            let before = open.len();
            open.retain(|&index| {
                let is_derived = self.yields(said[index], said, index);
                if is_derived {
                    self.speak(said[index].cents);
                }
                !is_derived
            });
            if open.len() == before {
                break;
            }
        }
        // An amount that follows from a stray one is not reported as well.
        open.retain(|&index| {
            let is_derived = self.yields(said[index], said, index);
            self.speak(said[index].cents);
            !is_derived
        });
        open
    }

    /// Notes that the agent has said this amount.
    fn speak(&mut self, cents: i64) {
        self.known.insert(cents);
        self.spoken.drain(..self.spoken.len().saturating_sub(MOST_OPERANDS));
        self.spoken.retain(|&earlier| earlier != cents);
        self.spoken.push(cents);
    }

    /// Whether `amount`, which is at `index` among the amounts of `reply`, is known or can be worked out.
    fn yields(&self, amount: &Amount, reply: &[&Amount], index: usize) -> bool {
        let &Amount { cents, slack, .. } = amount;
        let is_near = |set: &BTreeSet<i64>| set.range(cents - slack..=cents + slack).next().is_some();
        let beside = reply.iter().enumerate().filter(|&(other, _)| other != index).map(|(_, amount)| amount.cents);
        let beside: Vec<_> = beside.filter(|cents| self.known.contains(cents)).collect();
        cents == 0
            || is_near(&self.known)
            || is_near(&self.totals)
            || is_sum(cents, &beside)
            || self.follows_from_talk(cents)
            || self.follows_from_results(cents)
            || self.known.len() <= FEW_KNOWN && is_pair(cents, &self.known, &self.known)
    }

    /// Whether `cents` is a sum, a difference, a multiple, a share or a percentage of amounts that were spoken of.
    fn follows_from_talk(&self, cents: i64) -> bool {
        let recent = &self.spoken[self.spoken.len().saturating_sub(RECENT)..];
        let spoken: BTreeSet<_> = recent.iter().copied().collect();
        let is_unit = |each| spoken.contains(&each) || self.totals.contains(&each) || is_pair(each, &spoken, &spoken);
        let is_share = |wholes: &BTreeSet<i64>, count: i64| {
            wholes.range(cents * count - count + 1..cents * count + count).next().is_some()
        };
        let is_scaled = |count: i64| {
            cents % count == 0 && is_unit(cents / count)
                || [&spoken, &self.totals].iter().any(|wholes| is_share(wholes, count))
        };
        let mut rates = self.percentages.0.iter().flat_map(|&rate| [rate, WHOLE - rate, WHOLE + rate]);
        let is_part =
            |rate| spoken.iter().any(|&base| (product(base, rate) / i128::from(WHOLE)).abs_diff(cents.into()) <= 1);
        is_sum(cents, recent)
            || is_pair(cents, &spoken, &spoken)
            || is_pair(cents, &spoken, &self.totals)
            || (2..=MOST_SHARES).any(is_scaled)
            || rates.any(is_part)
    }

    /// Whether `cents` follows from two values in the results. Whole amounts are too easily reached by chance, so
    /// they count only while the results hold few values.
    fn follows_from_results(&self, cents: i64) -> bool {
        let few: BTreeSet<_> =
            self.columns.values().flat_map(|column| &column.all).copied().take(SHORT_LIST + 1).collect();
        let mut columns = self.latest_keys.0.iter().map(|key| &self.columns[key]);
        let is_product = || few.iter().any(|&a| few.iter().any(|&b| product(a, b) == product(cents, 100)));
        let with_talk = few.iter().chain(self.spoken.iter().rev().take(RECENT)).copied().collect();
        let is_pair_in_a_column =
            cents % 100 != 0 && columns.any(|column| is_pair(cents, &column.latest.0, &column.all));
        let follows_from_few = || is_pair(cents, &few, &with_talk) || is_product() || few.contains(&(cents * 2));
        is_pair_in_a_column || few.len() <= SHORT_LIST && follows_from_few()
    }
}

/// Whether `cents` is the sum or the difference of one of `these` and one of `those`.
fn is_pair<'a>(cents: i64, these: impl IntoIterator<Item = &'a i64>, those: &BTreeSet<i64>) -> bool {
    these.into_iter().any(|&a| [cents - a, a - cents, a + cents].iter().any(|b| those.contains(b)))
}

/// Whether `cents` is the sum of `list`, or of some of its last few.
fn is_sum(cents: i64, list: &[i64]) -> bool {
    total(list) == cents || sums(&list[list.len().saturating_sub(SHORT_LIST)..]).contains(&cents)
}

fn total(list: &[i64]) -> i64 {
    list.iter().copied().fold(0, i64::saturating_add)
}

fn product(a: i64, b: i64) -> i128 {
    i128::from(a) * i128::from(b)
}

/// The sum of every subset of `list`.
fn sums(list: &[i64]) -> Vec<i64> {
    let mut sums = vec![0];
    for item in list {
        sums = sums.iter().flat_map(|&sum| [sum, sum + item]).collect();
    }
    sums
}
