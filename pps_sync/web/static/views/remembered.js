// What stands for a project and for everywhere, and what was forgotten.

import { get, post } from "../api.js";
import { attempt, bringBack, decide, purgeButton, recordActions, textBox, undoCorrection } from "../correcting.js";
import { h } from "../dom.js";
import { action, chip, count, date, details, marked, menu, more, namespaces, section, toast, usualNamespace, when } from "../parts.js";
import { href } from "../route.js";

const EVERYWHERE = "*"; // in the address; with no project there, the latest is shown
const SOURCES = {
  person: "written by you",
  agent: "saved by an agent",
  learned: "learned from a conversation",
  client: "from a client’s own memory",
  project: "recorded for the project",
  typed: "typed as a rule",
};

export async function load(params, overview) {
  const projects = (await get("projects")).map(({ name }) => name).filter(Boolean);
  const named = params.project ?? projects[0] ?? EVERYWHERE;
  const [project, ns] = [named === EVERYWHERE ? null : named, params.ns ?? usualNamespace(overview)];
  return { ...(await get("standing", { project, ns, forgotten: params.forgotten })), projects, project, ns };
}

export const title = () => "Remembered";

export function content({ standing, forgotten, more: further, projects, project, ns }, params, overview) {
  const list = (heading, entries, otherwise) =>
    section(heading, entries.length ? h("ol.rows.card", entries.map(entry)) : h("p.quiet", otherwise));
  return [
    h("div.heading", h("h1", "Remembered"),
      h("div.filters",
        menu("Project", "project", project ?? EVERYWHERE, [[EVERYWHERE, "None"], ...projects]),
        namespaces(overview).length > 1 && menu("Namespace", "ns", ns, namespaces(overview)))),
    form(project, ns),
    project && list(`For ${project}`, standing.filter((each) => each.project), "Nothing stands for this project yet."),
    list("Everywhere", standing.filter((each) => !each.project), "Nothing stands for every project yet."),
    forgotten.length > 0 && section("Forgotten", h("ol.rows.card", forgotten.map(hidden)), further && more("Show more", { forgotten: further })),
  ];
}

function form(project, ns) {
  function onsubmit(event) {
    event.preventDefault();
    const { text, holds } = event.target.elements;
    attempt(async () => {
      const kept = await post("remember", { text: text.value, project: holds.value || null, ns });
      text.value = "";
      toast(kept.project ? `Remembered for ${kept.project}.` : "Remembered everywhere.");
    });
  }
  // Ours alone, so that what arrives meanwhile changes neither the text nor the choice.
  return h("form.remember.card", { onsubmit, "data-own": true, "data-key": `${ns} ${project}` },
    textBox({ rows: 2, "aria-label": "Something to remember", placeholder: "A rule, preference or decision that agents should know" }),
    h("div.actions",
      h("label.beside", "Holds for",
        h("select", { name: "holds" }, project && h("option", { value: project }, "This project"), h("option", { value: "" }, "Everywhere"))),
      h("button.primary", "Remember")));
}

function entry(standing) {
  const { id, kind, source, t, text, project, replaced, rivals } = standing;
  const [key] = text.split(": ");
  const actions = source === "project"
    ? kind === "decision" && h("span.actions", action("button.link", "Correct", `decide ${id}`, () => decide({ project, key, text })))
    : recordActions(id, { known: { text, project } });
  return h("li.entry", { "data-key": id },
    h("p.typed", { dir: "auto" }, text),
    details(chip(kind), h("a", { href: href("item", { id }) }, SOURCES[source], t != null && `, ${date(t)}`), actions),
    rivals.length > 0 && h("p.notice", "Another device corrected the same thing differently. Forget the one that is wrong."),
    replaced.map((old) => earlier(old, standing)));
}

function earlier({ id, t, text }, current) {
  const actions = current.corrects &&
    h("span.actions", action("button.link", "Undo the correction", `uncorrect ${current.id}`, () => undoCorrection(current.id)), purgeButton({ id }));
  return h("div.earlier", h("p.typed", { dir: "auto" }, h("s", text)), details("Replaced", t != null && date(t), actions));
}

const hidden = ({ first, ids, t }) =>
  h("li.entry", { "data-key": first.id },
    h("p.quiet", { dir: "auto" }, marked(first.text)),
    details(chip(first.kind), ids.length > 1 && `and ${count(ids.length - 1, "more record")} of its conversation`, `forgotten on ${when(t)}`,
      h("span.actions", action("button.link", "Bring back", `unforget ${ids}`, () => bringBack(ids)), ids.length === 1 && purgeButton({ id: first.id }))));
