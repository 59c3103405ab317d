// Shows what the hooks told an agent in one conversation, and why.

import { get } from "../api.js";
import { recordActions } from "../correcting.js";
import { h } from "../dom.js";
import { lessonActions } from "../lesson.js";
import { count, details, empty, rowAddress, when } from "../parts.js";

const OCCASIONS = {
  prompt: "with a prompt",
  action: "after a command or an edit",
  failure: "after a command failed",
  subagent: "to a sub-agent",
  resume: "on resuming",
  compact: "after compacting",
  clear: "after clearing",
};
// captures a told passage without its label or the reply to it
const PASSAGE = /^- \[[^\]]*\] …?(.*?)…?(?: → (?:User|Agent): .*)?$/s;

export const load = ({ session }) => get("told", { session });
export const title = () => "What the agent was told";
export const controls = () => h("div.heading", h("h1", "What the agent was told"));

export function content(occasions) {
  if (!occasions.length) return empty("Nothing was told on this device", "Each device keeps its own account, of its last 500 conversations.");
  return occasions.map((each) => occasion(each, true));
}

/** Draw one hook call. The `verbatim` elements hold exactly what the agent read, in order. */
export function occasion({ t, occasion, project, items, text }, open = false) {
  let read = 0;
  function entry(each) {
    const at = each.text === null ? read : text.indexOf(each.text, read);
    const above = text.slice(read, at).trim(); // the opening lines, or a heading
    read = at + (each.text?.length ?? 0);
    return [above && h("li.entry.above", h("p.verbatim", above)), item(each, project)];
  }
  return h("details.told.card", { open, "data-key": `${t} ${occasion}` },
    h("summary", `Told ${count(items.length, "thing")} ${OCCASIONS[occasion] ?? "at start-up"} `, details(when(t), project)),
    h("ol.rows", items.map(entry)));
}

function item({ id, why, text, row, lesson, is_outline }, project) {
  const reason = `Why: ${why}`;
  if (text === null) return h("li.entry", h("p.quiet", "This has since been forgotten."), details(reason));
  const source = row && h("a", { href: rowAddress(row) }, row.kind === "lesson" ? "its file" : row.is_note ? row.path : "where it was said");
  const passage = text.match(PASSAGE)?.[1];
  // A line of recent work describes a whole conversation, so there is no single record to correct.
  const isQuoted = row && !row.is_note && !is_outline;
  const isEdited = lesson && !text.includes(lesson.text.replace(/\s+/g, " ").slice(0, 400));
  return h("li.entry", { "data-key": id },
    h("p.verbatim", { dir: "auto" }, text),
    isEdited && h("p.earlier", { dir: "auto" }, "It now says: ", lesson.text),
    details(reason, source, lesson ? lessonActions(lesson, project) : isQuoted && recordActions(row.id, { passage: () => passage })));
}
