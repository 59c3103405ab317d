// Draws one lesson with its evidence, and the actions that confirm, edit, move or drop it.

import { post } from "./api.js";
import { ask, attempt, offerUndo, purgeButton, textBox, undoRevision } from "./correcting.js";
import { h } from "./dom.js";
import { action, chip, count, date, details, toast } from "./parts.js";
import { href } from "./route.js";
import { isPlain, watchForInterruption } from "./typeahead.js";

const SOURCES = {
  person: "written by you",
  agent: "saved by an agent",
  learned: "learned",
  client: "from a client’s own memory",
  project: "recorded for the project",
  typed: "typed by you as a rule",
};

let wanted = null; // the lesson that was changed: its `id` now, its `place` before, and the id of the `next`

const entries = () => [...document.querySelectorAll("main .lesson")];

/**
 * Keep the focus on the lesson that was changed, unless the user has turned to something else. If
 * the lesson has gone or moved, the review goes on with the next.
 */
export function refocusLesson() {
  if (!wanted || wanted.isInterrupted()) return;
  const all = entries();
  const [own, next] = [wanted.id, wanted.next].map((id) => all.find((each) => each.dataset.id === id));
  const entry = (own && all[wanted.place] === own ? own : next) ?? own ?? all[wanted.place] ?? all.at(-1);
  if (entry && !entry.contains(document.activeElement)) entry.focus();
  wanted = null;
}

async function revise(lesson, how, said, more = {}) {
  const { id, text, project, seen_in } = lesson;
  const place = entries().findIndex((each) => each.dataset.id === id);
  const next = how === "edit" ? null : entries()[place + 1]?.dataset.id;
  const isInterrupted = watchForInterruption();
  const done = await post("revise", { shown: { id, text, project, ns: seen_in }, how, ...more });
  wanted = { id: done.id, place, next, isInterrupted };
  offerUndo(said, async () => {
    const isInterrupted = watchForInterruption();
    await undoRevision(done.key);
    wanted = { id, place, isInterrupted };
  });
}

function edit(lesson) {
  const where = lesson.project ? `for ${lesson.project}` : "everywhere";
  const body = [
    h("p.quiet", `It holds ${where}, as before. Ctrl-Enter saves.`),
    textBox({ rows: 5, "aria-label": "What is true" }, lesson.text),
  ];
  ask("Edit the lesson", body, h("button.primary", "Save"), async ({ text }, close) => {
    if (text.value.trim() === lesson.text) toast("Nothing was changed.");
    else await revise(lesson, "edit", "Edited.", { text: text.value });
    close();
  });
}

/**
 * List a lesson's actions as [shortcut key, label, handler]. `here` is the project being viewed.
 */
function choices(lesson, here) {
  const { source, kind, project, is_confirmed } = lesson;
  const run = (...args) => () => attempt(() => revise(lesson, ...args));
  const isRecorded = source === "project";
  const dropped = source === "typed" ? "Dropped, and the turn that said it is forgotten." : "Dropped.";
  return [
    !is_confirmed && !isRecorded && ["c", "Confirm", run("confirm", "Confirmed.")],
    (!isRecorded || kind === "decision") && ["e", "Edit", () => edit(lesson)],
    project && !isRecorded && ["g", "Hold everywhere", run("move", "It now holds everywhere.", { project: null })],
    !project && here && ["p", "Only this project", run("move", `It now holds only for ${here}.`, { project: here })],
    ["d", "Drop", run("drop", dropped)],
  ].filter(Boolean);
}

export const lessonActions = (lesson, here = null) =>
  h("span.actions",
    choices(lesson, here).map(([key, label, run]) =>
      action("button.link", label, `${label} ${lesson.id} ${lesson.text}`, run, { "aria-keyshortcuts": key, "data-key": key })),
    // A purge does not cut from a file that a person named, so it is not offered for one.
    !/(^|\/)[^./]*\.md$/.test(lesson.path) && purgeButton({ id: lesson.id }));

/** Build a lesson's list entry. `marks` are extra chips to show on it. */
export function lessonEntry(lesson, { here = null, marks = [] } = {}) {
  const { id, kind, source, t, text, project, path, line, quote, sources, times, told, replaced, rivals } = lesson;
  function onkeydown(event) {
    if (!isPlain(event) || event.repeat) return;
    const chosen = choices(lesson, here).find(([key]) => key === event.key);
    if (!chosen) return;
    event.preventDefault();
    chosen[2]();
  }
  const file = href("item", path.endsWith(".jsonl") ? { id } : { id: path, line: line > 1 ? line : null });
  const said = sources.map((turn, at) =>
    h("a", { href: href("item", { id: turn.id, q: at ? null : quote.slice(0, 200) }) }, [turn.author, turn.t != null && date(turn.t)].filter(Boolean).join(", ")));
  const triggers = [...lesson.commands, ...lesson.files, lesson.error].filter(Boolean);
  return h("li.entry.lesson", { "data-key": `${project} ${id}`, "data-id": id, tabindex: 0, onkeydown },
    h("p.typed.statement", { dir: "auto" }, text),
    quote && h("div.evidence", source !== "typed" && h("q", { dir: "auto" }, quote), details(...said)),
    triggers.length > 0 && details(h("span", "Comes up with ", triggers.map((each, at) => [at > 0 && ", ", h("code", each)]))),
    details(
      chip(kind),
      !project && h("span.chip.wide", "everywhere"),
      lesson.is_confirmed && source !== "person" && source !== "agent" && h("span.chip.good", "confirmed"),
      lesson.is_private && chip("private, so never told"),
      ...marks,
      h("a", { href: file, title: path }, SOURCES[source], t != null && `, ${date(t)}`),
      times > 0 && `came up in ${count(times, "conversation")}`,
      told ? `told in ${count(told, "conversation")}` : "not told yet"),
    lesson.has_secret &&
      h("p.notice", "This seems to hold a password or key. Agents get it masked, but the lesson’s file holds it and syncs. Purge the lesson, or run pps doctor, to erase it."),
    rivals?.length > 0 && h("p.notice", "Another device corrected the same thing differently. Drop the one that is wrong."),
    replaced.map((old) => earlier(old, lesson)),
    details(lessonActions(lesson, here)));
}

function earlier({ id, t, text }, current) {
  const uncorrect = () =>
    attempt(async () => {
      await post("uncorrect", { id: current.id, replaced: id });
      toast("The earlier one stands again.");
    });
  const actions = current.source !== "project" &&
    h("span.actions", action("button.link", "Go back to this", `uncorrect ${current.id} ${id}`, uncorrect), purgeButton({ id }));
  return h("div.earlier", h("p.typed", { dir: "auto" }, h("s", text)), details("Replaced", t != null && `from ${date(t)}`, actions));
}
