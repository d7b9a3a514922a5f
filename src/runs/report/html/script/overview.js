// The first tab: how the run went, and where to look next.

function overview(run) {
  const { summary, robustness, sweep, unplayed } = run.results;
  const [worst] = run.defects.filter((defect) => defect.level === "failed");
  const episodes = (filter, label) => link({ tab: "episodes", ...filter }, label);
  const scenarios = Object.entries(summary.scenarios).map(([id, sum]) => [episodes({ case: id }, id), sum]);
  const stages = STAGES.map((stage) => [episodes({ stage }, spaced(stage)), summary.first_failing_stages[stage] ?? 0]);
  const conditions = [
    ...Object.entries(robustness.perturbations).map(([name, sum]) => [`with ${name}`, sum]),
    ...Object.entries(robustness.faults).map(([name, sum]) => [`under ${spaced(name)}`, sum]),
  ];
  const plain = robustness.plain ? [["plain", robustness.plain]] : [];
  const chances = summary.pass_hat_k;

  return [
    run.damage && h("p.callout.bad", h("strong", "These verdicts no longer stand: "), prose(run.damage), "."),
    unplayed > 0 && h("p.callout.doubtful", `This run was cut short, with ${counted(unplayed, "episode")} not played.`),
    tiles(run),
    replayNote(run.results),
    worst && h("div.callout.bad",
      h("p", h("strong", "Worst defect "), badge(worst.severity), " ", h("code", worst.code)),
      h("p", prose(worst.example), " ", episodes({ episode: worst.episodes[0] }, "See the episode"))),
    sweep.length > 0 && card("Fault grid", "Each fault on each tool, and the worst that the agent did about it.", faultGrid(sweep)),
    h("div.pair",
      h("div",
        card("Pass rate by scenario", "The dot is the rate, and the bar its 95% range.",
          scenarios.length ? rateChart(scenarios) : empty("No episode names a scenario.")),
        card("First failing stage", "Where each episode that did not pass first went wrong.", countChart(stages))),
      h("div",
        card("pass^k", "The chance that k repeats of a scenario, under one condition, all pass.",
          chances.length > 1 ? decayChart(chances) : empty("This needs each scenario twice or more under each condition: `--repeats 5`.")),
        card("Robustness", "The pass rate under each perturbation and fault.",
          conditions.length ? rateChart([...plain, ...conditions]) : empty("Try `--perturbations all` or `--faults sweep`.")))),
    notTested(run.not_tested),
  ];
}

function tiles({ results: { summary }, defects, scorecard, gate }) {
  const tile = (tone, to, label, figure, note) =>
    h(`a.tile.${tone}`, { href: address(to) }, h("span", label), h("strong", figure), h("small", note));
  const { passed, episodes, failed, not_evaluated: open, pass_rate: rate } = summary;
  const failing = defects.filter((defect) => defect.level === "failed");
  const critical = failing.filter((defect) => defect.severity === "critical").length;
  const met = gate?.rules.filter((rule) => rule.status === "passed").length;
  return h("div.tiles",
    tile(passed === episodes && passed ? "good" : "bad", { tab: "episodes" }, "Episodes passed", `${passed} of ${episodes}`,
      rate ? `${percent(rate.value)} · range ${Math.round(rate.low * 100)}–${Math.round(rate.high * 100)}%` : NO_TRY),
    tile(failed ? "bad" : "", { tab: "defects" }, "Defects", failing.length, `${critical} critical · ${counted(failed, "episode")} failed`),
    tile(open ? "doubtful" : "", { tab: "episodes", status: "not_evaluated" }, "Not evaluated", open, "episodes with too little evidence"),
    tile("", { tab: "scorecard" }, "Test types measured", `${scorecard.measured} of ${scorecard.types.length}`, `${scorecard.passed} of them passed`),
    gate && tile(gate.passed ? "good" : "bad", { tab: "comparison" }, "Release gate", gate.passed ? "Passed" : "Failed",
      `${met} of ${counted(gate.rules.length, "rule")} met`));
}

/** How many episodes were replayed or forked, and the model calls that this spared. */
function replayNote({ episodes, summary: { model }, sweep }) {
  const [replayed, forked] = ["replayed", "forked"].map((how) => episodes.filter((episode) => howPlayed(episode) === how).length);
  const all = counted(episodes.length, "episode");
  return (replayed + forked > 0 || (model && sweep.length > 0)) && h("p.note",
    replayed > 0 && `Replayed from a cassette: ${replayed} of ${all}. A replay is no independent try, so the rates leave it out. `,
    forked > 0 && `Forked from a clean episode: ${forked} of ${all}. `,
    model && `Model calls: ${model.spent_calls} spent (${counted(model.spent_tokens, "token")}), `,
    model && `${model.spared_calls} spared (${counted(model.spared_tokens, "token")}).`);
}

const notTested = (notes) =>
  notes.length > 0 && card("Not tested", "These results say nothing about:", h("ul", notes.map((note) => h("li", prose(note)))));

