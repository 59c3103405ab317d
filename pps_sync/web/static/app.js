// Shows the view that the address names, and keeps it current.
//
// A view exports `load(params, overview)`, `title(params, data)` and `content(data, params, overview)`,
// and may export `controls(params, overview)`, `drawn(data, params)`, `leave()` and `isPolled()`.

import { get, takeToken, Unreachable } from "./api.js";
import { awaitDrawing, idle, isBusy, noteDrawn } from "./busy.js";
import { undoLatest } from "./correcting.js";
import { h, patch } from "./dom.js";
import { refocusLesson } from "./lesson.js";
import { empty, focusNewRows, sentence } from "./parts.js";
import * as places from "./places.js";
import { currentRoute } from "./route.js";
import { unasked } from "./steady.js";
import { isInField, isPlain } from "./typeahead.js";
import * as conversations from "./views/conversations.js";
import * as crystals from "./views/crystals.js";
import * as graph from "./views/graph.js";
import * as item from "./views/item.js";
import * as lessons from "./views/lessons.js";
import * as notes from "./views/notes.js";
import * as search from "./views/search.js";
import * as start from "./views/start.js";
import * as sync from "./views/sync.js";
import * as timeline from "./views/timeline.js";
import * as told from "./views/told.js";

const VIEWS = new Map(
  Object.entries({ start, search, lessons, conversations, told, notes, item, graph, timeline, crystals, sync }),
);
const POLL_MS = 700;
const TYPING_MS = 90;
const PASSAGE = 1500; // characters that a hit may have

const [main, controls, content, banner] = ["main", "#controls", "#content", "#banner"].map((selector) =>
  document.querySelector(selector),
);

let view = null;
let overview = null;
let revision = null;
let latest = 0; // only the newest request's reply is drawn
let isArriving = false; // the scroll position and the focus are still to be set
// restores scroll and focus, and does so again as pictures load, until the user scrolls or types
let land = null;
let typing;

/** Load the current view and draw it. A quiet load gives way to whatever the user asks for meanwhile. */
async function show({ isQuiet = false } = {}) {
  const turn = ++latest;
  const isOutdated = () => turn !== latest || (isQuiet && isBusy());
  if (!overview) return;
  const draw = isQuiet ? unasked : (change) => change();
  const { params } = currentRoute();
  patch(controls, view.controls?.(params, overview));
  let data = null;
  let body;
  try {
    data = await view.load(params, overview);
    if (isOutdated()) return;
    body = view.content(data, params, overview);
  } catch (error) {
    if (isOutdated()) return;
    if (error instanceof Unreachable) {
      finishWaiting();
      return lose(error);
    }
    data = null;
    body = empty("This cannot be shown", sentence(error.message));
  }
  const focused = document.activeElement;
  draw(() => patch(content, body));
  finishWaiting();
  document.title = `${view.title(params, data)} · pps-sync`;
  if (isArriving) {
    isArriving = false;
    land = places.enter() ?? goToTarget;
    landAgain();
  } else if (document.activeElement !== focused) places.refocus(focused);
  refocusLesson();
  focusNewRows();
  view.drawn?.(data, params);
}

/** Show the view as the user asked, at once or after a pause in their typing. */
function showAsked({ isTyping = false } = {}) {
  latest++;
  awaitDrawing();
  content.ariaBusy = "true";
  clearTimeout(typing);
  if (isTyping) typing = setTimeout(show, TYPING_MS);
  else show();
}

async function showUnasked() {
  while (isBusy()) await idle();
  await show({ isQuiet: true });
}

function finishWaiting() {
  content.ariaBusy = null;
  noteDrawn();
}

function landAgain() {
  land?.();
  if (!content.querySelector(".picture[aria-busy]")) land = null;
}

/** Find where most of the searched words stand together, in the passage that starts at `target`. */
function wordsFrom(target) {
  const between = document.createRange();
  between.setStartBefore(target ?? content);
  const marks = [];
  for (const mark of content.querySelectorAll(".found")) {
    if (between.comparePoint(mark, 0) < 0) continue;
    between.setEndBefore(mark);
    if (between.toString().length > PASSAGE) break;
    marks.push({ mark, top: mark.getBoundingClientRect().top });
  }
  const worth = ({ top }) => new Set(marks.filter((other) => other.top >= top && other.top < top + 60).map(({ mark }) => mark.textContent.toLowerCase())).size;
  return marks.toSorted((a, b) => worth(b) - worth(a))[0]?.mark;
}

