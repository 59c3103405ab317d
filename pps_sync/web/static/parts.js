// The pieces that several views are made of.

import { h } from "./dom.js";
import { adjust, href } from "./route.js";

const formatter = (options) => {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (t) => format.format(t);
};
export const dateAndTime = formatter({ dateStyle: "medium", timeStyle: "short" });
export const timeOfDay = formatter({ timeStyle: "short" });
const utcDate = formatter({ dateStyle: "medium", timeZone: "UTC" });

/** A note dated by its day alone is stored as midnight UTC, and is that day in every zone. */
export const isWholeDay = (t) => t % 86_400_000 === 0;
export const noteDate = (t) => (isWholeDay(t) ? utcDate(t) : dateAndTime(t));
export const when = (t, isNote = false) => (t == null ? null : (isNote ? noteDate : dateAndTime)(t));

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const words = (name) => name.toLowerCase().replaceAll("_", " ");

/** A server's message as a sentence. One that opens with a path keeps its case. */
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/\.?$/, ".");

export const marked = (pieces) => pieces.map((piece, at) => (at % 2 ? h("mark", piece) : piece));
export const empty = (heading, ...advice) => h("div.empty", { role: "status" }, h("h2", heading), h("p", advice));
export const chip = (text) => h("span.chip", words(text));
export const details = (...parts) =>
  h("div.details", parts.filter(Boolean).map((part) => (part instanceof Node ? part : h("span", part))));

export const section = (heading, ...body) => h("section", { "data-key": heading }, h("h2.label", heading), body);
export const more = (label, changes) => h("p.more", h("button", { onclick: () => adjust(changes) }, label));

export const problemList = (problems) =>
  h("ul.problems.card", problems.map(({ path, line, message }) =>
    h("li", h("code", line ? `${path}:${line}` : path), h("span", sentence(message)))));

export const rowAddress = (row) =>
  href("item", row.is_note ? { id: row.path, line: row.line > 1 ? row.line : null } : { id: row.id });

export function rowList(rows) {
  return h("ol.rows.card", rows.map((row) =>
    h("li", { "data-key": row.id },
      h("a.row", { href: rowAddress(row) },
        row.title.join("") && h("strong", { dir: "auto" }, marked(row.title)),
        h("p", { dir: "auto" }, marked(row.text)),
        details(chip(row.kind), row.ns, when(row.t, row.is_note), row.is_note && row.path)))));
}

const distinct = (names) => [...new Set(names)].filter((name) => name != null).sort();
export const namespaces = (overview, kind) =>
  distinct(overview.shelves.filter((shelf) => !kind || shelf.kind === kind).map((shelf) => shelf.ns));

/** A menu for one parameter. `options` are values, or pairs of value and label. */
export function menu(label, name, value, options, reset = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  if (!pairs.some(([known]) => known === value)) pairs.push([value, value]);
  const onchange = (event) => adjust({ ...reset, [name]: event.target.value });
  return h("label", h("span", label),
    h("select", { name, "aria-label": label, onchange }, pairs.map(([known, text]) =>
      h("option", { value: known, selected: known === value, "data-key": known }, text))));
}

/** Namespace, kind and dates. A change also applies `reset`, such as going back to the first page. */
export function filters(params, overview, reset) {
  const kinds = distinct(overview.shelves.map((shelf) => shelf.kind)).map((kind) => [kind, words(kind)]);
  const date = (label, name) => {
    const onchange = ({ target }) => {
      if (!target.value.startsWith("0")) adjust({ ...reset, [name]: target.value }); // else half a year is typed
    };
    return h("label", h("span", label),
      h("input", { type: "date", name, max: "9998-12-31", value: params[name] ?? "", onchange }));
  };
  return [
    menu("Namespace", "ns", params.ns ?? "", [["", "All"], ...namespaces(overview)], reset),
    menu("Kind", "kind", params.kind ?? "", [["", "All"], ...kinds], reset),
    date("From", "since"),
    date("To", "until"),
  ];
}

export const isFiltered = (params) => ["ns", "kind", "since", "until"].some((name) => params[name]);

let fading;

export function toast(message) {
  const element = document.querySelector("#toast");
  element.textContent = message;
  clearTimeout(fading);
  fading = setTimeout(() => element.replaceChildren(), 8000);
}
