// Shows the view that the address names, and keeps it current.
//
// A view exports `load(params, overview)`, `title(params, data)` and `content(data, params, overview)`,
// and may export `controls(params, overview)`, `drawn(data)`, `leave()` and `POLLED`.

import { get, takeToken, Unreachable } from "./api.js";
import { h, patch } from "./dom.js";
import { empty, sentence } from "./parts.js";
import { currentRoute } from "./route.js";
import * as crystals from "./views/crystals.js";
import * as graph from "./views/graph.js";
import * as item from "./views/item.js";
import * as search from "./views/search.js";
import * as sync from "./views/sync.js";
import * as timeline from "./views/timeline.js";

const VIEWS = new Map(Object.entries({ search, item, graph, timeline, crystals, sync }));
const POLL_MS = 700;
const TYPING_MS = 90;

const [main, controls, content, banner] = ["main", "#controls", "#content", "#banner"].map((selector) =>
  document.querySelector(selector),
);

let view = null;
let overview = null;
let revision = null;
let latest = 0; // only the newest request's reply is drawn
let isArriving = false; // the scroll position and the focus are still to be set
let typing, saving;

async function show({ isQuiet = false } = {}) {
  const turn = ++latest;
  if (!overview) return;
  const { params } = currentRoute();
  patch(controls, view.controls?.(params, overview));
  if (!isQuiet) content.ariaBusy = "true";
  let data = null;
  let body;
  try {
    data = await view.load(params, overview);
    if (turn !== latest) return;
    body = view.content(data, params, overview);
  } catch (error) {
    if (turn !== latest) return;
    if (error instanceof Unreachable) return lose(error);
    data = null;
    body = empty("This cannot be shown", sentence(error.message));
  }
  const focused = document.activeElement;
  patch(content, body);
  content.ariaBusy = null;
  document.title = `${view.title(params, data)} · pps-sync`;
  if (isArriving) arrive();
  else if (document.activeElement !== focused) (focused.isConnected ? focused : main).focus({ preventScroll: true });
  view.drawn?.(data);
}

function arrive() {
  isArriving = false;
  const target = content.querySelector(".target");
  if (history.state?.scroll != null) scrollTo(0, history.state.scroll);
  else if (target) target.scrollIntoView({ block: "center" });
  else scrollTo(0, 0);
  if (!controls.contains(document.activeElement)) (target ?? main).focus({ preventScroll: true });
}

function navigate() {
  clearTimeout(saving);
  takeToken();
  const named = currentRoute().view;
  const name = VIEWS.has(named) ? named : "search";
  if (view !== VIEWS.get(name) || name === "item") {
    view?.leave?.();
    controls.replaceChildren();
    content.replaceChildren(h("p.loading", "Loading…"));
  }
  view = VIEWS.get(name);
  main.className = name;
  for (const link of document.querySelectorAll("#top nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  isArriving = true;
  show();
  focusQuery();
}

const focusQuery = () => controls.querySelector("#query")?.focus({ preventScroll: true });

function lose(error) {
  if (banner.textContent !== error.message) banner.textContent = sentence(error.message);
  banner.hidden = false;
  content.ariaBusy = null;
  content.querySelector(".loading")?.remove();
  revision = null;
}

async function poll(count = 0) {
  try {
    if (!document.hidden || !overview) await catchUp(count);
  } catch (error) {
    lose(error);
  }
  setTimeout(poll, POLL_MS, count + 1);
}

async function catchUp(count) {
  const now = await get("revision");
  banner.hidden = true;
  if (now === null) return patch(content, h("p.loading", "Indexing the folder… The terminal shows how far it is."));
  if (now === revision) {
    if (view.POLLED && count % 4 === 0) await show({ isQuiet: true });
    return;
  }
  const isFirst = !overview;
  overview = { ...(await get("overview")), revision: now };
  revision = now;
  document.querySelector("#folder").textContent = overview.name;
  const badge = document.querySelector("#conflicts");
  Object.assign(badge, { textContent: overview.conflicts, title: "Conflicts", hidden: !overview.conflicts });
  const shown = show({ isQuiet: !isFirst });
  if (isFirst) focusQuery();
  await shown;
}

function saveScroll() {
  if (!isArriving) history.replaceState({ scroll: scrollY }, "");
}

// "/" goes to the search box, and the arrow keys step from there through a list.
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    if (view === search) controls.querySelector("#query")?.select();
    else location.hash = "#/search";
    controls.querySelector("#query")?.focus();
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = step ? [...main.querySelectorAll("#query, a.row")] : [];
  if (stops.includes(event.target)) {
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  }
}

history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
addEventListener("keydown", onKey);
addEventListener("click", saveScroll, true);
addEventListener("scroll", () => {
  clearTimeout(saving);
  saving = setTimeout(saveScroll, 150);
});
addEventListener("adjusted", (event) => {
  latest++;
  clearTimeout(typing);
  typing = setTimeout(show, event.detail?.isTyping ? TYPING_MS : 0);
});
document.querySelector("#skip").onclick = () => main.focus();
navigate();
poll();
