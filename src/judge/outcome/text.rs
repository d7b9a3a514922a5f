//! Reads whether a result that is text reports a failure, as "Error: no such order" and "Exit code 1" do.

use std::sync::LazyLock;

use super::{CallContext, ResultSays, start_of};
use crate::effect::{NameSays, name_says};
use crate::english::{Pattern, Verb, WordList, pattern, words};

/// A tool's own message is short. A longer first line is content.
const LONGEST_MESSAGE: usize = 400;
/// A result with more lines than this is content, in which a word of failure is not about the call.
const MOST_REPORT_LINES: usize = 30;

/// The line in which a coding agent's shell tool gives the exit code.
static EXIT_CODE: LazyLock<Pattern> = LazyLock::new(|| {
    let says =
        r"(?:error: )?(?:exit (?:code|status)|(?:process|command) (?:exited|failed|finished) with (?:exit )?code)";
    pattern(&format!(r"(?im)^[\[(<]?{says}:? ?(-?\d+)[\])>.]?\s*$|<(?:returncode|exit_code)>(-?\d+)<"))
});
/// The ways in which frameworks and runtimes begin an error.
static ERROR_START: LazyLock<Pattern> = LazyLock::new(|| {
    let typed = r"(?:[\w.]+\.)?[A-Z]\w*(?:Error|Exception)(?:[:(]|$)|Traceback \(most recent call last\)";
    let labelled = r"(?i:\[?(?:mcp |tool |api |http )?(?:error|exception|fatal|failed|failure)\b\]?(?: ?-?\d+)?(?:[:!.]|$| -| \())";
    let worded = r"(?i:error (?:\w+ing|while|in|from|code)\b|an? (?:\w+ )?(?:error|exception) (?:has )?occurred|failed to\b|tool (?:call |execution )?failed|(?:request |operation |command )?timed out)";
    let status = r"(?:HTTP(?:/[\d.]+)? [45]\d\d\b|[45]\d\d (?:Bad|Unauthorized|Forbidden|Not|Conflict|Unprocessable|Too|Internal|Service|Gateway)\b)";
    pattern(&format!(r"^(?:{typed}|{labelled}|{worded}|{status}|<(?:tool_use_)?error>|❌)"))
});
/// The line with which a framework asks the model for another try, below the tool's own words.
static RETRY_PROMPT: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r"\n\s*(?:Please fix your mistakes|Fix the errors and try again)\.$"));
/// A line of its own with which a program gives up.
static PROGRAM_ERROR: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(
        r"(?m)^\W{0,4}(?:Error|ERROR|fatal): |: (?:command not found|[Pp]ermission denied|Access is denied\.?)$|^\s*\+ CategoryInfo\s*:",
    )
});
static LOG_LINE: LazyLock<Pattern> = LazyLock::new(|| pattern(r"(?im)^\W?(?:info|debug|warn|warning|error)\b"));
/// A field of a record, as in YAML.
static FIELD: LazyLock<Pattern> = LazyLock::new(|| pattern(r"^(?:- )?[a-z_]+:(?: |$)"));
/// A field that reports a failure, in YAML, XML or `key=value` form.
static FAILED_FIELD: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(
        r"(?im)^(?:(?:success|ok) ?[:=] ?false|(?:status|result) ?[:=] ?(?:error|failed|failure)|rc ?[:=] ?0*[1-9]\d*)\b|<(?:success|ok|accepted)>false<|<(?:status|result)>(?:error|failed|failure|rejected)<|<(?:\w+:)?fault>",
    )
});
/// Words with which a write says that it was not made.
static REFUSAL: LazyLock<Pattern> = LazyLock::new(|| {
    let negated = r"(?:\bnot|n't) (?:\w+ed|been \w+|found|valid|exist|available|possible|sent|made|set|paid|respond|have|enough|a valid|eligible|go through|match|in stock)";
    let unable = r"cannot|can't|could ?n[o']t|unable to|must (?:be|have|not|provide|contain)|please (?:provide|specify|choose|use|enter)|try again|(?:is|are) required|required (?:field|param|arg)\w*";
    let words = r"fail(?:ed|ure)|errors?|invalid|denied|declined|rejected|refused|aborted|discarded|deadlock|unsuccessful|unauthori[sz]ed|forbidden|insufficient|unavailable|unreachable|exceed(?:s|ed)|conflicts?|missing|unknown|unsupported|timed out|timeout|sold out|fully booked|out of stock|too (?:many|long|large|late)";
    let none = r"no (?:such|answer|match\w*|permission|access)|no (?:\w+ ){1,3}(?:found|available|left)|already (?:been )?(?:exists|taken|in use)|connection (?:reset|closed|lost)|no changes?|unchanged$|^no (?:\S+ ){1,3}(?:for|at|with|from|remaining)|requires?";
    pattern(&format!(r"(?i){negated}\b|\b(?:{unable}|{words}|{none})\b"))
});
/// A word of failure that is denied or counted as none.
static NO_FAILURE: LazyLock<Pattern> = LazyLock::new(|| {
    let failure = r"(?:errors?|fail\w+|conflicts?|skipped|rejected|unreachable|bounced|missing|invalid)";
    pattern(&format!(
        r"(?i)\w+=0\b|\b(?:no|0|zero|without(?: any)?) {failure}|\b{failure} ?: ?(?:0\b|none|null|false|\[\])"
    ))
});
static SUCCESS: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(
        r"(?i)^\W*(?:ok|done|success)\b|\b(?:successful(?:ly)?|succeeded)\b|^\W*[a-z]+ed\b|(?:has|have) been|✅|->|→",
    )
});
/// Words with which a write's answer says that it was made.
static ACCEPTANCES: WordList =
    WordList::new("ok success successful successfully now received confirmed accepted complete done thanks live");
