// Tracks what the user is waiting for, and runs their writes one at a time.
//
// The page is busy from the moment that the user asks for something until its result is drawn.

let writes = 0; // running or queued
let lastWrite = Promise.resolve();
let drawing = null; // a promise of the drawing that the user is waiting for
let resolveDrawing;

export const isBusy = () => writes > 0 || drawing !== null;

/** Wait until the page is not busy. */
export async function idle() {
  while (isBusy()) await Promise.all([lastWrite, drawing]);
}

/** Make the page busy until `noteDrawn` is next called, and return a promise of that moment. */
export const awaitDrawing = () => (drawing ??= new Promise((resolve) => (resolveDrawing = resolve)));

export function noteDrawn() {
  resolveDrawing?.();
  drawing = null;
}

/** Run `write`, which must not throw, after the writes before it. Then run and wait for `redraw`. */
export async function enqueue(write, redraw) {
  writes++;
  await (lastWrite = lastWrite.then(write));
  writes--;
  await redraw();
}
