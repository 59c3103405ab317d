// Shows a note, a PDF, a conversation or a single record, with its backlinks.

import { get, post } from "../api.js";
import { dropAttachments, saveButton } from "../attachments.js";
import { forgetButton, purgeButton, recordActions } from "../correcting.js";
import { h } from "../dom.js";
import { lessonEntry } from "../lesson.js";
import { prose } from "../markdown.js";
import { chip, dateAndTime, details, rowList, section, sentence, toast, when, words } from "../parts.js";
import { href, readdress, refresh } from "../route.js";
import { trail } from "./notes.js";
import { occasion } from "./told.js";

const TIMES = ["firstSeen", "lastSeen"];
const BOOKKEEPING = ["forget", "restore", "covered"];
const KEPT_RELATED = 30;

const related = new Map(); // by path: the `rows`, and the `revision` at which they were asked for

export const title = (params, item) => (item ? heading(item) : "Not found");
export const leave = dropAttachments;
// Attachments are not indexed, so poll while one is missing, to notice when it arrives.
export const isPolled = () => Boolean(document.querySelector(".missing, [data-is-awaited]"));

export async function load(params, { revision }) {
  return { ...(await get("item", params)), revision };
}

export function drawn(item, params) {
  if (item?.shape !== "note") return;
  // Put the note's path in the address, so that it cannot later resolve to another of the same
  // name.
  if (params.id !== item.path) {
    if (/\.(md|markdown|txt)$/i.test(params.id) && params.id.normalize() !== item.path.normalize()) toast(`${params.id} is now ${item.path}.`);
    if (!/^p[\da-f]{16}$/.test(params.id)) readdress(href("item", { ...params, id: item.path }));
  }
  findRelated(item);
}

async function findRelated({ path, revision }) {
  const before = related.get(path);
  if (before?.revision === revision) return;
  related.delete(path);
  related.set(path, { rows: before?.rows, revision });
  if (related.size > KEPT_RELATED) related.delete(related.keys().next().value);
  const rows = await get("related", { path }).catch(() => []); // the note itself says if the server is gone
  if (related.get(path)?.revision !== revision) return;
  related.set(path, { rows, revision });
  if (JSON.stringify(rows) !== JSON.stringify(before?.rows ?? []) && location.hash.startsWith("#/item")) refresh();
}

function heading(item) {
  if (item.shape !== "conversation") return item.title || words(item.kind).replace(/^./, (c) => c.toUpperCase());
  if (item.outline?.state) return item.outline.title;
  const authors = [...new Set(item.turns.map((turn) => turn.author).filter(Boolean))];
  return authors.length ? `Conversation: ${authors.slice(0, 4).join(", ")}` : "Conversation";
}

export function content(item, params, overview) {
  const isPdf = item.shape === "pdf";
  const isFile = isPdf || item.shape === "note";
  const breaks = overview.trouble.breaks.filter(({ path }) => item.kind === "crystal" && path.startsWith(`entities/${item.ns}/`));
  return h(isPdf ? "div" : "div.columns",
    h("article",
      isFile && h("p.trail.quiet", trail(item.path.split("/").slice(0, -1).join("/"))),
      h("h1", { dir: "auto" }, heading(item)),
      details(chip(item.kind), item.ns, when(item.t, isFile, item.zoneless), !isPdf && (isFile ? item.path.split("/").at(-1) : item.path),
        item.project && h("a", { href: href("conversations", { project: item.project }) }, item.project)),
      item.outline?.state && h("p.outcome", { dir: "auto" }, item.outline.state === "unfinished" && [h("span.chip.wary", "unfinished"), " "], item.outline.outcome),
      isPdf && h("p.actions.quiet.original", saveButton(item.path, "Save a copy"), "Only its text is shown here."),
      breaks.map(({ message }) => h("p.notice", sentence(message))),
      isFile ? note(item, params) : item.shape === "record" ? prose(item.turns[0].body) : conversation(item),
      item.parts > 1 && parts(item, params)),
    !isPdf && h("aside", isFile ? besideNote(item) : besideRecord(item)));
}

const graphButton = (name, { ns }) => h("a.button", { href: href("graph", { name, ns }) }, "Show in the graph");

const backlinks = (item, otherwise) =>
  section("Backlinks",
    item.backlinks.length ? rowList(item.backlinks, item.shape === "note" ? { about: () => null } : {}) : h("p.quiet", otherwise),
    item.more_backlinks && h("p.quiet", `Only the first ${item.backlinks.length} are listed.`));

