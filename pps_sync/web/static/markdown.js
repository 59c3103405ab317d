// Builds elements from the server's tree of a Markdown text. Only the tags listed here are made.

import { fileButton, missing, picture } from "./attachments.js";
import { h } from "./dom.js";
import { toast } from "./parts.js";
import { href } from "./route.js";

const TAGS = new Set(
  "p ul ol li dl dt dd blockquote summary pre code em strong s u sub sup kbd mark small br hr table thead tbody tr th td".split(" "),
);
const LINES_IN_VIEW = 5; // how many lines of a block are visible after scrolling to it
const TONES = {
  good: "tip hint important success check done",
  wary: "question help faq warning caution attention",
  bad: "failure fail missing danger error bug",
  plain: "example quote cite",
};

const SPECIAL = new Map(Object.entries({
  a: link,
  img: picture,
  file: fileButton,
  missing: (node, children) => missing(children),
  address: ({ url }, children) => h("span.address", { title: url }, children, " ", h("button.link", { onclick: () => copy(url) }, "Copy the address")),
  typed: ({ is_target }, children) => h("div.typed", { dir: "auto", "data-is-target": is_target }, children),
  found: ({ is_best }, children) => h(is_best ? "mark.found.best" : "mark.found", children),
  embed: ({ to, title }, children) => h("div.embed", h("a.source", { href: href("item", to) }, title), children),
  footnotes: (node, children) => h("ol.footnotes", children),
  footnote_ref: ({ number }) => h("sup", jump(number, `Footnote ${number}`, `li[value="${number}"]`, { "data-cites": number })),
  footnote_anchor: ({ number }) => jump("↩", "Back to the text", `[data-cites="${number}"]`),
}));

/**
 * Render a tree. The block that holds `line` is the scroll target, and headings are lowered by
 * `demote` levels.
 */
export function prose(tree, { line = null, demote = 0 } = {}) {
  let [target, targetLine, unshown] = [null, 0, 0];

  function build(node) {
    if (typeof node === "string") return node;
    const children = node.children.map(build);
    if (SPECIAL.has(node.tag)) return SPECIAL.get(node.tag)(node, children);
    const element = node.callout ? callout(node, children) : block(node, children, demote);
    if (node.line <= line && node.line > targetLine) [target, targetLine, unshown] = [element, node.line, node.unshown ?? 0];
    // Key a block by its first characters, so that it keeps its element when others are added
    // above.
    if (node.line) element.dataset.key = element.textContent.slice(0, 24);
    return element;
  }

  const body = h("div.prose", tree.map(build));
  if (target?.matches("pre, p, li")) target = lineIn(target, line - targetLine - unshown) ?? target;
  target = body.querySelector("[data-is-target]") ?? target;
  target?.classList.add("target");
  target?.setAttribute("tabindex", -1);
  return body;
}

/** Mark the start of a line that is far down in a block, counted from 0. */
function lineIn(block, wanted) {
  if (wanted < LINES_IN_VIEW) return null;
  const walker = document.createTreeWalker(block);
  const marker = h("span.line");
  for (let passed = 0; walker.nextNode(); ) {
    const node = walker.currentNode;
    if (node.nodeName === "BR" && ++passed === wanted) node.after(marker);
    for (const { index } of node.data?.matchAll(/\n/g) ?? []) {
      if (++passed === wanted) node.splitText(index + 1).before(marker);
    }
    if (marker.parentNode) return marker;
  }
  return null;
}

const copy = (url) => navigator.clipboard.writeText(url).then(() => toast(`Copied ${url}`), () => toast(url));

function block({ tag, start, line, align, footnote, checked, status }, children, demote) {
  const level = tag.match(/^h([1-6])$/)?.[1];
  const name = level ? `h${Math.min(6, Number(level) + demote)}` : TAGS.has(tag) ? tag : "span";
  return h(name, { start, dir: line && "auto", "data-align": align, value: footnote, tabindex: footnote && -1 },
    status
      ? h("span.status", { role: "checkbox", "aria-checked": "mixed", "aria-disabled": "true", "aria-label": `Status ${status}` }, status)
      : checked != null && h("input", { type: "checkbox", disabled: true, checked }),
    children);
}

function callout({ callout, fold }, [title, ...body]) {
  const tone = Object.keys(TONES).find((name) => TONES[name].split(" ").includes(callout));
  const attributes = { "data-tone": tone, dir: "auto" };
  if (fold) return h("details.callout", { ...attributes, open: fold === "+" }, title, body);
  return h("div.callout", { ...attributes, role: "note" }, h("p.title", [...title.childNodes]), body);
}

function link({ url, to, tagged, is_awaited }, children) {
  if (/^(https?:\/\/|mailto:)/i.test(url)) {
    return h("a.outside", { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, children);
  }
  if (tagged) return h("a.tag", { href: href("notes", { tag: tagged }) }, children);
  if (to) return h("a", { href: href("item", to) }, children);
  return h("span.unresolved", { title: "Nothing in the folder has this name", "data-is-awaited": is_awaited }, children);
}

/** Build a button that jumps to or from a footnote, within the same note or embed. */
function jump(text, label, selector, attributes = {}) {
  function onclick({ target }) {
    const scopeOf = (element) => element.closest(".embed, .prose");
    const there = [...scopeOf(target).querySelectorAll(selector)].find((each) => scopeOf(each) === scopeOf(target));
    there?.scrollIntoView({ block: "center" });
    there?.focus({ preventScroll: true });
  }
  return h("button.link", { ...attributes, "aria-label": label, onclick }, text);
}
