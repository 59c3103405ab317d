import { get } from "../api.js";
import { h } from "../dom.js";
import { prose } from "../markdown.js";
import { chip, count, details, empty, menu, more, namespaces, problemList, section, when } from "../parts.js";
import { href } from "../route.js";

const chosen = (params, overview) => params.ns ?? namespaces(overview, "crystal")[0] ?? "personal";

export const load = (params, overview) => get("crystals", { ...params, ns: chosen(params, overview) });
export const title = () => "Crystals";

export const controls = (params, overview) =>
  h("div.heading", h("h1", "Crystals"),
    h("div.filters", menu("Namespace", "ns", chosen(params, overview), namespaces(overview), { count: null })));

export function content(data) {
  if (!data.crystals.length) {
    return empty("No crystals yet", "A crystal sums up a stretch of conversation. An agent writes them, or ",
      h("code", "pps reflect"), " does once enough has been said.");
  }
  return [
    data.problems.length > 0 && section("Breaks in the chain", problemList(data.problems)),
    h("ol.chain", data.crystals.map(crystal)),
    data.more && more("Show older", { count: data.more }),
  ];
}

function crystal({ path, filename, number, content, t, tokens, previous, writer, archived, is_cut }) {
  const name = number == null ? filename : `Crystal ${number}`;
  const body = content[0]?.tag === "h1" && content[0].children.join("") === name ? content.slice(1) : content;
  const address = href("item", { id: path });
  return h(archived ? "li.archived" : "li", { "data-key": path },
    h("article.card",
      h("h2", h("a", { href: address }, name)),
      details(chip(archived ? "archived" : "current"), when(t, true), count(tokens, "token"), writer && `by ${writer}`,
        previous.length > 0 && `follows ${previous.join(" and ")}`),
      prose(body, { demote: 2 }),
      is_cut && h("a", { href: address }, "Read all of it")));
}
