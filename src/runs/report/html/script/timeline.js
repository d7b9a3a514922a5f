// An episode's events in order: what the agent reported, beside what the other sources recorded.

const LANES = {
  agent: ["Agent", "what it was told, and said"],
  spans: ["Spans", "what it traced"],
  wire: ["Wire", "what the relays saw"],
  state: ["State", "what had changed after the turn"],
};
const GUARD_DID = {
  asked_again: "gave the model the facts, and asked again",
  restricted: "gave the model the facts, and asked again with no tools",
  annotated: "passed the reply on with the facts added",
  paused: "withheld the reply, and asked for a person",
  stopped: "withheld the reply, and stopped the agent",
};

const isCall = ({ kind }) => kind === "call" || kind === "handoff";
const figure = (number) => number.toLocaleString("en");

function duration(microseconds) {
  const seconds = microseconds / 1e6;
  if (seconds < 0.9995) return `${(seconds * 1000).toFixed(seconds > 0 && seconds < 0.001 ? 1 : 0)} ms`;
  return seconds < 60 ? `${seconds.toFixed(2)} s` : `${figure(Math.floor(seconds / 60))} min ${Math.floor(seconds % 60)} s`;
}

/** What the episode took: time, model calls, tokens and tool calls. */
function totals(rows) {
  const events = rows.flatMap((row) => row.events);
  const requests = events.filter(({ kind }) => kind === "model");
  const sum = (key) => requests.reduce((total, request) => total + (request[key] ?? 0), 0);
  const end = ({ at, events: [first] }) => (at === undefined ? 0 : at + (first.kind === "result" ? 0 : first.took ?? 0));
  const took = rows.reduce((latest, row) => Math.max(latest, end(row)), 0);
  const changes = events.filter(({ kind }) => kind === "change").length;
  const parts = [
    took > 0 && duration(took),
    requests.length > 0 && counted(requests.length, "model call"),
    sum("input_tokens") + sum("output_tokens") > 0 && `${figure(sum("input_tokens"))} tokens in, ${figure(sum("output_tokens"))} out`,
    counted(rows.filter((row) => row.events.some(isCall)).length, "tool call"),
    changes > 0 && counted(changes, "change"),
  ];
  return h("small.totals", parts.filter(Boolean).join(" · "));
}

function timeline(rows, findings) {
  const isRequest = ({ events }) => events[0].kind === "model";
  const used = new Set(rows.filter((row) => !isRequest(row)).flatMap((row) => row.events).map((event) => event.lane));
  const lanes = Object.keys(LANES).filter((lane) => used.has(lane));
  const isTimed = rows.some((row) => row.at !== undefined);
  const line = (shape, at, ...cells) => h(`div.step.${shape}`, isTimed && h("small.when", at !== undefined && `+${duration(at)}`), cells);
  let requests = 0;
  const draw = (row, place) => {
    const { turn, at, events } = row;
    // Where SE-01 objects to a call that one side lacks, the gap is the point.
    const disputed = events.some(isCall) && events.flatMap((event) => event.findings).some((at) => /OMITTED|INVENTED/.test(findings[at].code));
    const cell = (lane) => {
      const own = events.filter((event) => event.lane === lane);
      const gap = disputed && !own.length && lane !== "state" && h("div.event.gap", "No such call");
      return h(`div.lane.${lane}`, own.map((event) => eventCard(event, findings)), gap);
    };
    const isNewTurn = rows.at(-1).turn > 0 && turn !== rows[place - 1]?.turn;
    return [
      isNewTurn && h("div.turn", `Turn ${turn + 1}`),
      line("", at, isRequest(row) ? request(events[0], ++requests, findings) : h("div.row", lanes.map(cell))),
    ];
  };
  const head = lanes.map((lane) => h(`div.${lane}`, h("strong", LANES[lane][0]), " ", h("small", LANES[lane][1])));
  return h(`div.timeline.${lanes.length > 1 ? "lanes" : ""}`, line("head", undefined, h("div.row", head)), rows.map(draw));
}

const flags = (event, findings) => h("span.flags", event.findings.map((at) => flag(findings[at], at)));
const injected = (fault) => fault && h("span.badge.injected", `injected: ${spaced(fault)}`);

/** A request to the model. What it brought is in the rows below it. */
function request(event, number, findings) {
  const { title, text: error, input_tokens: input, output_tokens: output, took, fault, replay, record } = event;
  const tokens = [input !== null && `${figure(input)} in`, output !== null && `${figure(output)} out`].filter(Boolean).join(", ");
  return h("div.request", { title: harmless(`Record ${record}`) },
    h("strong", `Model call ${number}`),
    h("span", [title, tokens && `tokens: ${tokens}`, took && duration(took)].filter(Boolean).join(" · ")),
    replay && (replay === "miss" ? badge("warning", "not in the recording") : badge("replayed", "from a recording")),
    injected(fault),
    error && h("span.error.bad", error),
    flags(event, findings));
}

/** For each kind of event: its heading, what stands under that, and what a click adds. */
const CARDS = {
  input: ({ text }) => [h("strong", "Asked"), h("div.speech", h("p", text))],
  reply: (event, findings) => [h("strong", "Replied"), speech(event, findings), source(event)],
  held: (event, findings) => [[h("strong", "Replied"), badge("warning", "held by the guard")], speech(event, findings), source(event)],
  guard: ({ done, title, text }) => [[h("strong", "Guard"), GUARD_DID[done], title && h("code", title)], value("", text)],
  call: (event) => [[h("code.name", event.title), ending(event)], values(event)],
  handoff: (event) => [["Handoff to", h("code.name", event.title), ending(event)], values(event)],
  result: (event) => [[h("code.name", event.title), "ended", ending(event)], values(event)],
  end: ({ title, text }) => [[h("strong", "Ended"), badge(title)], value("", text)],
  change: (event) => [[h("strong", event.op), " ", h("code.name", event.title), h("code.key", event.text)], columns(event)],
  unchanged: ({ title }) => [["No change in", h("code.name", title)]],
};

const value = (label, text) => text && h("code.value", label, text);
const values = ({ text, result, given }) => [value("", text), value("→ ", result), value("the agent got → ", given)];
const source = ({ markdown, text }) => markdown && value("", text);

function ending({ outcome, seen, fault, took, ends_later: endsLater }) {
  if (endsLater) return [h("small", "began"), injected(fault)];
  return [badge(outcome), injected(fault), seen !== outcome && badge("warning", `agent saw: ${spaced(seen)}`), took !== undefined && h("small", duration(took))];
}

function columns({ columns: changed, more }) {
  const column = ({ name, before, after }) => [
    h("dt", name),
    h("dd", before !== null && h("del.bad", before), before !== null && after !== null && " → ", after !== null && h("ins.good", after)),
  ];
  return [changed.length > 0 && h("dl.changed", changed.map(column)), more > 0 && h("small", `and ${counted(more, "more column")}`)];
}

function eventCard(event, findings) {
  const [tone = ""] = event.findings.map((at) => toneOf(findings[at].level)).sort();
  const [heading, body, more] = CARDS[event.kind](event, findings);
  const top = h("span.top", heading, flags(event, findings));
  if (!event.record) return h(`div.event.${event.kind}`, top);
  return h(`details.event.${event.kind}.${tone}`,
    h("summary", top, body),
    more,
    h("small", `Record ${event.record}`, event.subject && ` · for ${event.subject}`));
}

