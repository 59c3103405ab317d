// Remembers which lessons this browser has shown. It goes by id, since a lesson may sync long after
// its date.
//
// A visit lasts as long as its tab, so a lesson stays new while the user follows a link and
// returns.

import { get } from "./api.js";

const fallback = new Map(); // if storage is switched off

function read(storage, key) {
  try {
    return JSON.parse(window[storage].getItem(key));
  } catch {
    return fallback.get(storage + key) ?? null;
  }
}

function write(storage, key, ids) {
  try {
    window[storage].setItem(key, JSON.stringify([...new Set(ids)]));
  } catch {
    fallback.set(storage + key, ids);
  }
}

const keyOf = (folder, ns) => `lessons seen in ${folder} ${ns}`;

/** Give the ids that were shown before this visit. On the very first one, nothing is new. */
export async function seenBefore(folder, ns) {
  const key = keyOf(folder, ns);
  if (!read("localStorage", key)) write("localStorage", key, await get("lesson_ids", { ns }));
  if (!read("sessionStorage", key)) write("sessionStorage", key, read("localStorage", key));
  return read("sessionStorage", key);
}

/** Note that these were shown. They stop being new at the next visit, or with `isNow` at once. */
export function noteSeen(folder, ns, ids, { isNow = false } = {}) {
  const key = keyOf(folder, ns);
  for (const storage of isNow ? ["localStorage", "sessionStorage"] : ["localStorage"]) {
    write(storage, key, [...(read(storage, key) ?? []), ...ids]);
  }
}