/** Scroll to what the address points at: the searched words, else a block or turn, else the top. */
function goToTarget() {
  const target = content.querySelector(".target");
  const words = content.querySelector(".best") ?? wordsFrom(target);
  for (const element of [target, words]) {
    for (let at = element; at; at = at.parentElement) if (at.tagName === "DETAILS") at.open = true;
  }
  scrollTo(0, 0);
  target?.scrollIntoView({ block: target.offsetHeight > innerHeight / 2 ? "start" : "center" });
  if (words?.getBoundingClientRect().bottom > 0.9 * innerHeight) words.scrollIntoView({ block: "center" });
  if (!controls.contains(document.activeElement)) (target ?? main).focus({ preventScroll: true });
}

function navigate() {
  land = null;
  places.leave();
  takeToken();
  discardTyping();
  const named = currentRoute().view;
  const name = VIEWS.has(named) ? named : "start";
  const next = VIEWS.get(name);
  if (view !== next || next === item) {
    view?.leave?.();
    if (view !== start || next !== search) controls.replaceChildren(); // these share the search box
    content.replaceChildren(h("p.loading", "Loading…"));
  }
  view = next;
  main.className = name;
  for (const link of document.querySelectorAll("#top nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  isArriving = true;
  showAsked();
  focusQuery();
}

/** Remove a filter that is being typed, which on losing the focus would apply to the new address. */
function discardTyping() {
  const field = controls.querySelector("input:focus");
  if (!field?.onchange) return;
  field.onchange = null;
  field.remove();
}

const focusQuery = () => controls.querySelector("#query")?.focus({ preventScroll: true });

function announce(message) {
  unasked(() => {
    if (banner.textContent !== message) banner.textContent = message;
    banner.hidden = !message;
  });
}

function lose(error) {
  announce(sentence(error.message));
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
  if (now === null) {
    announce("");
    content.ariaBusy = null;
    return patch(content, h("p.loading", "Indexing the folder… The terminal shows how far it is."));
  }
  if (now === revision && !overview.is_partial) {
    if (view.isPolled?.() && count % 4 === 0) await showUnasked();
    return;
  }
  const isFirst = !overview;
  overview = { ...(await get("overview")), revision: now };
  revision = now;
  drawFrame(overview);
  if (!isFirst) return showUnasked();
  showAsked();
  focusQuery();
}

/** Draw the parts that every view shares: the folder's name, the conflict count and the banner. */
function drawFrame({ name, conflicts, trouble, is_partial }) {
  document.querySelector("#folder").textContent = name;
  const waiting = conflicts + trouble.breaks.length + Boolean(trouble.absence);
  Object.assign(document.querySelector("#conflicts"), { textContent: waiting, title: "To look at", hidden: !waiting });
  if (trouble.absence) announce(`This is the memory as it was last read. ${sentence(trouble.absence)}`);
  else announce(is_partial ? "Files are still being indexed, so this may not be all." : "");
}

// "/" goes to the search box, "u" undoes, and the arrow keys step through a list.
function onKey(event) {
  if (!isPlain(event)) return;
  if (event.key === "u" && !isInField(event) && !event.repeat) undoLatest();
  if (event.key === "/" && !isInField(event)) {
    event.preventDefault();
    if (view === search) controls.querySelector("#query")?.select();
    else location.hash = "#/search";
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = step ? [...main.querySelectorAll("#query, a.row, .lesson")] : [];
  const from = stops.indexOf(event.target.closest(".lesson") ?? event.target);
  const isEntering = view === lessons && step > 0 && event.target.matches("main, body") && !scrollY;
  if (from >= 0 || (isEntering && stops.length)) {
    event.preventDefault();
    stops[from + step]?.focus();
  }
}

// A link to the current address only scrolls to its target.
function onClick(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.target.closest("a")?.href !== location.href) return;
  event.preventDefault();
  goToTarget();
}

// Unlike "hashchange", this event fires in the very task that changes the address. So no timer,
// reply or key ever finds the old view together with the new address.
addEventListener("popstate", navigate);
addEventListener("resized", landAgain);
for (const type of ["wheel", "keydown", "pointerdown"]) addEventListener(type, () => (land = null), { passive: true });
addEventListener("keydown", onKey);
addEventListener("click", onClick);
addEventListener("adjusted", ({ detail }) => showAsked(detail));
addEventListener("outdated", showUnasked);
document.querySelector("#skip").onclick = () => main.focus();
navigate();
poll();
