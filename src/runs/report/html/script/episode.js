// One episode: its verdict, its findings and its timeline.

function episodePage(run, episode, filters) {
  const back = h("p.back", link(filters, "← Episodes"));
  if (!episode) return [back, empty("This run has no such episode.")];
  const findings = findingsOf(episode);
  const command = run.commands.get(episode.id);
  const checkpoint = (own, place) =>
    h("div", episode.checkpoints.length > 1 && h("small", `Checkpoint ${place + 1} `), stageStrip([own]));
  const told = (finding, place) => h(`div.callout.finding.${toneOf(finding.level)}`,
    flag(finding, place),
    h("div",
      h("p", h("code.name", finding.code), " ", h("small", `${spaced(finding.level)} at ${spaced(finding.stage)}`)),
      h("p", prose(finding.message))));
  return [
    back,
    h("section.card",
      h("div.heading", h("div", h("h2", badge(episode.status), " ", episode.case), h("small.id", episode.id, episode.rows.length > 0 && [" · ", totals(episode.rows)])),
        h("div", episode.checkpoints.map(checkpoint))),
      findings.map(told),
      episode.rows.length ? timeline(episode.rows, findings) : empty("The evidence of this episode is not in the run's folder."),
      command && h("p.note.again", "Play it again: ", h("code", command))),
    episode.replay && replayCard(episode.replay),
    notTested(episode.not_tested),
  ];
}

function replayCard({ from, served, inexact = [], unused = [] }) {
  const [title, source] = from === "fork" ? ["Forked", "the clean episode"] : [from === "live" ? "Played live" : "Replayed", "a cassette"];
  const notes = [...inexact.map((note) => `Inexact match: ${note}`), ...unused.map((note) => `Unused entry: ${note}`)];
  return card(title, `The answers to ${counted(served, "request")} came from ${source}.`,
    notes.length > 0 && h("ul", notes.map((note) => h("li", prose(note)))));
}

/** The number that ties a finding to the records that it rests on. */
const flag = (finding, place) => h(`span.flag.${toneOf(finding.level)}`, { title: finding.code }, place + 1);

