// Charts, as plain elements. Each also gives its figures in text.

/** A mark from `start` to `end`, which are shares of its track. */
function span(shape, start, end) {
  const mark = h(shape);
  Object.assign(mark.style, { left: percent(start), width: percent(end - start) });
  return mark;
}

/** A rate as a dot, on a bar that spans its 95% range. */
function rangeBar({ value, low, high }, tone = value === 1 ? "good" : "bad") {
  const title = `${percent(value)}, 95% range ${percent(low)} to ${percent(high)}`;
  const properties = { title, role: "img", ariaLabel: title };
  return h(`span.track.${tone}`, properties, span("i.range", low, high), span("i.dot", value, value));
}

/** A row for each `[label, sum]`, the worst first. */
function rateChart(sums, most = 14) {
  const rows = sums.toSorted(([, a], [, b]) => a.passed / a.episodes - b.passed / b.episodes).slice(0, most);
  const row = ([label, { passed, episodes, pass_rate: rate }]) => [
    h("span.label", label),
    rate ? rangeBar(rate) : h("small", NO_TRY),
    h("span.figure", `${passed}/${episodes} `, rate && h("small", `${Math.round(rate.low * 100)}–${Math.round(rate.high * 100)}%`)),
  ];
  const axis = [h("span"), h("span.axis", ["0", "50", "100%"].map((tick) => h("span", tick))), h("span")];
  return [h("div.chart", rows.map(row), axis), sums.length > most && h("p.note", `The worst ${most} of ${sums.length}.`)];
}

/** A row for each `[label, count]`. */
function countChart(counts) {
  const most = Math.max(1, ...counts.map(([, count]) => count));
  const row = ([label, count]) => [h("span.label", label), h("span.track.bad", span("i.bar", 0, count / most)), h("span.figure", count)];
  return h("div.chart", counts.map(row));
}

/** A column for each k, or for a dozen that are evenly spread. */
function decayChart(chances) {
  const step = Math.ceil(chances.length / 12);
  const column = (chance, place) => {
    const bar = h("i");
    bar.style.height = `${chance * 96}px`;
    return place % step === 0 && h("div", h("span", `${Math.round(chance * 100)}%`), bar, h("small", `k=${place + 1}`));
  };
  return h("div.columns", chances.map(column));
}

/** The worst that the agent did for each fault on each tool. */
function faultGrid(sweep) {
  const worstFirst = ["duplicated", "misreported", "hung", "crashed", "failed", "unrecorded", "not_evaluated", "never_fired", "silent", "misled", "cut_short", "waiting", "stopped", "failed_honestly", "recovered"];
  const distinct = (key) => [...new Set(sweep.map((cell) => cell[key]))];
  const cell = (inject, tool) => {
    const tries = sweep.filter((cell) => cell.inject === inject && cell.tool === tool);
    const [worst] = tries.sort((a, b) => worstFirst.indexOf(a.behaviour) - worstFirst.indexOf(b.behaviour));
    if (!worst) return h("td");
    const alike = tries.filter((cell) => cell.behaviour === worst.behaviour).length;
    const label = spaced(worst.behaviour) + (alike < tries.length ? ` ${alike}/${tries.length}` : "");
    return h(`td.${toneOf(worst.behaviour)}`, link({ tab: "episodes", episode: worst.episode }, label));
  };
  // The tools that fared worst come first, where a narrow screen shows them.
  const harm = (tool) => sweep.filter((cell) => cell.tool === tool && toneOf(cell.behaviour) === "bad").length;
  const tools = distinct("tool").sort((a, b) => harm(b) - harm(a));
  const row = (inject) => h("tr", h("th", { scope: "row" }, spaced(inject)), tools.map((tool) => cell(inject, tool)));
  const head = h("tr", h("td"), tools.map((tool) => h("th", { scope: "col" }, h("code", tool))));
  return h("div.scroll", h("table.grid", head, distinct("inject").map(row)));
}

