// Holds the components and formatters that several views share.

import { h } from "./dom.js";
import { adjust, href } from "./route.js";

const formatter = (options) => {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (t) => format.format(t);
};
export const dateAndTime = formatter({ dateStyle: "medium", timeStyle: "short" });
export const timeOfDay = formatter({ timeStyle: "short" });
export const date = formatter({ dateStyle: "medium" });

export const isWholeDay = (t) => t % 86_400_000 === 0;

/**
 * Convert a time to a Date. A note's time without a zone is stored as if in UTC, and must read the
 * same in every zone.
 */
export function onTheClock(t, isNote, isZoneless) {
  if (!isZoneless && !(isNote && isWholeDay(t))) return new Date(t);
  return new Date(new Date(t).toISOString().slice(0, -1));
}

export function when(t, isNote = false, isZoneless = false) {
  if (t == null) return null;
  return (isNote && isWholeDay(t) ? date : dateAndTime)(onTheClock(t, isNote, isZoneless));
}

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const words = (name) => name.toLowerCase().replaceAll("_", " ");

/** Turn a server's message into a sentence, with commands in quotes. If it starts with a path, the case is kept. */
export const sentence = (text) =>
  text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/`([^`]+)`/g, "“$1”").replace(/\.?$/, ".");

export const marked = (pieces) => pieces.map((piece, at) => (at % 2 ? h("mark", piece) : piece));
export const empty = (heading, ...advice) => h("div.empty", { role: "status" }, h("h2", heading), h("p", advice));
export const chip = (text) => h("span.chip", words(text));
export const details = (...parts) =>
  h("div.details", parts.filter(Boolean).map((part) => (part instanceof Node ? part : h("span", part))));

export const section = (heading, ...body) => h("section", { "data-key": heading }, h("h2.label", heading), body);
export const more = (label, changes) => h("p.more", { "data-key": label }, h("button", { onclick: ({ target }) => showMore(target, changes) }, label));

let growing = null; // the list to which rows are being added, and how many it had

function showMore(button, changes) {
  const list = [...document.querySelectorAll("#content ol")].findLast((each) =>
    !each.closest(".prose") && each.compareDocumentPosition(button) & Node.DOCUMENT_POSITION_FOLLOWING);
  growing = list && { list, had: list.children.length };
  adjust(changes);
}

/** Once they are drawn, put the focus on the first of the rows that "Show more" added. */
export function focusNewRows() {
  const row = growing?.list.children[growing.had];
  growing = null;
  if (!row?.isConnected) return;
  const stop = row.querySelector("a.row") ?? row;
  if (stop.tabIndex < 0) stop.tabIndex = -1;
  stop.focus();
}

export const problemList = (problems) =>
  h("ul.problems.card", problems.map(({ path, line, message }) =>
    h("li", path !== "." && h("code", line ? `${path}:${line}` : path), h("span", sentence(message)))));

/** Return the address that opens a row. With `q`, the item opens at those words and marks them. */
export const rowAddress = (row, q = null) =>
  href("item", row.is_note ? { id: row.path, line: row.line > 1 ? row.line : null, q, passage: q && /\.pdf$/i.test(row.path) ? row.id : null } : { id: row.id, q, at: row.at || null });

export function rowList(rows, { q = null, about = rowDetails } = {}) {
  return h("ol.rows.card", rows.map((row) =>
    h("li", { "data-key": row.id },
      h("a.row", { href: rowAddress(row, q) },
        row.title.join("") && h("strong", { dir: "auto" }, marked(row.title)),
        h("p", { dir: "auto" }, marked(row.text)),
        about(row)))));
}

const rowDetails = (row) =>
  details(chip(row.kind), row.ns, row.project, when(row.t, row.is_note, row.zoneless), row.is_note && row.path);

/** Build a row of links, each with a count. `groups` have a `name` and a `count`. */
export const pills = (groups, address, label = (name) => name) =>
  h("p.names", groups.map(({ name, count }) =>
    h("a", { href: address(name), dir: "auto", "data-key": name }, label(name), " ", h("small", count.toLocaleString()))));

export const tagPills = (tags, folder = null) => pills(tags, (tag) => href("notes", { folder, tag }), (tag) => `#${tag}`);