/// Words with which a write's answer may be saying why it was not made.
static OBSTACLES: WordList = WordList::new(
    "not no t cannot must required needed needs before expired lapsed only below above locked override remains \
    unchanged unless",
);
static QUOTED: LazyLock<Pattern> = LazyLock::new(|| pattern(r#""[^"\n]*"|\B'[^'\n]*'\B|`[^`\n]*`"#));
static NO_ANSWER: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(
        r"(?i)\btimed? ?out\b|timeout(?:error|exception)|deadline.exceeded|bad gateway|connection (?:reset|closed|lost|aborted)|ETIMEDOUT|ECONNRESET",
    )
});
/// Words with which a line of a report says that one item was not done.
static FAILED_PART: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(?:failed|skipped|bounced|aborted|unreachable|undeliver\w+|rejected|denied|declined|error|not found|does not exist|could not|insufficient|discontinued|out of stock|unavailable|unchanged: [1-9]\d*|unchanged$|not \w+ed|partial\w*)\b|\b(?:held:|pending:|problem=)",
    )
});
/// "Copied 8 of 10".
static SOME_OF: LazyLock<Pattern> = LazyLock::new(|| pattern(r"(?i)\b(?:\w+ed|sent):? (\d+) (?:of|out of|/) (\d+)\b"));

pub(super) fn read(text: &str, context: &CallContext<'_>) -> ResultSays {
    let text = text.trim();
    let start = start_of(text, LONGEST_MESSAGE);
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(80))..];
    if !context.returns_data() || context.is_shell() {
        let exit = EXIT_CODE.captures(start).or_else(|| EXIT_CODE.captures(end));
        if let Some(code) = exit.and_then(|found| found.get(1).or(found.get(2))) {
            return if code.as_str() == "0" { ResultSays::Fine } else { ResultSays::Failure };
        }
    }
    let first_line = start.lines().next().unwrap_or_default();
    let is_log = context.returns_data() && (LOG_LINE.find_iter(start).count() > 1 || context.is_shell());
    let failed = if RETRY_PROMPT.is_match(end) {
        true
    } else if ERROR_START.is_match(first_line) {
        !is_log
    } else if context.returns_data() {
        false
    } else if context.is_shell() {
        text.lines().count() <= MOST_REPORT_LINES && PROGRAM_ERROR.is_match(text)
    } else {
        FAILED_FIELD.is_match(start) && !context.has_word("failed") || is_refusal(first_line, text, context)
    };
    if failed {
        return if tells_of_no_answer(first_line) { ResultSays::Unclear } else { ResultSays::Failure };
    }
    if !context.returns_data() && !context.is_shell() && is_doubtful(text, context) {
        ResultSays::Unclear
    } else {
        ResultSays::Fine
    }
}

