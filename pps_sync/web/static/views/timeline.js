import { get } from "../api.js";
import { h } from "../dom.js";
import { chip, details, empty, filters, inOwnZone, isFiltered, isWholeDay, marked, onTheClock, rowAddress, timeOfDay } from "../parts.js";
import { href } from "../route.js";

const NEWEST = { t: null, id: null, newer: null };
const localDay = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });
const timeOf = (row) => onTheClock(row.t, row.is_note, row.zoneless);
const hasNoTime = (row) => row.is_note && isWholeDay(row.t);

export const load = (params) => get("timeline", inOwnZone(params));
export const title = () => "Timeline";

export const controls = (params, overview) =>
  h("div.heading", h("h1", "Timeline"), h("div.filters", filters(params, overview, NEWEST)));

export function content({ rows, has_newer, has_older }, params) {
  if (!rows.length) {
    if (params.t) return empty("Nothing older", h("a", { href: href("timeline", { ...params, ...NEWEST }) }, "Go to the newest"));
    if (isFiltered(params)) return empty("Nothing found", "Try fewer filters.");
    return empty("Nothing has happened yet", "Messages, facts and dated notes appear here, newest first.");
  }
  const days = new Map();
  for (const row of rows.toSorted((a, b) => timeOf(b) - timeOf(a))) {
    const day = localDay.format(timeOf(row));
    days.set(day, [...(days.get(day) ?? []), row]);
  }
  const page = (label, place) => h("a.button", { "data-key": label, href: href("timeline", { ...params, ...NEWEST, ...place }) }, label);
  const [first, last] = [rows[0], rows.at(-1)];
  return [
    [...days].map(([day, its]) => h("section", { "data-key": day }, h("h2.label", day), h("ol.rows.card", its.map(entry)))),
    h("nav.more", { "aria-label": "Pages" },
      has_newer && [page("Newest"), page("Newer", { t: first.t, id: first.id, newer: true })],
      has_older && page("Older", { t: last.t, id: last.id })),
  ];
}

const entry = (row) =>
  h("li", { "data-key": row.id },
    h("a.row.timed", { href: rowAddress(row) },
      h("time", !hasNoTime(row) && timeOfDay(timeOf(row))),
      h("p", { dir: "auto" }, row.title.join("") && [h("strong", marked(row.title)), " "], marked(row.text)),
      details(row.ns !== "personal" && row.ns, chip(row.kind))));
