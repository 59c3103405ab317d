// Shows each conflict's versions side by side, with the ways to resolve it.

import { Changed, post } from "../api.js";
import { attempt } from "../correcting.js";
import { h } from "../dom.js";
import { action, count, marked, sentence, toast } from "../parts.js";

const STATES = {
  open: "choose what stays",
  unsure: "merged, but history does not prove who changed this",
  merged: "merged",
  chosen: "your choice",
};

// Each conflict's state by path, in order of appearance. `seal` is the digest of the versions
// shown, and `refusal` and `draft` apply only to those. A `notice` carries over to the next
// versions.
let seen = new Map();
let wasAway = false;

export const forgetConflicts = () => seen.clear();

/** Build the conflicts' cards. A new one goes last, so that nothing moves under the pointer. */
export function conflictCards(conflicts, isAway, forgetShown) {
  if (wasAway && !isAway) for (const state of seen.values()) state.refusal = null;
  wasAway = isAway;
  const now = new Map(conflicts.map((conflict) => [conflict.path, conflict]));
  for (const [path, { notice }] of seen) if (notice && !now.has(path)) toast(notice);
  const paths = [...new Set([...seen.keys(), ...now.keys()])].filter((path) => now.has(path));
  seen = new Map(paths.map((path) => {
    const [state, { seal }] = [seen.get(path), now.get(path)];
    return [path, state?.seal === seal && !state.notice ? state : { seal, refusal: state?.notice }];
  }));
  return paths.map((path) => conflictCard(now.get(path), seen.get(path), forgetShown));
}

function conflictCard(conflict, state, forgetShown) {
  const { path, kind, seal, is_guess, versions, comparisons } = conflict;
  const ask = (route, more) => post(route, { path, shown: seal, ...more });
  const nameOf = (version) => kind === "git" ? ["Ours", "Theirs"][version.number - 1] : version.path.split("/").at(-1);

  async function perform(run) {
    state.refusal = null;
    try {
      await run();
    } catch (error) {
      const message = sentence(error.message);
      if (!seen.has(path)) toast(message);
      else if (error instanceof Changed) seen.get(path).notice = message;
      else seen.get(path).refusal = `Not resolved. ${message}`;
    }
    forgetShown();
  }

  async function resolve(choice) {
    const { resolved, reason } = await ask("resolve", choice);
    state.draft = null;
    if (resolved) toast(`Resolved ${path}. “pps history” keeps every version.`);
    else state.refusal = `Not merged: ${reason}.`;
  }

  async function preview(choices) {
    state.draft = { ...(await ask("preview", { choices })), choices };
    if (state.draft.reason) state.refusal = `Not merged: ${state.draft.reason}. Choose below, or keep one version.`;
  }

  async function separate() {
    await ask("separate");
    toast("They are different notes now: each has its own id in its header.");
  }

  const button = (selector, label, run, attributes = {}, does = attributes["aria-label"] ?? label) =>
    action(selector, label, `${seal} ${does}`, () => attempt(() => perform(run)), attributes);

  function draftOf({ text, hunks, reason, choices }) {
    const chosen = () => state.draft?.choices ?? choices; // with any choice that is not drawn yet
    const option = ({ number }, choice, label, name = label) =>
      button("button", label, () => preview({ ...chosen(), [number]: choice }),
        { "aria-pressed": String(choices[number] === choice), "aria-label": name }, `${number} ${choice}`);
    const offer = (hunk, lines, at) =>
      h(at % 2 ? "div.offer.right" : "div.offer.left",
        h("header", h("span.quiet", nameOf(versions[at])), option(hunk, at + 1, "Take this", `Take ${nameOf(versions[at])}`)),
        lines.length ? h("pre", { dir: "auto" }, lines.join("\n")) : h("p.quiet", "Nothing here"));
    return h("section.draft", { "aria-label": "The merge" },
      hunks.map((hunk) =>
        h("div.hunk", { role: "group", "aria-label": `Line ${hunk.line}` },
          h("header", h(hunk.state === "open" ? "strong" : "span.quiet", `Line ${hunk.line}: ${STATES[hunk.state]}`),
            option(hunk, "both", "Take all")),
          h("div.offers", hunk.versions.map((lines, at) => offer(hunk, lines, at))))),
      h("h4", "The note would read"),
      h("pre.result", { dir: "auto", tabindex: 0 }, text),
      h("div.actions",
        button("button.primary", "Save the result", () => resolve({ choices: chosen() }), { disabled: Boolean(reason) }),
        button("button", "Cancel", () => (state.draft = null))));
  }

  function side(version) {
    if (!version) return h("th", { colspan: 2 }, h("div", h("span.quiet", "The original is gone")));
    const name = nameOf(version);
    return h("th", { colspan: 2 },
      h("div", h("span", name), button("button", "Keep this", () => resolve({ keep: version.number }), { "aria-label": `Keep this: ${name}` })));
  }

  const hasOthers = versions.length > 1;
  return h("article.conflict.card", { "data-key": seal, "aria-label": path },
    h("header", h("h3", path),
      hasOthers && h("div.actions",
        button("button.primary", "Merge", () => preview({}), { title: "Show the edits combined, before saving" }),
        button("button", "Keep every line", () => resolve({ keep_both: true }), { title: "Put the lines of all versions in one note" }),
        is_guess && button("button", "These are different notes", separate, { title: "Give each its own id in its header" }))),
    state.refusal && h("p.refusal", { role: "alert" }, state.refusal),
    state.draft && draftOf(state.draft),
    comparisons.map(({ rows, is_cut }, at) =>
      h("table.versions",
        h("colgroup", h("col.number"), h("col"), h("col.number"), h("col")),
        h("thead", h("tr", (hasOthers ? [versions[0], versions[at + 1]] : [null, versions[0]]).map(side))),
        h("tbody", rows.map(row),
          is_cut && remark("There are more differences; “pps conflicts diff” shows them all."),
          !is_cut && !rows.some(({ differs }) => differs) && remark("The text is the same in both.")))));
}

const remark = (text) => h("tr.remark", h("td", { colspan: 4 }, text));

function row({ left, right, differs, skipped }) {
  if (skipped) return remark(count(skipped, "equal line"));
  const cells = (line, name) => [
    h("td.number", line?.number),
    h(!line ? "td.absent" : differs ? `td.${name}` : "td", { dir: "auto" }, line && marked(line.text)),
  ];
  return h("tr", cells(left, "left"), cells(right, "right"));
}