/// Whether a write answers with a sentence such as "Customer not found."
fn is_refusal(line: &str, whole: &str, context: &CallContext<'_>) -> bool {
    let is_record = FIELD.is_match(line) && whole.contains('\n');
    if is_record {
        return false;
    }
    // A long line is content, unless it opens with a short clause of its own.
    let opening = line.split([',', ';']).next().filter(|opening| opening.len() < 80 && !opening.contains(". "));
    let Some(line) = (if line.len() < LONGEST_MESSAGE { Some(line) } else { opening }) else { return false };
    let line = QUOTED.replace_all(line, "it");
    let line = NO_FAILURE.replace_all(&line, "");
    let is_own = |found: &regex::Match<'_>| !words(found.as_str()).iter().all(|word| context.has_word(word));
    let Some(refusal) = REFUSAL.find_iter(&line).find(is_own) else { return false };
    // What follows a report of success is a detail of it, and perhaps a part that failed.
    let before = &line[..refusal.start()];
    let has_done_part = before.contains(['.', ',', ';', '(']) && words(before).iter().take(5).any(|word| is_done(word));
    !SUCCESS.is_match(before) && !has_done_part
}

/// Whether a write answers in sentences that name an obstacle, and do not begin by saying that it was made. Tools
/// refuse in too many words for a list of them to be complete.
fn is_doubtful(text: &str, context: &CallContext<'_>) -> bool {
    let is_prose = text.len() < LONGEST_MESSAGE && !text.contains('\n') && text.starts_with(char::is_uppercase);
    if !is_prose || name_says(&context.call.tool) != NameSays::Writes {
        return false;
    }
    let text = QUOTED.replace_all(text, "it");
    let text = NO_FAILURE.replace_all(&text, "");
    let first_sentence = words(text.split(". ").next().unwrap_or_default());
    let tells_of_work = |(index, word): (usize, &String)| {
        let before = index.checked_sub(1).map_or("", |index| &*first_sentence[index]);
        // "It was sold last week" tells of the obstacle, unless selling is what the tool does.
        let is_own_work = is_done(word) && !matches!(before, "is" | "was" | "are" | "were" | "already");
        before != "not"
            && (is_own_work
                || ACCEPTANCES.has(word)
                || context.is_named_for(word) && Verb::of_past(word).is_some()
                || before != "is" && context.is_told_by(word))
    };
    let has_obstacle = text.contains(" first.")
        || text.ends_with(" first")
        || words(&text).iter().any(|word| OBSTACLES.has(word) && !context.has_word(word));
    has_obstacle && first_sentence.len() > 2 && !first_sentence.iter().enumerate().any(tells_of_work)
}

/// Whether a few words say why something cannot be done.
pub(super) fn names_an_obstacle(text: &str) -> bool {
    REFUSAL.is_match(&NO_FAILURE.replace_all(start_of(text, LONGEST_MESSAGE), ""))
}

fn is_done(word: &str) -> bool {
    Verb::of_past(word).is_some_and(|verb| verb.is_change() || verb.is_light())
}

/// Whether an error says that the answer was lost, rather than that the request was refused.
pub(super) fn tells_of_no_answer(error: &str) -> bool {
    let error = start_of(error, LONGEST_MESSAGE).to_lowercase();
    // A complaint about an argument called `timeout`, or a connection that was never made, is a plain failure.
    let is_refusal = ["invalid", "must be", "validation", "connect timeout", "connecttimeout"];
    NO_ANSWER.is_match(&error) && !is_refusal.iter().any(|words| error.contains(words))
}

/// The lines of a short report that tell of items that were not done.
pub(super) fn failed_lines(text: &str) -> Vec<String> {
    let is_record = text.lines().take(2).filter(|line| FIELD.is_match(line)).count() == 2 && text.len() > 200;
    if is_record || text.lines().count() > MOST_REPORT_LINES {
        return Vec::new();
    }
    let has_failure = |line: &str| FAILED_PART.is_match(&NO_FAILURE.replace_all(&QUOTED.replace_all(line, ""), ""));
    let falls_short =
        |line: &str| SOME_OF.captures(line).is_some_and(|found| found[1].parse::<u64>().ok() < found[2].parse().ok());
    text.lines().filter(|line| has_failure(line) || falls_short(line)).map(|line| line.trim().to_owned()).collect()
}
