// Provides the dialogs and buttons that correct, forget and purge a record, for any view.

import { Changed, get, post } from "./api.js";
import { enqueue } from "./busy.js";
import { h } from "./dom.js";
import { action, chip, count, marked, sentence, toast } from "./parts.js";
import { href, redraw, whileHere } from "./route.js";

const OUT_OF_REACH =
  "A purge cannot reach backups, the sync provider’s earlier versions and trash, git history, or devices that never run pps again. If it was a secret, change it.";
const LISTED = 200;

const dialog = document.querySelector("dialog");
const undos = []; // the latest last

const openForm = () => (dialog.open ? dialog.firstChild : null);
const report = (error) => toast(sentence(error.message));

/** Do a write after those before it, say so if it fails, and draw what is there afterwards. */
export const attempt = (write, refuse = report) => enqueue(() => write().catch(refuse), redraw);

/** Build a text area in which Ctrl-Enter submits the form, and Enter starts a new line. */
export function textBox(attributes, text = "") {
  function onkeydown(event) {
    // A handler that returns false cancels the key, so this one returns nothing.
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
  }
  return h("textarea", { name: "text", required: true, dir: "auto", spellcheck: "false", onkeydown, ...attributes }, text);
}

/** Open the dialog. `write` is given its fields, and a function that closes it. */
export function ask(heading, body, confirm, write) {
  const refusal = h("p.refusal", { role: "alert" });
  function onsubmit(event) {
    event.preventDefault();
    const form = event.target;
    const isOpen = () => openForm() === form; // the user may close it during the write
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    attempt(
      () => write(form.elements, () => isOpen() && dialog.close()).finally(() => (form.ariaBusy = null)),
      (error) => (isOpen() ? (refusal.textContent = sentence(error.message)) : report(error)));
  }
  const close = h("button", { type: "button", autofocus: true, onclick: () => dialog.close() }, confirm ? "Cancel" : "Close");
  dialog.ariaLabel = heading;
  dialog.replaceChildren(h("form", { onsubmit }, h("h2", heading), body, refusal, h("div.actions", close, confirm)));
  if (!dialog.open) dialog.showModal();
  const box = dialog.querySelector("textarea");
  box?.setSelectionRange(box.value.length, box.value.length);
  (box ?? close).focus();
}

dialog.onclose = () => dialog.open || dialog.replaceChildren(); // it may hold what was just purged

/** Say what was done, and offer to undo it: by the toast's button, or later by `undoLatest`. */
export function offerUndo(message, undo) {
  undos.push(undo);
  toast(message, undoLatest);
}

/** Undo the latest change. If that fails it can be retried, unless the data has since changed. */
export const undoLatest = () =>
  attempt(async () => {
    const undo = undos.pop();
    if (!undo) return toast("There is nothing to undo.");
    await undo().catch((error) => {
      if (!(error instanceof Changed)) undos.push(undo);
      throw error;
    });
  });

export async function undoRevision(key) {
  await post("undo", { key });
  toast("Undone.");
}

export async function bringBack(ids) {
  await post("unforget", { ids });
  toast("It is back.");
}

/** Open the dialog that corrects a record. For a long text, it starts from the wrong `passage`. */
async function correct(id, passage, gone) {
  const [{ text, is_long, project }, projects] = await Promise.all([get("wording", { id }), get("projects")]);
  if (dialog.open) return; // the user has opened another dialog
  const names = new Set([project, ...projects.map(({ name }) => name)].filter(Boolean));
  const before = text || passage || "";
  const body = [
    h("p.quiet", is_long
      ? "Say what is true, so that it stands on its own. Agents are told that, and this long text is no longer quoted to them. It stays here."
      : "Agents are told this instead. The old record is hidden on every device, and can be brought back.", " Ctrl-Enter saves."),
    textBox({ rows: 6, "aria-label": "What is true" }, before),
    h("label.beside", "Holds for",
      h("select", { name: "project" }, h("option", { value: "" }, "Everywhere"),
        [...names].map((name) => h("option", { value: name, selected: name === project }, name)))),
  ];
  ask("Correct it", body, h("button.primary", "Save"), async (fields, close) => {
    const chosen = fields.project.value || null;
    if (fields.text.value.trim() === before.trim() && chosen === project) toast("Nothing was changed.");
    else {
      const done = await post("correct", { id, text: fields.text.value, project: chosen });
      if (!is_long) gone();
      offerUndo("Corrected.", () => undoRevision(done.key));
    }
    close();
  });
}

