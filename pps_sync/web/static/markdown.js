// Elements from the server's tree of a Markdown text. Only the tags named here can come of it.

import { h } from "./dom.js";
import { href } from "./route.js";

const TAGS = new Set("p ul ol li blockquote pre code em strong s br hr table thead tbody tr th td".split(" "));

/** The block that holds `line` becomes the target. Headings are lowered by `demote` levels. */
export function prose(tree, { line = null, demote = 0 } = {}) {
  let target = null;

  function build(node) {
    if (typeof node === "string") return node;
    if (node.tag === "input") return h("input", { type: "checkbox", disabled: true, checked: node.checked });
    if (node.tag === "a") return link(node, node.children.map(build));
    const level = node.tag.match(/^h([1-6])$/)?.[1];
    const tag = level ? `h${Math.min(6, Number(level) + demote)}` : TAGS.has(node.tag) ? node.tag : "span";
    const element = h(tag, { start: node.start, dir: node.line && "auto" });
    if (node.line <= line) target = element;
    for (const child of node.children) element.append(build(child));
    // Keyed by its opening, a block keeps its element when others are added above it.
    if (node.line) element.dataset.key = element.textContent.slice(0, 24);
    return element;
  }

  const body = h("div.prose", tree.map(build));
  if (target) Object.assign(target, { className: "target", tabIndex: -1 });
  return body;
}

function link({ url, to }, children) {
  if (/^(https?:\/\/|mailto:)/i.test(url)) {
    return h("a.outside", { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, children);
  }
  if (to) return h("a", { href: href("item", to) }, children);
  return h("span.unresolved", { title: "No note has this name" }, children);
}
