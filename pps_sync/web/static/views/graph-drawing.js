// Draws the graph view with Cytoscape. Labels are painted on a canvas, so they cannot be markup.

import { words } from "../parts.js";

export const MOST_EDGES = 40; // a larger drawing is unreadable, but the list shows the rest
const LABELLED_EDGES = 18; // with more, an edge is labelled only under the pointer
const SELF_EVIDENT = ["link", "tag"];

let cy = null;
let shown = null;

export function clear() {
  cy?.destroy();
  cy = shown = null;
}

export async function draw(container, around, onPick) {
  const edges = around.edges.slice(0, MOST_EDGES);
  const nodes = around.nodes.slice(0, 1 + Math.max(...edges.flatMap(({ source, target }) => [source, target])));
  const { default: cytoscape } = await import("../vendor/cytoscape.min.js");
  const elements = [
    ...nodes.map((node, at) => ({
      data: { id: `n${at}`, label: shortened(node.label), node },
      classes: [at ? "other" : "centre", node.path ? "note" : "name"],
    })),
    ...edges.map(({ source, target, fact }, at) => ({
      data: { id: `e${at}`, source: `n${source}`, target: `n${target}`, label: shortened(words(fact.predicate)) },
      classes: edges.length <= LABELLED_EDGES && !SELF_EVIDENT.includes(fact.kind) ? "labelled" : "",
    })),
  ];
  const wanted = JSON.stringify(elements);
  // If the graph is unchanged, keep its zoom and any nodes that were dragged.
  if (!container.isConnected || (wanted === shown && cy.container() === container)) return;
  clear();
  shown = wanted;
  cy = cytoscape({ container, elements, style: style(), layout: { name: "preset" }, minZoom: 0.15, maxZoom: 3 });
  const positionOf = positions(edges, container);
  cy.nodes().positions((node, at) => positionOf(at));
  fit(cy);
  cy.on("resize", (event) => fit(event.cy));
  cy.on("tap", "node", (event) => onPick(event.target.data("node")));
  cy.on("mouseover mouseout", "node, edge", ({ type, target }) => {
    target.union(target.connectedEdges()).toggleClass("pointed", type === "mouseover");
    container.classList.toggle("pointing", type === "mouseover" && target.isNode());
  });
}

/**
 * Lay the nodes out in rings around the centre, each branch in its own sector. Unlike a force
 * layout, this gives the same picture every time, and moves little when a fact is added.
 */
function positions(edges, { clientWidth, clientHeight }) {
  const reached = new Map([[0, { depth: 0, children: [] }]]);
  for (const { source, target } of edges) {
    // edges are ordered nearest first, so one end is always reached
    const [near, far] = reached.has(source) ? [source, target] : [target, source];
    if (reached.has(far)) continue;
    reached.set(far, { depth: reached.get(near).depth + 1, children: [] });
    reached.get(near).children.push(reached.get(far));
  }
  const ends = (node) => node.children.reduce((sum, child) => sum + ends(child), 0) || 1;
  const all = ends(reached.get(0));
  const deepest = Math.max(...[...reached.values()].map(({ depth }) => depth));
  const width = Math.max(clientWidth / 2 - 90, 150, all * 17);
  const height = Math.max(clientHeight / 2 - 55, 150, all * 13);

  function place(node, first) {
    const angle = (2 * Math.PI * (first + ends(node) / 2)) / all - 2;
    const rim = all > 12 && first % 2 ? 0.72 : 1; // staggered, so that labels do not collide
    const radius = node.children.length ? (0.85 * node.depth) / Math.max(deepest, 1) : rim;
    node.position = { x: width * radius * Math.cos(angle), y: height * radius * Math.sin(angle) };
    for (const child of node.children) {
      place(child, first);
      first += ends(child);
    }
  }

  place(reached.get(0), 0);
  return (at) => reached.get(at).position;
}

function fit(drawing) {
  if (drawing.destroyed()) return; // its resize event is delayed, and may come after we have left
  drawing.fit(undefined, 24);
  if (drawing.zoom() > 1.15) drawing.zoom(1.15).center();
}

function shortened(text) {
  const letters = [...text];
  return letters.length > 32 ? `${letters.slice(0, 30).join("")}…` : text;
}

function style() {
  const page = getComputedStyle(document.body);
  const colour = (name) => page.getPropertyValue(`--${name}`).trim();
  const text = { "font-family": page.fontFamily, "text-background-color": colour("card"), "text-background-padding": 2 };
  return Object.entries({
    node: {
      ...text,
      label: "data(label)",
      width: 14,
      height: 14,
      color: colour("text"),
      "background-color": colour("warm"),
      "font-size": 13,
      "text-background-opacity": 0.85,
      "text-valign": "bottom",
      "text-margin-y": 5,
      "text-wrap": "wrap",
      "text-max-width": 130,
    },
    "node.note": { "background-color": colour("accent"), shape: "round-rectangle" },
    "node.centre": { width: 26, height: 26, "font-size": 15, "font-weight": "bold" },
    edge: {
      ...text,
      width: 1.2,
      color: colour("quiet"),
      "curve-style": "bezier",
      "line-color": colour("edge"),
      "target-arrow-color": colour("edge"),
      "target-arrow-shape": "triangle",
      "font-size": 10.5,
      "text-rotation": "autorotate",
      "text-background-opacity": 1,
    },
    "edge.labelled, edge.pointed": { label: "data(label)" },
    "edge.pointed": { "line-color": colour("accent"), "target-arrow-color": colour("accent") },
  }).map(([selector, style]) => ({ selector, style }));
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => cy?.style(style()));
