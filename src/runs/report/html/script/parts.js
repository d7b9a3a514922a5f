// The pieces that every tab is made of. Text from the run reaches the page only through `h`, as text nodes.

const STAGES = ["goal", "plan", "action", "end_state", "output"];
const ROWS_A_PAGE = 100;
const NO_TRY = "replayed, so no independent try";
const TONES = {
  good: ["passed", "pass", "recovered", "improved", "added", "ok", "holds"],
  doubtful: ["not_evaluated", "flaky", "warning", "never_fired", "unrecorded", "silent", "missing", "undecided", "medium"],
  neutral: ["not_asked", "not_measured", "same", "failed_honestly", "stopped", "waiting", "cut_short", "misled", "low", "replayed", "forked"],
};

const spaced = (word) => word.replaceAll("_", " ");
const percent = (share) => `${+(share * 100).toFixed(1)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const toneOf = (word) => Object.keys(TONES).find((tone) => TONES[tone].includes(word)) ?? "bad";
const findingsOf = (episode) => episode.checkpoints.flatMap((checkpoint) => checkpoint.findings);

/** "replayed" or "forked", if any request of the episode was looked up in a recording. */
const howPlayed = ({ replay }) => ({ cassette: "replayed", fork: "forked" })[replay?.from];

/** Shows control characters, and those that reorder a line, as escapes. */
const harmless = (text) =>
  String(text).replace(/[^\P{Cc}\n\t]|[\u2028-\u202e\u2066-\u2069]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

/** An element. `shape` is its tag and classes, as in `span.badge.good`, and the first child may be its properties. */
function h(shape, ...children) {
  const [tag, ...classes] = shape.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(harmless(child));
  }
  return element;
}

/** The view that the address names, such as `#tab=episodes&case=ID`. */
const view = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const address = (to) => `#${new URLSearchParams(Object.entries(to).filter(([, value]) => value))}`;
const link = (to, ...children) => h("a", { href: address(to) }, children);

const badge = (word, label = spaced(word)) => h(`span.badge.${toneOf(word)}`, label);
const card = (title, note, ...body) => h("section.card", h("h2", title), note && h("p.note", note), body);
const empty = (text) => h("p.empty", prose(text));
const codeLinks = (codes) => h("span.codes", codes.map((code) => link({ tab: "episodes", code }, h("code", code))));

/** The judge sets names off with backticks. */
function prose(text) {
  const pieces = text.split("`");
  return pieces.length % 2 ? pieces.map((piece, place) => (place % 2 ? h("code", piece) : piece)) : text;
}

/** Draws `items` into `container` a page at a time. */
function paged(container, items, draw) {
  const more = h("button.more", { type: "button" });
  more.onclick = () => {
    const shown = container.childElementCount;
    container.append(...items.slice(shown, shown + ROWS_A_PAGE).map(draw));
    more.textContent = `Show more of the other ${items.length - container.childElementCount}`;
    more.hidden = container.childElementCount === items.length;
  };
  more.onclick();
  return more;
}

/** `columns` maps each heading to what draws its cell. */
function table(items, columns) {
  const body = h("tbody");
  const more = paged(body, items, (item) => h("tr", Object.values(columns).map((cell) => h("td", cell(item)))));
  return [h("table.list", h("thead", h("tr", Object.keys(columns).map((heading) => h("th", heading)))), body), more];
}

/**
 * A list under a search box and menus, all of which keep their values in the address.
 * `text` gives what an item is searched by, and each of `filters` gives the values that an item has.
 */
function browser({ items, noun, text, filters, draw }) {
  const results = h("div");
  const count = h("span.count", { role: "status" });
  const refresh = () => {
    const chosen = view();
    const words = (chosen.q ?? "").toLowerCase().split(" ").filter(Boolean);
    const found = items
      .filter((item) => Object.entries(filters).every(([key, of]) => !chosen[key] || of(item).includes(chosen[key])))
      .filter((item) => words.every((word) => (item.searched ??= text(item).toLowerCase()).includes(word)));
    count.textContent = `${found.length.toLocaleString("en")} of ${counted(items.length, noun)}`;
    results.replaceChildren(h("div", found.length ? draw(found) : empty("Nothing matches.")));
  };
  const control = (name, element) =>
    Object.assign(element, {
      name,
      value: view()[name] ?? "",
      oninput() {
        history.replaceState(null, "", address({ ...view(), [name]: element.value }));
        refresh();
      },
    });
  const menu = ([key, of]) => {
    const values = [...new Set([...items.flatMap(of), view()[key]].filter(Boolean))].sort();
    const options = values.map((value) => h("option", { value }, key === "status" ? spaced(value) : value));
    return control(key, h("select", { ariaLabel: key }, h("option", { value: "" }, `Any ${key}`), options));
  };
  const search = control("q", h("input", { type: "search", placeholder: "Search", ariaLabel: "Search" }));
  refresh();
  return [h("div.toolbar", search, Object.entries(filters).map(menu), count), results];
}

