// A note, a conversation or a single record, with what points to it.

import { get } from "../api.js";
import { h } from "../dom.js";
import { prose } from "../markdown.js";
import { chip, dateAndTime, details, rowList, section, when, words } from "../parts.js";
import { href } from "../route.js";

const TIMES = ["firstSeen", "lastSeen"];

export const load = (params) => get("item", params);
export const title = (params, item) => (item ? heading(item) : "Not found");

function heading(item) {
  if (item.shape !== "conversation") return item.title || words(item.kind).replace(/^./, (c) => c.toUpperCase());
  const authors = [...new Set(item.turns.map((turn) => turn.author).filter(Boolean))];
  return authors.length ? `Conversation: ${authors.slice(0, 4).join(", ")}` : "Conversation";
}

export function content(item, params) {
  const isNote = item.shape === "note";
  const subject = isNote ? item.path : item.fields.find(([name]) => name === "subject")?.[1];
  const inGraph = (name) => href("graph", { name, ns: item.ns });
  return h("div.columns",
    h("article",
      h("h1", { dir: "auto" }, heading(item)),
      details(chip(item.kind), item.ns, when(item.t, isNote), item.path),
      isNote ? note(item, params) : item.shape === "record" ? prose(item.turns[0].body) : conversation(item),
      item.parts > 1 && parts(item, params)),
    h("aside",
      subject && h("a.button", { href: inGraph(subject) }, "Show in the graph"),
      item.tags?.length > 0 &&
        section("Tags", h("p.names", item.tags.map((tag) => h("a", { href: inGraph(`#${tag}`) }, `#${tag}`)))),
      item.fields.length > 0 && section("Properties", h("dl", item.fields.map(property))),
      item.sources?.length > 0 && section("Made from", rowList(item.sources)),
      section("Backlinks",
        item.backlinks.length
          ? rowList(item.backlinks)
          : h("p.quiet", isNote ? "No note links here." : "No summary, crystal or fact cites this."),
        item.more_backlinks && h("p.quiet", `Only the first ${item.backlinks.length} are listed.`))));
}

function property([name, value]) {
  const isTime = TIMES.includes(name) && /^\d{12,14}$/.test(value);
  return [h("dt", name), h("dd", { dir: "auto" }, isTime ? dateAndTime(Number(value)) : value)];
}

function note(item, params) {
  const [first, ...rest] = item.body;
  const repeatsTitle = first?.tag === "h1" && first.children.join("") === item.title;
  const body = repeatsTitle ? rest : item.body;
  return body.length ? prose(body, { line: Number(params.line ?? 0) }) : h("p.quiet", "This note has no text.");
}

function conversation(item) {
  const jump = (id, label) => id && h("p.more", { "data-key": label }, h("a.button", { href: href("item", { id }) }, label));
  const turn = ({ id, t, author, body, is_cut }) =>
    h(id === item.id ? "li.target" : "li", { "data-key": id, tabindex: id === item.id && -1 },
      details(author && h("strong", { dir: "auto" }, author), when(t)),
      prose(body, { demote: 2 }),
      is_cut && h("a", { href: href("item", { id }) }, "Read all of this turn"));
  return [jump(item.earlier, "Earlier turns"), h("ol.turns", item.turns.map(turn)), jump(item.later, "Later turns")];
}

function parts({ part, parts }, { id }) {
  const go = (label, to) => h("a.button", { href: href("item", { id, part: to }) }, label);
  return h("nav.more", { "aria-label": "Parts" },
    part > 1 && go("Previous", part - 1), h("span.quiet", `Part ${part} of ${parts}`), part < parts && go("Next", part + 1));
}
