// A reply as its reader saw it, with the words that the judge disputes marked.

/** The only elements that a reply can make. None of them fetches, runs or navigates. */
const SHAPES = {
  paragraph: "p", heading: "p.title", quote: "blockquote", block: "pre", rule: "hr", code: "code",
  numbered: "ol", bullets: "ul", item: "li", table: "table", head: "tr.title", row: "tr", cell: "td",
  emphasis: "em", strong: "strong", struck: "s", link: "span.link", image: "span.image",
};

function rendered(node) {
  if (typeof node === "string") return node;
  const element = h(SHAPES[node.kind] ?? "span", node.kind === "image" && h("small.aside", "image: "), node.children.map(rendered));
  if (node.kind === "numbered") element.start = node.start;
  if (node.kind === "table") return h("div.scroll", element);
  return [element, node.target && node.target !== element.textContent && h("small.aside", ` (${node.target})`)];
}

/** The reply, and under it the fact that tells against each disputed claim. */
function speech({ text, markdown, findings: cited }, findings) {
  const words = h("div.speech", markdown ? markdown.map(rendered) : h("p", text));
  const fact = (place) => {
    const finding = findings[place];
    const tone = toneOf(finding.level);
    const isMarked = mark(words, finding.claim.quote, tone);
    return h(`div.fact.${tone}`,
      flag(finding, place),
      h("div", !isMarked && h("p", h(`mark.${tone}`, finding.claim.quote)), h("p", h("strong", "In fact: "), prose(finding.claim.fact))));
  };
  return [words, cited.filter((place) => findings[place].claim).map(fact)];
}

/**
 * Marks `quote` within `root`, and says whether it is there. The judge reads a reply without its Markdown and with its
 * own spacing, so only letters and digits are compared.
 */
function mark(root, quote, tone) {
  const LETTER = /[\p{L}\p{N}]/gu;
  const nodes = [];
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) if (!walker.currentNode.parentElement.closest(".aside")) nodes.push(walker.currentNode);
  // A letter may take two units of a string, and each unit needs its place.
  const units = nodes.flatMap((node) => [...node.data.matchAll(LETTER)].flatMap((found) =>
    found[0].split("").map((unit, extra) => ({ unit, node, offset: found.index + extra }))));
  const wanted = harmless(quote).match(LETTER)?.join("");
  const start = wanted ? units.map(({ unit }) => unit).join("").indexOf(wanted) : -1;
  if (start < 0) return false;
  const [first, last] = [units[start], units[start + wanted.length - 1]];
  for (const node of nodes.slice(nodes.indexOf(first.node), nodes.indexOf(last.node) + 1)) {
    const range = new Range();
    range.setStart(node, node === first.node ? first.offset : 0);
    // A bracket or a per cent sign that closes the claim belongs to it.
    range.setEnd(node, node === last.node ? last.offset + 1 + node.data.slice(last.offset + 1).match(/^[\])%]*/)[0].length : node.length);
    range.surroundContents(h(`mark.${tone}`));
  }
  return true;
}

