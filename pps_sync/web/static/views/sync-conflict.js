// One conflict: its versions side by side, and the ways to resolve it.

import { post } from "../api.js";
import { h } from "../dom.js";
import { count, marked, sentence, toast } from "../parts.js";

const refusals = new Map(); // by path: why the last try left it open
let isResolving = false;

export function conflictCard(conflict, forgetShown) {
  const { path, kind, seal, versions, comparisons } = conflict;

  async function resolve(choice) {
    if (isResolving) return;
    isResolving = true;
    refusals.delete(path);
    try {
      const { resolved, reason } = await post("resolve", { path, shown: seal, ...choice });
      if (resolved) toast(`Resolved ${path}. “pps history” keeps every version.`);
      else refusals.set(path, `Not merged: ${reason}. Keep one version, or every line.`);
    } catch (error) {
      refusals.set(path, sentence(error.message));
    }
    isResolving = false;
    forgetShown();
    dispatchEvent(new CustomEvent("adjusted"));
  }

  // A double click's second half would land on whichever conflict moved up.
  const button = (selector, label, choice, attributes = {}) =>
    h(selector, { ...attributes, onclick: (event) => event.detail < 2 && resolve(choice) }, label);

  function side(version) {
    if (!version) return h("th", { colspan: 2 }, h("div", h("span.quiet", "The original is gone")));
    const name = kind === "git" ? ["Ours", "Theirs"][version.number - 1] : version.path.split("/").at(-1);
    return h("th", { colspan: 2 },
      h("div", h("span", name), button("button", "Keep this", { keep: version.number }, { "aria-label": `Keep this: ${name}` })));
  }

  const hasOthers = versions.length > 1;
  return h("article.conflict.card", { "data-key": path, "aria-label": path },
    h("header", h("h3", path),
      hasOthers && h("div.actions",
        button("button.primary", "Merge", {}, { title: "Combine the edits, if they do not overlap" }),
        button("button", "Keep every line", { keep_both: true }, { title: "Put the lines of all versions in one note" }))),
    refusals.has(path) && h("p.refusal", { role: "alert" }, refusals.get(path)),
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
