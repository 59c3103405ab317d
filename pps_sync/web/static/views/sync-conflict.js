// One conflict: its versions side by side, and the ways to resolve it.

import { post } from "../api.js";
import { h } from "../dom.js";
import { count, marked, sentence, toast } from "../parts.js";

const refusals = new Map(); // by path: why the last try left it open
const drafts = new Map(); // by seal: the merge being looked over, and the choices made in it
const STATES = { open: "Choose what stays", unsure: "Merged, but history does not prove who changed this", merged: "Merged", chosen: "Your choice" };
let isBusy = false;

export function conflictCard(conflict, forgetShown) {
  const { path, kind, seal, is_guess, versions, comparisons } = conflict;
  const ask = (route, more) => post(route, { path, shown: seal, ...more });
  const nameOf = (version) => kind === "git" ? ["Ours", "Theirs"][version.number - 1] : version.path.split("/").at(-1);

  async function attempt(action) {
    if (isBusy) return;
    isBusy = true;
    refusals.delete(path);
    try {
      await action();
    } catch (error) {
      refusals.set(path, sentence(error.message));
    }
    isBusy = false;
    forgetShown();
    dispatchEvent(new CustomEvent("adjusted"));
  }

  const resolve = (choice) => async () => {
    const { resolved, reason } = await ask("resolve", choice);
    drafts.delete(seal);
    if (resolved) toast(`Resolved ${path}. “pps history” keeps every version.`);
    else refusals.set(path, `Not merged: ${reason}.`);
  };

  const preview = (choices) => async () => {
    const draft = await ask("preview", { choices });
    drafts.set(seal, { ...draft, choices });
    if (draft.reason) refusals.set(path, `Not merged: ${draft.reason}. Choose below, or keep one version.`);
  };

  async function separate() {
    await ask("separate");
    toast("They are different notes now: each has its own id in its header.");
  }

  // A double click's second half would land on whichever conflict moved up.
  const button = (selector, label, action, attributes = {}) =>
    h(selector, { ...attributes, onclick: (event) => event.detail < 2 && attempt(action) }, label);

  function draftOf({ text, hunks, reason, choices }) {
    const option = ({ number }, choice, label) =>
      button("button", label, preview({ ...choices, [number]: choice }), { "aria-pressed": String(choices[number] === choice) });
    return h("section.draft", { "aria-label": "The merge" },
      hunks.map((hunk) =>
        h("div.hunk", { role: "group", "aria-label": `Line ${hunk.line}` },
          h("p.quiet", `Line ${hunk.line}: ${STATES[hunk.state]}`),
          hunk.versions.map((lines, at) =>
            h("div", h("pre", { dir: "auto" }, lines.join("\n") || "(nothing)"), option(hunk, at + 1, `Take ${nameOf(versions[at])}`))),
          option(hunk, "both", "Take all"))),
      h("h4", "Result"),
      h("pre.result", { dir: "auto", tabindex: 0 }, text),
      !reason && button("button.primary", "Save the result", resolve({ choices })));
  }

  function side(version) {
    if (!version) return h("th", { colspan: 2 }, h("div", h("span.quiet", "The original is gone")));
    const name = nameOf(version);
    return h("th", { colspan: 2 },
      h("div", h("span", name), button("button", "Keep this", resolve({ keep: version.number }), { "aria-label": `Keep this: ${name}` })));
  }

  const hasOthers = versions.length > 1;
  return h("article.conflict.card", { "data-key": path, "aria-label": path },
    h("header", h("h3", path),
      hasOthers && h("div.actions",
        button("button.primary", "Merge", preview({}), { title: "Show the edits combined, before saving" }),
        button("button", "Keep every line", resolve({ keep_both: true }), { title: "Put the lines of all versions in one note" }),
        is_guess && button("button", "These are different notes", separate, { title: "Give each its own id in its header" }))),
    refusals.has(path) && h("p.refusal", { role: "alert" }, refusals.get(path)),
    drafts.has(seal) && draftOf(drafts.get(seal)),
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
