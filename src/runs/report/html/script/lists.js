// The tabs that list things: cases, episodes and defects.

const WORST_FIRST = ["fail", "failed", "flaky", "not_evaluated", "pass", "passed", "not_asked"];
const worstFirst = (of) => (a, b) => WORST_FIRST.indexOf(of(a)) - WORST_FIRST.indexOf(of(b));

function cases(run) {
  return browser({
    items: run.cases.toSorted(worstFirst((item) => item.standing)),
    noun: "case",
    text: (item) => [item.name, ...item.codes].join(" "),
    filters: { status: (item) => [item.standing], code: (item) => item.codes },
    draw: (found) => h("section.card", table(found, {
      Result: (item) => badge(item.standing),
      Case: (item) => link({ tab: "episodes", case: item.name }, item.name),
      Passed: (item) => `${item.passed}/${item.episodes.length}`,
      "Rate and range": (item) => (item.rate ? rangeBar(item.rate, toneOf(item.standing)) : h("small", NO_TRY)),
      Codes: (item) => codeLinks(item.codes),
    })),
  });
}

function episodes(run) {
  const { episode: id, ...filters } = view();
  if (id) return episodePage(run, run.episodes.get(id), filters);
  const said = (episode) => episode.rows.flatMap((row) => row.events).flatMap((event) =>
    [event.title, event.text, event.result, event.columns?.map(Object.values)]);
  return browser({
    items: [...run.episodes.values()].sort(worstFirst((episode) => episode.status)),
    noun: "episode",
    text: (episode) => [episode.id, episode.case, episode.codes, findingsOf(episode).map((found) => found.message), said(episode)].join(" "),
    filters: {
      status: (episode) => [episode.status],
      case: (episode) => [episode.scenario, episode.case],
      stage: (episode) => [episode.first_failing_stage],
      code: (episode) => episode.codes,
    },
    draw: (found) => h("section.card", table(found, {
      Result: (episode) => [badge(episode.status), howPlayed(episode) && [" ", badge(howPlayed(episode))]],
      Episode: (episode) => [link({ ...view(), episode: episode.id }, episode.case), h("small.id", episode.id)],
      Stages: (episode) => stageStrip(episode.checkpoints),
      Codes: (episode) => codeLinks(episode.codes),
    })),
  });
}

/** The five stages, each at its worst checkpoint. */
function stageStrip(checkpoints) {
  const signs = { passed: "✓", failed: "✕", not_evaluated: "?", not_asked: "–" };
  const stage = (name) => {
    const [status] = checkpoints.map((checkpoint) => checkpoint.stages[name]).sort(worstFirst((own) => own));
    return h(`span.${toneOf(status)}`, { title: `${spaced(name)}: ${spaced(status)}` }, `${signs[status]} ${spaced(name)}`);
  };
  return h("span.stages", STAGES.map(stage));
}

function defects(run) {
  if (!run.defects.length) return h("section.card", empty("This run has no findings."));
  const few = (names) => names.slice(0, 8).join(", ") + (names.length > 8 ? ` and ${names.length - 8} more` : "");
  const fact = (name, value) => value && [h("dt", name), h("dd", value)];
  const draw = (defect) => h("section.card.defect",
    h("h2", badge(defect.severity), defect.level !== "failed" && badge(defect.level), h("code", defect.code),
      defect.subject && h("span", "on ", h("code", defect.subject))),
    h("p", prose(defect.example), " ", link({ tab: "episodes", episode: defect.episodes[0] }, "See the episode")),
    h("dl",
      fact("Seen in", [counted(defect.episodes.length, "episode"), defect.scenarios.length > 0 && ` of ${few(defect.scenarios)}`]),
      fact("Under", few(defect.faults)),
      fact("What to do", prose(defect.remedy)),
      fact("Play it again", defect.command && h("code", defect.command))));
  return browser({
    items: run.defects,
    noun: "defect",
    text: (defect) => [defect.id, defect.example, defect.scenarios, defect.faults].join(" "),
    filters: { severity: (defect) => [defect.severity], code: (defect) => [defect.code] },
    draw(found) {
      const list = h("div");
      return [list, paged(list, found, draw)];
    },
  });
}

