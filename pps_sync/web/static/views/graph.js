// Shows the graph around one entity, as a drawing and as a list of the same facts.

import { get } from "../api.js";
import { h } from "../dom.js";
import { chip, count, details, empty, menu, more, namespaces, usualNamespace, when, words } from "../parts.js";
import { adjust, currentRoute, href } from "../route.js";
import * as drawing from "./graph-drawing.js";

const DEPTHS = [["", "1 step"], ["2", "2 steps"], ["3", "3 steps"]];
const FROM_RECORDS = ["fact", "triplet"];

const chosen = (params, overview) => params.ns ?? usualNamespace(overview);

function around(name) {
  const { ns, depth } = currentRoute().params;
  return href("graph", { name, ns, depth });
}

export const load = (params, overview) => get("graph", { ...params, ns: chosen(params, overview) });
export const title = (params, data) => (data?.nodes.length ? `Around ${data.nodes[0].label}` : "Graph");
export const leave = drawing.clear;

export function drawn(data) {
  const canvas = document.querySelector("#drawing");
  if (canvas) drawing.draw(canvas, data, (node) => (location.hash = around(node.name)));
  else drawing.clear();
}

export function controls(params, overview) {
  const onsubmit = (event) => {
    event.preventDefault();
    adjust({ name: event.target.elements.entity.value.trim(), limit: null });
  };
  return h("div.heading", h("h1", "Graph"),
    h("form.filters", { onsubmit },
      h("label.wide", h("span", "Around"),
        h("input", { name: "entity", value: params.name ?? "", placeholder: "A person, thing, note or #tag",
          autocomplete: "off", spellcheck: "false" })),
      h("button", "Show"),
      menu("Namespace", "ns", chosen(params, overview), namespaces(overview)),
      menu("Reach", "depth", params.depth ?? "", DEPTHS)));
}

export function content(data, params, overview) {
  const { nodes, edges, suggestions, elsewhere } = data;
  const pointers = elsewhere.length > 0 && h("span.names", elsewhere.map((ns) =>
    h("a", { href: href("graph", { ...params, ns }) }, `See “${params.name}” in ${ns}`)));
  if (!nodes.length) {
    const names = h("span.names", suggestions.map((name) => h("a", { href: around(name) }, name)));
    if (params.name) {
      const advice = pointers || (suggestions.length ? names : "No other namespace has it either.");
      return empty(`Nothing in ${chosen(params, overview)} is called “${params.name}”`, advice);
    }
    if (suggestions.length) return empty("Start from a name", names);
    return empty("The graph is empty", "It grows from facts, and from links and tags in notes.");
  }
  const [centre] = nodes;
  const open = centre.path && h("a", { href: href("item", { id: centre.path }) }, "Open the note");
  if (!edges.length) return empty(`Nothing is connected to ${centre.label} yet`, open, pointers);
  return h("div.columns",
    h("figure.card",
      h("div", { id: "drawing", "data-own": true, role: "img", "aria-label": "A drawing of the connections in the list" }),
      h("figcaption", details(h("span.key.is-note", "note"), h("span.key", "name or statement"), "Click one to go there",
        edges.length > drawing.MOST_EDGES && `The first ${drawing.MOST_EDGES} are drawn`))),
    h("section",
      h("h2", { dir: "auto" }, centre.label),
      details((data.has_more ? "The nearest and newest " : "") + count(edges.length, "connection"), open),
      h("ol.rows.facts.card", edges.map((edge) => connection(edge, nodes))),
      data.more && more("Show more", { limit: data.more })));
}

function connection({ source, target, fact }, nodes) {
  const end = (at, text) => (at ? h("a", { href: around(nodes[at].name) }, text) : h("strong", text));
  const [subject, object, relation] = [end(source, fact.subject), end(target, fact.object), words(fact.predicate)];
  const others = fact.sources.length - 1;
  // A fact's middle part is its type, which is no verb. A triplet may have a sentence of its own.
  const isFact = fact.kind === "fact";
  const hasSentence = fact.kind === "triplet" && fact.text && fact.text !== `${fact.subject} ${relation} ${fact.object}`;
  return h("li", { "data-key": `${fact.id} ${fact.predicate} ${fact.object}` },
    hasSentence && h("p", { dir: "auto" }, fact.text),
    h(hasSentence ? "p.triple" : "p", { dir: "auto" }, subject, isFact ? ": " : [" ", h("span.quiet", relation), " "], object),
    details(chip(isFact ? relation : fact.kind), when(fact.t, !FROM_RECORDS.includes(fact.kind)),
      h("a", { href: href("item", { id: fact.id }) }, fact.path), others > 0 && `and ${count(others, "more source")}`));
}