const forget = (what, gone) =>
  attempt(async () => {
    const ids = await post("forget", what);
    gone();
    offerUndo(ids.length > 1 ? `Forgot ${count(ids.length, "record")}.` : "Forgotten.", () => bringBack(ids));
  });

const listOf = (heading, entries, line) =>
  entries.length > 0 && [
    h("h3.label", heading),
    h("ul.plan", entries.slice(0, LISTED).map((entry) => h("li", { dir: "auto" }, line(entry))),
      entries.length > LISTED && h("li.quiet", `and ${(entries.length - LISTED).toLocaleString()} more`)),
  ];

const leftoverList = (leftovers) =>
  listOf("These may still hold some of it", leftovers, ({ path, why, remedy }) => [
    /\.(md|markdown|txt|pdf)$/i.test(path) ? h("a", { href: href("item", { id: path }), target: "_blank" }, path) : path,
    `: ${why}`, h("br"), h("code.quiet", remedy)]);

async function purge(what, gone) {
  const form = openForm();
  const { records, cuts, leftovers, echoes, seal } = await post("plan", what);
  if (openForm() !== form) return; // the user has cancelled, or opened another dialog
  const repeating = leftovers.filter(({ id }) => id in echoes).map(({ id }) => id);
  const alsoButton = (label, ids) =>
    action("button.link", label, `also ${ids}`, () => purge({ ...what, also: [...(what.also ?? []), ...ids] }, gone).catch(report));
  const body = [
    h("p.quiet", "This removes the text from the files, on every device. It cannot be undone."),
    listOf(`${count(records.length, "record")} would go`, records, ({ kind, start }) => [chip(kind), " ", start]),
    listOf("These would lose what they quote", cuts, ({ path, lines }) =>
      `${path} (${!lines.length ? "its history" : `${lines.length > 1 ? "lines" : "line"} ${lines.join(", ")}`})`),
    listOf("These repeat some of it, and would stay", repeating, (id) => [marked(echoes[id]), " ", alsoButton("Purge this too", [id])]),
    repeating.length > 1 && h("p", alsoButton(`Purge all ${repeating.length} too`, repeating)),
    leftoverList(leftovers.filter(({ id }) => !(id in echoes))),
  ];
  ask("Purge for good?", body, h("button.danger", "Purge"), async () => {
    let done;
    try {
      done = await post("purge", { ...what, shown: seal });
    } catch (error) {
      if (!(error instanceof Changed)) throw error;
      await purge(what, gone);
      if (!dialog.open) throw error;
      dialog.querySelector(".refusal").textContent = sentence(error.message);
      return;
    }
    undos.length = 0;
    gone();
    ask(`Purged ${count(done.ids.length, "record")}`, [
      listOf("Still in these files, until their devices run “pps watch”", done.still_held, (path) => path),
      leftoverList(done.leftovers),
      h("p.quiet", OUT_OF_REACH),
    ]);
  });
}

const stay = () => {};

/**
 * Build a purge button. `what` is `{id}` or `{session}`. `gone` is called after the purge, unless
 * the user has left by then.
 */
export const purgeButton = (what, gone = stay, label = "Purge…", selector = "button.link") =>
  action(selector, label, `purge ${JSON.stringify(what)}`, () => purge(what, whileHere(gone)).catch(report));

export const forgetButton = (what, gone = stay, label = "Forget", selector = "button.link") =>
  action(selector, label, `forget ${JSON.stringify(what)}`, () => forget(what, whileHere(gone)));

/**
 * Build a record's Correct, Forget and Purge buttons. `gone` is called once the record is hidden,
 * and `passage` returns the words that a correction is about.
 */
export const recordActions = (id, { passage = stay, gone = stay, selector = "button.link" } = {}) =>
  h("span.actions",
    action(selector, "Correct", `correct ${id}`, () => correct(id, passage(), whileHere(gone)).catch(report)),
    forgetButton({ id }, gone, undefined, selector),
    purgeButton({ id }, gone, undefined, selector));
