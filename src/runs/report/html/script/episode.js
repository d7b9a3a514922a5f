// One episode: what the agent reported, beside what the other sources recorded.

const LANES = {
  agent: ["Agent", "what it was told, and reported"],
  spans: ["Spans", "what it traced"],
  wire: ["Wire", "what the relays saw"],
  state: ["State", "what changed"],
};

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
      h("div.heading", h("div", h("h2", badge(episode.status), " ", episode.case), h("small.id", episode.id)),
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

function timeline(rows, findings) {
  const lanes = Object.keys(LANES).filter((lane) => rows.some((row) => row.events.some((event) => event.lane === lane)));
  const draw = ({ turn, events }, place) => {
    // Where SE-01 objects to a call that one side lacks, the gap is the point.
    const disputed = events.flatMap((event) => event.findings).some((at) => /OMITTED|INVENTED/.test(findings[at].code));
    const cell = (lane) => {
      const own = events.filter((event) => event.lane === lane);
      const gap = disputed && !own.length && lane !== "state" && h("div.event.gap", "No such call");
      return h(`div.lane.${lane}`, own.map((event) => eventCard(event, findings)), gap);
    };
    const isNewTurn = rows.at(-1).turn > 0 && turn !== rows[place - 1]?.turn;
    return [isNewTurn && h("div.turn", `Turn ${turn + 1}`), h("div.row", lanes.map(cell))];
  };
  const head = lanes.map((lane) => h("div", h("strong", LANES[lane][0]), " ", h("small", LANES[lane][1])));
  return h("div.timeline", h("div.row.head", head), rows.map(draw));
}

function eventCard(event, findings) {
  const { kind, title, text, outcome, seen, fault, result, subject, record } = event;
  const [tone = ""] = event.findings.map((at) => toneOf(findings[at].level)).sort();
  const isSpeech = kind === "input" || kind === "reply";
  const summary = [
    h("span.top",
      isSpeech ? h("strong", kind === "input" ? "Asked" : "Replied") : h("code.name", kind === "handoff" && "handoff to ", title),
      outcome && badge(outcome),
      fault && h("span.badge.injected", `injected: ${spaced(fault)}`),
      seen !== outcome && badge("warning", `agent saw: ${spaced(seen)}`),
      h("span.flags", event.findings.map((at) => flag(findings[at], at)))),
    h(isSpeech ? "span.speech" : "code.value", text),
  ];
  return h(`details.event.${tone}`,
    h("summary", summary),
    result && h("code.value", `→ ${result}`),
    h("small", `Record ${record}`, subject && ` · for ${subject}`));
}

