import { get } from "../api.js";
import { h } from "../dom.js";
import { count, empty, filters, isFiltered, menu, more, rowList } from "../parts.js";
import { adjust } from "../route.js";

const MODES = [["", "Words and meaning"], ["keyword", "Words"], ["vector", "Meaning"]];
const FROM_THE_TOP = { limit: null };

export const load = (params) => get("search", params);
export const title = ({ q }) => q?.trim() || "Search";

export function controls(params, overview) {
  return h("form", { role: "search", onsubmit: (event) => event.preventDefault() },
    h("h1.unseen", "Search"),
    h("input", {
      id: "query",
      type: "search",
      value: params.q ?? "",
      placeholder: "Search notes, conversations and facts",
      "aria-label": "Search",
      autocomplete: "off",
      spellcheck: "false", // some browsers send what they check to a server
      maxlength: 1000,
      oninput: (event) => adjust({ ...FROM_THE_TOP, q: event.target.value }, { isTyping: true }),
    }),
    h("div.filters",
      filters(params, overview, FROM_THE_TOP),
      menu("Match by", "mode", params.mode ?? "", MODES, FROM_THE_TOP)));
}

export function content(data, params, overview) {
  const hasQuery = Boolean(params.q?.trim());
  if (data.rows.length) {
    const summary = !hasQuery ? "Latest" : (data.more ? "Best " : "") + count(data.rows.length, "result");
    return [
      h("h2.label", { "aria-live": "polite" }, summary),
      rowList(data.rows),
      data.more && more("Show more", { limit: data.more }),
    ];
  }
  if (!overview.shelves.length) {
    return empty("Nothing is remembered yet", "Put Markdown in the folder, or run ", h("code", "pps log add"), " or ",
      h("code", "pps import"), ". It appears here as it is indexed.");
  }
  if (isFiltered(params)) return empty("Nothing found", "Try fewer filters, or other words.");
  return hasQuery ? empty("Nothing found", "Try other words, or finish the last one.") : empty("Type to search");
}
