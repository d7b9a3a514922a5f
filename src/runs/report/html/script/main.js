// Unpacks the run, and shows the tab that the address names.

const TABS = {
  overview: ["Overview", overview],
  cases: ["Cases", cases],
  episodes: ["Episodes", episodes],
  scorecard: ["Scorecard", scorecard],
  defects: ["Defects", defects],
  comparison: ["Comparison and gate", comparison],
};
const byId = (id) => document.getElementById(id);
const currentTab = () => (Object.hasOwn(TABS, view().tab) ? view().tab : "overview");

async function unpack() {
  const packed = atob(byId("data").textContent);
  const bytes = new Uint8Array(packed.length).map((_, place) => packed.charCodeAt(place));
  const run = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  run.commands = new Map(Object.entries(run.results.commands));
  run.episodes = new Map(run.results.episodes.map((verdict, place) => [verdict.id, { ...verdict, rows: run.timelines[place] }]));
  for (const { name, episodes: ids } of run.cases) ids.forEach((id) => (run.episodes.get(id).case = name));
  return run;
}

function show(run) {
  for (const tab of byId("tabs").children) {
    tab.ariaSelected = tab.id === `tab-${currentTab()}`;
    tab.tabIndex = tab.ariaSelected === "true" ? 0 : -1;
  }
  byId("panel").setAttribute("aria-labelledby", `tab-${currentTab()}`);
  byId("panel").replaceChildren(h("div", TABS[currentTab()][1](run)));
  if (document.activeElement === document.body) byId("panel").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) return event.key === "Escape" && byId("panel").focus();
  const tabs = [...byId("tabs").children];
  const rows = [...document.querySelectorAll("main td:nth-child(2) a, main summary, main .defect p a")];
  const beside = (list, step) => list[list.indexOf(event.target) + step];
  const arrow = tabs.includes(event.target) && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const tab = arrow ? beside(tabs, arrow) : tabs[event.key - 1];
  const target = tab ?? { "/": document.querySelector("input"), j: beside(rows, 1), k: beside(rows, -1) }[event.key];
  if (!target) return;
  event.preventDefault();
  target.focus();
  tab?.click();
}

function switchTheme() {
  const root = document.documentElement;
  const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = now === "dark" ? "light" : "dark";
}

const run = await unpack();
for (const [tab, [label]] of Object.entries(TABS)) {
  byId("tabs").append(h("a", { id: `tab-${tab}`, href: address({ tab }), role: "tab" }, label));
}
addEventListener("hashchange", () => show(run));
addEventListener("keydown", onKey);
byId("theme").onclick = switchTheme;
show(run);
document.body.dataset.ready = Math.round(performance.now());
