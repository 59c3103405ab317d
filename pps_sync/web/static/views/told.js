// What the hooks gave an agent in one conversation, and why.

import { get } from "../api.js";
import { recordActions } from "../correcting.js";
import { h } from "../dom.js";
import { count, details, empty, rowAddress, when } from "../parts.js";

const OCCASIONS = { prompt: "with a prompt", action: "at an action", failure: "after a failure", subagent: "to a sub-agent", resume: "on resuming", compact: "after compacting", clear: "after clearing" };
const LABEL = /^- \[[^\]]*\] /; // the day, the speaker and the id, which are shown below the text

export const load = ({ session }) => get("told", { session });
export const title = () => "What the agent was told";
export const controls = () => h("div.heading", h("h1", "What the agent was told"));

export function content(occasions) {
  if (!occasions.length) return empty("Nothing was told on this device", "Each device keeps its own account, of its last 500 conversations.");
  return occasions.map((each) => occasion(each, true));
}

export const occasion = ({ t, occasion, project, items, text }, open = false) =>
  h("details.told.card", { open, "data-key": `${t} ${occasion}` },
    h("summary", `Told ${count(items.length, "thing")} ${OCCASIONS[occasion] ?? "at start-up"} `, details(when(t), project)),
    h("ol.rows", items.map(item)),
    text && h("details.verbatim", h("summary", "As the agent read it"), h("pre", text)));

function item({ id, section, why, text, row }) {
  if (text === null) return h("li.entry", h("p.quiet", "This has since been forgotten."), details(section, `Why: ${why}`));
  const source = row && h("a", { href: rowAddress(row) }, row.is_note ? row.path : row.title.join("") || row.kind, row.t != null && `, ${when(row.t, row.is_note)}`);
  return h("li.entry", { "data-key": id },
    h("p.typed", { dir: "auto" }, text.replace(LABEL, "")),
    details(section, `Why: ${why}`, source, row && (!row.is_note || row.kind === "lesson") && recordActions(id)));
}
