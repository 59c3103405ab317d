import { get } from "../api.js";
import { h } from "../dom.js";
import { count, empty, filters, inOwnZone, isFiltered, menu, more, rowList } from "../parts.js";
import { adjust } from "../route.js";
import { nothingYet } from "./start.js";

const MODES = [["", "Words and meaning"], ["keyword", "Words"], ["vector", "Meaning"]];
const FROM_THE_TOP = { limit: null };
const NARROWING = [
  ["Project", "project", "Its name"],
  ["Tag", "tag", "recipes, travel"],
  ["Path", "path", "Starts with"],
  ["Author", "author", "Who said it"],
  ["Property", "where", "status=open"],
];

const isNarrowed = (params) => NARROWING.some(([, name]) => params[name]);

export const load = (params) => get("search", inOwnZone(params));
export const title = ({ q }) => q?.trim() || "Search";

export const searchBox = (value, onTyped) =>
  h("input", {
    id: "query",
    type: "search",
    value,
    placeholder: "Search notes, conversations and facts",
    "aria-label": "Search",
    autocomplete: "off",
    spellcheck: "false", // some browsers send what they check to a server
    maxlength: 1000,
    oninput: (event) => onTyped(event.target.value),
  });

export function controls(params, overview) {
  const field = ([label, name, placeholder]) => {
    const onchange = (event) => adjust({ ...FROM_THE_TOP, [name]: event.target.value.trim() });
    return h("label", h("span", label),
      h("input", { name, placeholder, value: params[name] ?? "", autocomplete: "off", spellcheck: "false", onchange }));
  };
  return h("form", { role: "search", onsubmit: (event) => event.preventDefault() },
    h("h1.unseen", "Search"),
    searchBox(params.q ?? "", (q) => adjust({ ...FROM_THE_TOP, q }, { isTyping: true })),
    h("div.filters",
      filters(params, overview, FROM_THE_TOP),
      menu("Match by", "mode", params.mode ?? "", MODES, FROM_THE_TOP)),
    h("details.narrowing", { open: isNarrowed(params) },
      h("summary", "More filters", isNarrowed(params) && h("span.count", "in use")),
      h("div.filters", NARROWING.map(field))));
}

export function content(data, params, overview) {
  const query = params.q?.trim();
  if (data.rows.length) {
    let summary = !query ? "Latest" : (data.more ? "Best " : "") + count(data.rows.length, "result");
    if (query && !data.has_words) summary = "Nearest in meaning";
    return [
      query && !data.has_words && h("p.notice", { role: "status" }, `No word matched “${query}”. These may have nothing to do with it.`),
      data.completions?.length > 0 && h("p.notice", { role: "status" },
        `Nothing has the word “${query.match(/[\p{L}\p{N}]*$/u)[0]}”, so it was completed to ${data.completions.map((word) => `“${word}”`).join(" or ")}. `,
        h("button.link", { onclick: () => adjust({ q: `${query} ` }) }, "Search as typed")),
      h("h2.label", { "aria-live": "polite" }, summary),
      rowList(data.rows, { q: data.query }),
      data.more && more("Show more", { limit: data.more }),
    ];
  }
  if (!overview.shelves.length) return nothingYet();
  if (!query && isNarrowed(params)) return empty("Type to search", "These filters narrow a search for words.");
  if (isFiltered(params) || isNarrowed(params)) return empty("Nothing found", "Try fewer filters, or other words.");
  return query ? empty("Nothing found", "No word matched. Try others, or finish the last one.") : empty("Type to search");
}
