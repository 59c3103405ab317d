// Correcting, forgetting and purging, for any view that shows a record.

import { Changed, get, post } from "./api.js";
import { h } from "./dom.js";
import { action, chip, count, sentence, toast } from "./parts.js";
import { redraw } from "./route.js";

const OUT_OF_REACH =
  "A purge cannot reach backups, the sync provider’s earlier versions and trash, git history, or devices that never run pps again. If it was a secret, change it.";
const LISTED = 200;

const dialog = document.querySelector("dialog");
let isBusy = false;

/** Do one write at a time, say so if it fails, and draw what is there afterwards. */
export async function attempt(write, refuse = toast) {
  if (isBusy) return;
  isBusy = true;
  try {
    await write();
  } catch (error) {
    refuse(sentence(error.message));
  }
  isBusy = false;
  redraw();
}

/** Ctrl-Enter sends it, and Enter starts a new line. */
export function textBox(attributes, text = "") {
  function onkeydown(event) {
    // A handler that returns false cancels the key, so this one returns nothing.
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
  }
  return h("textarea", { name: "text", required: true, dir: "auto", spellcheck: "false", onkeydown, ...attributes }, text);
}

function ask(heading, body, confirm, write) {
  const refusal = h("p.refusal", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    event.target.ariaBusy = "true";
    await attempt(() => write(event.target.elements), (message) => (refusal.textContent = message));
    event.target.ariaBusy = null;
  }
  const close = h("button", { type: "button", autofocus: true, onclick: () => dialog.close() }, confirm ? "Cancel" : "Close");
  dialog.ariaLabel = heading;
  dialog.replaceChildren(h("form", { onsubmit }, h("h2", heading), body, refusal, h("div.actions", close, confirm)));
  if (!dialog.open) dialog.showModal();
  (dialog.querySelector("textarea") ?? close).focus();
}

dialog.onclose = () => dialog.open || dialog.replaceChildren(); // it may hold what was just purged

export const undoCorrection = (id) =>
  attempt(async () => {
    await post("uncorrect", { id });
    toast("The correction is undone.");
  });

export const bringBack = (ids) =>
  attempt(async () => {
    await post("unforget", { ids });
    toast("It is back.");
  });

/** `known` may give the `text` and `project` to start from, in place of the record's own. */
async function correct(id, known, gone) {
  const { text, ns, project } = { ...(await get("wording", { id })), ...known };
  const names = new Set([project, ...(await get("projects")).map(({ name }) => name)].filter(Boolean));
  const body = [
    h("p.quiet", "Agents are told this instead. The old record is hidden on every device, and can be brought back."),
    textBox({ rows: 6, "aria-label": "What is true" }, text),
    h("label.beside", "Holds for",
      h("select", { name: "project" }, h("option", { value: "" }, "Everywhere"),
        [...names].map((name) => h("option", { value: name, selected: name === project }, name)))),
  ];
  ask("Correct it", body, h("button.primary", "Save"), async (fields) => {
    const kept = await post("remember", { text: fields.text.value, project: fields.project.value || null, ns: ns ?? "personal", replaces: id });
    dialog.close();
    if (kept.id === id) return toast("Nothing was changed.");
    gone(kept.id);
    toast("Corrected.", () => undoCorrection(kept.id));
  });
}

export function decide({ project, key, text }) {
  const body = [
    h("p.quiet", "The earlier value stays in the decision’s note, below the new one."),
    textBox({ rows: 4, "aria-label": key }, text.slice(`${key}: `.length)),
  ];
  ask(`Change “${key}”`, body, h("button.primary", "Save"), async (fields) => {
    await post("decide", { project, key, value: fields.text.value });
    dialog.close();
    toast("The decision is changed.");
  });
}

async function forget(what, gone) {
  const ids = await post("forget", what);
  gone();
  toast(ids.length > 1 ? `Forgot ${count(ids.length, "record")}.` : "Forgotten.", () => bringBack(ids));
}

const listOf = (heading, entries, line) =>
  entries.length > 0 && [
    h("h3.label", heading),
    h("ul.plan", entries.slice(0, LISTED).map((entry) => h("li", { dir: "auto" }, line(entry))),
      entries.length > LISTED && h("li.quiet", `and ${(entries.length - LISTED).toLocaleString()} more`)),
  ];

const leftoverList = (leftovers) =>
  listOf("These may still hold some of it", leftovers, ({ path, why, remedy }) => [`${path}: ${why}`, h("br"), h("code.quiet", remedy)]);

async function purge(what, gone) {
  const { records, cuts, leftovers, seal } = await post("plan", what);
  const body = [
    h("p.quiet", "This removes the text from the files, on every device. It cannot be undone."),
    listOf(`${count(records.length, "record")} would go`, records, ({ kind, start }) => [chip(kind), " ", start]),
    listOf("These would lose what they quote", cuts, ({ path, lines }) =>
      `${path} (${!lines.length ? "its history" : `${lines.length > 1 ? "lines" : "line"} ${lines.join(", ")}`})`),
    leftoverList(leftovers),
  ];
  ask("Purge for good?", body, h("button.danger", "Purge"), async () => {
    let done;
    try {
      done = await post("purge", { ...what, shown: seal });
    } catch (error) {
      if (!(error instanceof Changed)) throw error;
      await purge(what, gone);
      dialog.querySelector(".refusal").textContent = sentence(error.message);
      return;
    }
    gone();
    ask(`Purged ${count(done.ids.length, "record")}`, [
      listOf("Still in these files, until their devices run “pps watch”", done.still_held, (path) => path),
      leftoverList(done.leftovers),
      h("p.quiet", OUT_OF_REACH),
    ]);
  });
}

const stay = () => {};

/** `what` is `{id}` or `{session}`. `gone` is called once it is no longer shown. */
export const purgeButton = (what, gone = stay, label = "Purge…", selector = "button.link") =>
  action(selector, label, `purge ${JSON.stringify(what)}`, () => attempt(() => purge(what, gone)));

export const forgetButton = (what, gone = stay, label = "Forget", selector = "button.link") =>
  action(selector, label, `forget ${JSON.stringify(what)}`, () => attempt(() => forget(what, gone)));

/** After a correction, `gone` is given the new record's id. */
export const recordActions = (id, { known = {}, gone = stay, selector = "button.link" } = {}) =>
  h("span.actions",
    action(selector, "Correct", `correct ${id}`, () => attempt(() => correct(id, known, gone))),
    forgetButton({ id }, gone, undefined, selector),
    purgeButton({ id }, gone, undefined, selector));
