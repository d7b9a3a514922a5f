// The tabs that a release is decided by: the scorecard, and the comparison with its gate.

function scorecard({ scorecard: { types } }) {
  const score = (type) => h(`div.score.${type.status}`,
    h("div", h("strong", type.description || type.id), h("small", h("code", type.id), " · ", prose(type.found))),
    type.rate ? rangeBar(type.rate, toneOf(type.status)) : h("span"),
    badge(type.status));
  const area = ([name, own]) => h("section.card.area", h("h2", name), h("div", own.map(score)));
  return browser({
    items: types,
    noun: "test type",
    text: (type) => [type.id, type.area, type.description].join(" "),
    filters: { status: (type) => [type.status], area: (type) => [type.area] },
    draw: (found) => [...new Set(found.map((type) => type.area))].map((name) => area([name, found.filter((type) => type.area === name)])),
  });
}

function comparison({ comparison: compared, gate }) {
  return [
    gate ? gateCard(gate) : card("Release gate", null, empty("Make the report with `--policy FILE` to hold the run against a gate.")),
    compared
      ? [parityCard(compared), checkpoints(compared)]
      : card("Comparison", null, empty("Make the report with `--baseline RUN` to hold the run against another.")),
  ];
}

function gateCard({ passed, rules }) {
  return card(["Release gate ", badge(passed ? "passed" : "failed")], "A rule that the run cannot decide is not met.",
    table(rules.toSorted(worstFirst((rule) => rule.status)), {
      Result: ({ status }) => badge(status === "not_evaluated" ? "undecided" : status),
      Rule: ({ rule }) => prose(rule),
      Found: ({ found }) => prose(found),
    }));
}

function parityCard({ baseline, parity: { status, message, measured, differences } }) {
  const verdict = { passed: "holds", failed: "broken" }[status] ?? status;
  const row = (label, share, tone) => [h("span.label", label), h(`span.track.${tone}`, span("i.bar", 0, share)), h("span.figure", percent(share))];
  return card([`Parity with ${baseline} `, badge(verdict)], prose(message),
    measured && h("div.chart",
      row("Within the baseline", measured.noise_floor[0], "neutral"),
      row("Within this run", measured.noise_floor[1], "neutral"),
      row("Across the two", measured.across, toneOf(status))),
    differences.length > 0 && table(differences, {
      Case: (difference) => link({ tab: "episodes", case: difference.case }, difference.case),
      Difference: ({ what }) => prose(what),
      Baseline: ({ shares }) => percent(shares[0]),
      "This run": ({ shares }) => percent(shares[1]),
    }));
}

function checkpoints(compared) {
  const tally = ({ passed, episodes }) => (episodes ? `${passed}/${episodes}` : "–");
  return browser({
    items: compared.checkpoints,
    noun: "checkpoint",
    text: (row) => [row.case, row.baseline.codes, row.candidate.codes].join(" "),
    filters: { change: (row) => [row.change] },
    draw: (found) => h("section.card", table(found, {
      Change: (row) => badge(row.change),
      Case: (row) => [link({ tab: "episodes", case: row.case }, row.case), h("small.id", `checkpoint ${row.checkpoint}`)],
      Baseline: (row) => tally(row.baseline),
      "This run": (row) => tally(row.candidate),
      "New codes": (row) => codeLinks(row.candidate.codes.filter((code) => !row.baseline.codes.includes(code))),
    })),
  });
}

