// Holds back the page's shortcut keys while it is busy, and presses them once it is drawn. So a
// sequence of keys has the same effect however fast it is typed.

import { idle, isBusy } from "./busy.js";

const MODIFIERS = ["Shift", "Control", "Alt", "Meta"];

const held = [];
let interruptions = 0;

/** Tell whether a key press may be a shortcut: it has no modifier, and is not in a dialog. */
export const isPlain = (event) =>
  !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.target.closest("dialog"));

export const isInField = (event) => event.target.matches("input, select, textarea");

/** Return a function that tells whether the user has since turned to something else. */
export function watchForInterruption() {
  const before = interruptions;
  return () => interruptions !== before;
}

function interrupt() {
  held.length = 0; // they were meant for where the focus was
  interruptions++;
}

function isShortcut(event) {
  const { key, target } = event;
  if (key === "Enter") return held.length > 0;
  if (key === "ArrowDown" || key === "ArrowUp") {
    return Boolean(target.closest("#query, a.row, .lesson")) || target.matches("main.lessons, body:has(main.lessons)");
  }
  return /^[a-z]$/.test(key) && !isInField(event);
}

async function replay() {
  while (held.length) {
    await idle();
    if (isBusy() || !held.length) continue;
    const [key, target] = [held.shift(), document.activeElement];
    if (key !== "Enter") target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));
    else if (target.matches("main :is(a, button)")) target.click();
  }
}

addEventListener("keydown", (event) => {
  if (!event.isTrusted || MODIFIERS.includes(event.key) || event.target.closest("dialog")) return;
  if (!isBusy() || !isPlain(event) || !isShortcut(event)) return interrupt();
  event.preventDefault();
  event.stopPropagation();
  if (!event.repeat && held.push(event.key) === 1) replay();
}, true);
addEventListener("pointerdown", ({ target }) => target.closest("dialog") || interrupt(), true);
addEventListener("popstate", interrupt);
