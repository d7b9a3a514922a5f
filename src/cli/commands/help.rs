//! The first page of `seamline --help`: the commands in groups, with those that most people need first.

use clap::builder::styling::Styles;

pub(super) const EXAMPLES: &str = "Examples:
  seamline watch -- python agent.py
  seamline report latest";

/// A heading, and a line on each of its commands.
type Group = (&'static str, &'static [(&'static str, &'static str)]);

pub(super) const GROUPS: &[Group] = &[
    (
        "Start here",
        &[
            ("watch", "Run an agent's command as it is, and judge what it really did"),
            ("show", "List the runs, or see every step of one"),
            ("report", "Write a run as a web page, or as Markdown for a pull request"),
            ("init", "Draft a catalog and a gate, or set up CI or a coding agent's hook"),
            ("gate", "Decide by a policy whether a run may be released"),
        ],
    ),
    (
        "Test an agent",
        &[
            #[cfg(feature = "demo")]
            ("demo", "See Seamline at work on a built-in example, with no key"),
            ("run", "Play a catalog's scenarios against an agent, also under faults"),
            ("validate", "Check catalogs and other files for mistakes"),
            ("translate", "Turn promptfoo tests or a suite catalog into a catalog"),
            #[cfg(feature = "demo")]
            ("example", "Run one of the built-in example systems"),
        ],
    ),
    (
        "Record and judge",
        &[
            ("up", "Run all the relays and state observers of a mesh file"),
            ("proxy", "Relay one server's traffic, and record it"),
            ("import", "Add transcripts, or the logs of coding agents, to the evidence"),
            ("judge", "Judge recorded evidence, or sum up a period of live traffic"),
            ("hook", "Send a coding agent back to work if it ends with a false claim"),
            ("annotate", "Have a model read what each reply claims, for the judge to check"),
            ("log", "Read, verify, prune, ship and export evidence"),
        ],
    ),
    (
        "Look into results",
        &[
            ("compare", "Find what got worse between two runs"),
            ("defects", "List what went wrong in a run, grouped by cause"),
            ("console", "Browse and compare runs in a browser"),
            ("check", "Hold a run or a log against a contract, a budget and more"),
            ("scorecard", "Show which kinds of test a run measured, and how each went"),
            ("pack", "Say whether a named set of scenarios is ready"),
            ("calibrate", "Measure a grader against labelled replies"),
            ("junit", "Write a run as JUnit XML"),
            ("trace", "Export and verify signed TRACE records"),
        ],
    ),
    (
        "Housekeeping",
        &[
            ("keys", "Make the keys, and print the one that verifies evidence"),
            ("health", "Ask a sidecar whether it is ready"),
            ("merge", "Put the results of `judge --shard` together"),
            ("gc", "Delete old runs"),
            ("mcp", "Serve these commands as MCP tools"),
            ("completions", "Print the completions for a shell"),
        ],
    ),
];

/// The template for clap, which by itself lists commands under one heading.
pub(super) fn template() -> String {
    let styles = Styles::default();
    let (heading, literal) = (styles.get_header(), styles.get_literal());
    let mut page = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (title, commands) in GROUPS {
        page += &format!("\n{heading}{title}:{heading:#}\n");
        for (name, summary) in *commands {
            page += &format!("  {literal}{name:11}{literal:#}  {summary}\n");
        }
    }
    page + &format!("\n{heading}Options:{heading:#}\n{{options}}{{after-help}}")
}
