// Shows a project's lessons and the global ones, the next briefing, and what was forgotten.

import { get, post } from "../api.js";
import { attempt, bringBack, purgeButton, textBox } from "../correcting.js";
import { h } from "../dom.js";
import { lessonEntry } from "../lesson.js";
import { action, chip, count, details, marked, menu, more, namespaces, section, toast, when } from "../parts.js";
import { href, readdress, redraw } from "../route.js";
import { noteSeen, seenBefore } from "../seen.js";

const EVERYWHERE = "*"; // stands for "everywhere" in the address
const HOOKS_NAMESPACE = "personal";
const LIMITS = ["new", "first", "rest", "forgotten"]; // the parameters that say how much of each list is shown
const KEYS = [["↓ ↑", "move"], ["c", "confirm"], ["e", "edit"], ["g", "everywhere"], ["d", "drop"], ["u", "undo"]];

let draft = ""; // the form's text, kept while the user visits another view

export async function load(params, overview) {
  const ns = params.ns ?? HOOKS_NAMESPACE;
  const [groups, seen] = await Promise.all([get("projects"), seenBefore(overview.name, ns)]);
  const projects = groups.map(({ name }) => name).filter(Boolean);
  const named = params.project ?? projects[0] ?? EVERYWHERE;
  const project = named === EVERYWHERE ? null : named;
  const limits = Object.fromEntries(LIMITS.filter((name) => params[name]).map((name) => [name, Number(params[name])]));
  const found = await post("lessons", { project, ns, seen, ...limits });
  return { ...found, projects, project, ns, folder: overview.name };
}

export const title = () => "Lessons";

export function drawn(data, params) {
  if (!data) return;
  // The latest project is only the default. Pin it in the address, so that it does not change while
  // the user reads.
  if (!params.project) readdress(href("lessons", { ...params, project: data.project ?? EVERYWHERE }));
  noteSeen(data.folder, data.ns, data.lists.new.lessons.map(({ id }) => id));
}

export function content(data, params, overview) {
  const { lists, forgotten, projects, project, ns } = data;
  const briefed = new Set(data.briefed);
  const spaces = [...new Set([HOOKS_NAMESPACE, ...namespaces(overview)])];

  /** Build one list of lessons. `name` is the address parameter that says how many are shown. */
  function list(heading, name, about) {
    const { lessons, total } = lists[name];
    const marks = ({ id }) => [name === "new" && briefed.has(id) && chip("in the briefing")];
    return total > 0 && h("section", { "data-key": heading },
      h("div.over", h("h2.label", `${heading} (${total.toLocaleString()})`), about),
      h("ol.rows.card", lessons.map((lesson) => lessonEntry(lesson, { here: project, marks: marks(lesson) }))),
      total > lessons.length && more("Show more", { [name]: 4 * lessons.length }));
  }

  function markSeen() {
    noteSeen(data.folder, ns, data.new_ids, { isNow: true });
    redraw();
  }

  return [
    h("div.heading", h("h1", "Lessons"),
      h("div.filters",
        menu("Project", "project", project ?? EVERYWHERE, [[EVERYWHERE, "Everywhere"], ...projects]),
        spaces.length > 1 && menu("Namespace", "ns", ns, spaces))),
    h("div.columns",
      h("div",
        form(project, ns),
        h("p.to-briefing", h("button.link", { onclick: () => document.querySelector("aside").scrollIntoView() }, "See the next briefing, and the cost")),
        ns !== HOOKS_NAMESPACE && h("p.notice", `These are the lessons of the namespace ${ns}. They reach only agents whose hook runs with `, h("code", `--ns ${ns}`), "."),
        Object.values(lists).some(({ total }) => total)
          ? h("p.keys.quiet", KEYS.map(([key, does]) => h("span", h("kbd", key), " ", does)))
          : h("p.quiet.none", project ? "This project has no lessons yet." : "No lesson holds everywhere yet."),
        list("New since your last visit", "new", h("button.link", { onclick: markSeen }, "Mark as seen")),
        list("In the briefing", "first"),
        list("Told when they apply", "rest"),
        forgotten.length > 0 && section("Dropped and forgotten",
          h("ol.rows.card", forgotten.map(hidden)), data.more && more("Show more", { forgotten: data.more }))),
      h("aside", briefing(data), cost(data.spending))),
  ];
}

const briefing = ({ briefing: text, project }) =>
  section(project ? "The next agent here starts with" : "The next agent outside any project starts with",
    text
      ? [h("pre.briefing.card", { dir: "auto", tabindex: 0 }, text),
        project && h("p.quiet.small", "It is spared any rule that its CLAUDE.md or AGENTS.md has, and its own branch comes first.")]
      : h("p.quiet", "Nothing."));

function cost({ writer, today, in_all, daily_calls }) {
  const spent = ({ calls, tokens }) => (calls ? `${count(calls, "call")}, about ${count(tokens, "token")}` : "Nothing");
  const isOff = writer === "extractive";
  return section("What learning has cost on this device",
    (!isOff || in_all.calls > 0) && h("dl",
      h("dt", "Today"), h("dd", spent(today)),
      h("dt", "In all"), h("dd", spent(in_all)),
      h("dt", "Limit"), h("dd", `${count(daily_calls, "call")} a day`)),
    isOff && h("p.quiet", "No LLM reads your conversations here. ", h("code", "pps setup --learn"), " has your own agent learn from them."));
}

function setDraft(text) {
  draft = text;
  const box = document.querySelector(".remember textarea");
  if (box) box.value = text;
}

function form(project, ns) {
  // The box is emptied at once, so that the next lesson can be typed while this one is saved.
  function onsubmit(event) {
    event.preventDefault();
    const [text, holds] = [event.target.elements.text.value, event.target.elements.holds.value];
    setDraft("");
    attempt(async () => {
      const kept = await post("remember", { text, project: holds || null, ns }).catch((error) => {
        setDraft([text, draft].filter(Boolean).join("\n"));
        throw error;
      });
      const warning = kept.has_secret ? " It seems to hold a password or key. Purge the lesson to erase that." : "";
      toast(`Remembered ${kept.project ? `for ${kept.project}` : "everywhere"}${ns === HOOKS_NAMESPACE ? "" : `, in the namespace ${ns}`}.${warning}`);
    });
  }
  const oninput = (event) => (draft = event.target.value);
  // `data-own` keeps a redraw from changing the text or the choice while the user is typing.
  return h("form.remember.card", { onsubmit, "data-own": true, "data-key": `${ns} ${project}` },
    textBox({ rows: 2, oninput, "aria-label": "Something to remember", placeholder: "A rule, preference or decision that agents should know" }, draft),
    h("div.actions",
      h("label.beside", "Holds for",
        h("select", { name: "holds" }, project && h("option", { value: project }, "This project"), h("option", { value: "" }, "Everywhere"))),
      h("button.primary", "Remember")));
}

const hidden = ({ first, ids, t }) =>
  h("li.entry", { "data-key": first.id },
    h("p.quiet", { dir: "auto" }, marked(first.text)),
    details(chip(first.kind), ids.length > 1 && `and ${count(ids.length - 1, "more record")} forgotten with it`, `hidden on ${when(t)}`,
      h("span.actions", action("button.link", "Bring back", `unforget ${ids}`, () => attempt(() => bringBack(ids))), ids.length === 1 && purgeButton({ id: first.id }))));