/** Build the links to the previous and next page, for a view whose address has `page`. */
export function pager(view, params, hasNext) {
  const page = Number(params.page ?? 1);
  const go = (label, to) => h("a.button", { "data-key": label, href: href(view, { ...params, page: to > 1 ? to : null }) }, label);
  return (page > 1 || hasNext) &&
    h("nav.more", { "aria-label": "Pages" }, page > 1 && go("Previous", page - 1), h("span.quiet", `Page ${page}`), hasNext && go("Next", page + 1));
}

const running = new Set(); // what the buttons that were pressed are still doing

async function runOnce(does, run) {
  if (running.has(does)) return;
  running.add(does);
  try {
    await run();
  } finally {
    running.delete(does);
  }
}

/**
 * Build a button that writes. `does` names its exact effect, so that steady.js can tell when
 * another button has moved under the pointer. The second click of a double click is ignored, since
 * it could land on the next row, and so is another press until `run` has finished.
 */
export const action = (selector, label, does, run, attributes = {}) =>
  h(selector, { type: "button", "data-does": does, ...attributes, onclick: (event) => event.detail < 2 && runOnce(does, run) }, label);

const distinct = (names) => [...new Set(names)].filter((name) => name != null).sort();
export const namespaces = (overview, kind) =>
  distinct(overview.shelves.filter((shelf) => !kind || shelf.kind === kind).map((shelf) => shelf.ns));

/** Build a menu for one parameter. `options` are values, or pairs of value and label. */
export function menu(label, name, value, options, reset = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  if (!pairs.some(([known]) => known === value)) pairs.push([value, value]);
  const onchange = (event) => adjust({ ...reset, [name]: event.target.value });
  return h("label", h("span", label),
    h("select", { name, "aria-label": label, onchange }, pairs.map(([known, text]) =>
      h("option", { value: known, selected: known === value, "data-key": known }, text))));
}

/** Build the namespace, kind and date filters. A change also applies `reset`, such as page 1. */
export function filters(params, overview, reset) {
  const kinds = distinct(overview.shelves.map((shelf) => shelf.kind)).map((kind) => [kind, words(kind)]);
  const day = (label, name) => {
    const onchange = ({ target }) => {
      // a year that starts with 0 is still being typed
      if (!target.value.startsWith("0")) adjust({ ...reset, [name]: target.value });
    };
    return h("label", h("span", label),
      h("input", { type: "date", name, max: "9998-12-31", value: params[name] ?? "", onchange }));
  };
  return [
    menu("Namespace", "ns", params.ns ?? "", [["", "All"], ...namespaces(overview)], reset),
    menu("Kind", "kind", params.kind ?? "", [["", "All"], ...kinds], reset),
    day("From", "since"),
    day("To", "until"),
  ];
}

/** Return the parameters with the "From" and "To" dates converted to this browser's time zone. */
export function inOwnZone(params) {
  function end(day, time) {
    const moment = new Date(`${day}T${time}`);
    return /^\d{4}-\d\d-\d\d$/.test(day) && !isNaN(moment) ? `${+moment}@${Math.round(-60_000 * moment.getTimezoneOffset())}` : day;
  }
  return { ...params, since: end(params.since, "00:00"), until: end(params.until, "23:59:59.999") };
}

export const usualNamespace = (overview) =>
  namespaces(overview).find((ns) => ns === "personal") ?? namespaces(overview)[0] ?? "personal";

export const isFiltered = (params) => ["ns", "kind", "since", "until"].some((name) => params[name]);

let fading;

/** Show a brief message. With `undo`, it has an Undo button and stays longer. */
export function toast(message, undo = null) {
  const element = document.querySelector("#toast");
  const close = () => element.replaceChildren();
  const onclick = () => {
    close();
    undo();
  };
  element.replaceChildren(h("span", message), undo ? h("button", { onclick }, "Undo") : "");
  clearTimeout(fading);
  fading = setTimeout(close, undo ? 20_000 : 8000);
}