function besideNote(item) {
  const edit = () => post("edit", { path: item.path }).then(() => toast(`Asked the desktop to open ${item.path}.`), (error) => toast(sentence(error.message)));
  const alike = related.get(item.path)?.rows;
  return [
    h("p.actions",
      h("button", { onclick: edit }, "Open in an editor"),
      item.in_obsidian && h("a.button", { href: `obsidian://open?path=${item.in_obsidian}` }, "Open in Obsidian"),
      graphButton(item.path, item)),
    item.tags.length > 0 && section("Tags", h("p.names", item.tags.map((tag) => h("a", { href: href("notes", { tag }) }, `#${tag}`)))),
    item.properties && section("Properties", h("div.properties", prose([item.properties]))),
    backlinks(item, "No note links here."),
    alike?.length > 0 && section("Related notes", rowList(alike, { about: () => null })),
  ];
}

function besideRecord(item) {
  const subject = item.fields.find(([name]) => name === "subject")?.[1];
  const gone = () => (location.hash = href("lessons", { project: item.project ?? "*", ns: item.ns }));
  const whole = { session: item.session };
  const isConversation = item.shape === "conversation";
  return [
    !isConversation && !BOOKKEEPING.includes(item.kind) && recordActions(item.id, { gone, selector: "button" }),
    h("p.actions",
      subject && graphButton(subject, item),
      item.told.length > 0 && h("a.button", { href: href("told", whole) }, "What the agent was told")),
    item.lessons.length > 0 && section("Lessons", h("ol.rows.card", item.lessons.map((lesson) => lessonEntry(lesson, { here: item.project })))),
    item.fields.length > 0 && section("Properties", h("dl", item.fields.map(property))),
    item.sources.length > 0 && section("Made from", rowList(item.sources)),
    backlinks(item, "No summary, crystal or fact cites this."),
    isConversation && item.session && section("The whole conversation",
      h("p.actions", forgetButton(whole, gone, "Forget all of it", "button"), purgeButton(whole, gone, "Purge all of it…", "button"))),
  ];
}

function property([name, value]) {
  const isTime = TIMES.includes(name) && /^\d{12,14}$/.test(value);
  return [h("dt", name), h("dd", { dir: "auto" }, isTime ? dateAndTime(Number(value)) : value)];
}

const textOf = (node) => (typeof node === "string" ? node : node.children.map(textOf).join(""));

function note(item, params) {
  const [first, ...rest] = item.body;
  const body = first?.tag === "h1" && textOf(first) === item.title ? rest : item.body;
  if (body.length) return prose(body, { line: Number(params.line ?? 0) });
  return h("p.quiet", item.shape === "pdf" ? "No text could be read from this PDF." : "This note has no text.");
}

/** Give the words that are selected in a turn. */
function selectionIn(id) {
  const selection = getSelection();
  return selection.anchorNode?.parentElement.closest(".turn")?.dataset.key === id ? selection.toString().trim() : "";
}

function conversation(item) {
  const { turns, earlier, later } = item;
  const jump = (id, label) => id && h("p.more", { "data-key": label }, h("a.button", { href: href("item", { id }) }, label));

  function turn({ id, t, author, is_reply, body, is_cut }, at) {
    const neighbour = (turns[at + 1] ?? turns[at - 1])?.id;
    const gone = () => id === item.id && neighbour && readdress(href("item", { id: neighbour }));
    return h(`li.turn${is_reply ? ".reply" : ""}${id === item.id ? ".target" : ""}`, { "data-key": id, tabindex: id === item.id && -1 },
      details(author && h("strong", { dir: "auto" }, author), h("a", { href: href("item", { id }) }, when(t)), recordActions(id, { gone, passage: () => selectionIn(id) })),
      item.lessons.filter((lesson) => item.corrections[id]?.includes(lesson.id)).map(({ text }) =>
        h("p.notice", { dir: "auto" }, "Agents are told instead: ", text)),
      prose(body, { demote: 2 }),
      is_cut && h("a", { href: href("item", { id }) }, "Read all of this turn"));
  }

  const told = item.told.filter(({ t }) => (!earlier || t >= turns[0].t) && (!later || t <= turns.at(-1).t));
  const timed = [
    ...told.map((each) => [each.t, h("li", { "data-key": `${each.t} ${each.occasion}` }, occasion(each))]),
    ...turns.map((each, at) => [each.t, turn(each, at)]),
  ];
  const inOrder = timed.toSorted(([a], [b]) => a - b).map(([, element]) => element);
  return [jump(earlier, "Earlier turns"), h("ol.turns", inOrder), jump(later, "Later turns")];
}

function parts({ part, parts }, { id, q }) {
  const go = (label, to) => h("a.button", { "data-key": label, href: href("item", { id, q, part: to }) }, label);
  return h("nav.more", { "aria-label": "Parts" },
    part > 1 && go("Previous", part - 1), h("span.quiet", `Part ${part} of ${parts}`), part < parts && go("Next", part + 1));
}
