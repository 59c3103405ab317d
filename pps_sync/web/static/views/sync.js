// Shows the health of the sync: conflicts, problems, devices and locks.

import { get } from "../api.js";
import { h } from "../dom.js";
import { chip, count, problemList, section, when } from "../parts.js";
import { conflictCards, forgetConflicts } from "./sync-conflict.js";

export const isPolled = () => true; // locks and vectors change while the index does not

const STALE = {
  expired: "expired",
  unchanged: "not renewed",
  dead: "its process ended",
  released: "released",
  copy: "a conflict copy",
  unreadable: "unreadable",
};
const VECTORS_MS = 30_000;

let known = null; // the cached health report, which is costly because it scans the whole index

export const title = () => "Sync health";
export const controls = () => h("div.heading", h("h1", "Sync health"));
export function leave() {
  known = null;
  forgetConflicts();
}

export async function load(params, { revision }) {
  const isOld = known?.health.status.vectors_pending && performance.now() - known.at > VECTORS_MS;
  const fresh = known?.revision === revision && !isOld ? known : { health: await get("health"), revision, at: performance.now() };
  known = fresh;
  return { ...fresh.health, locks: await get("locks") };
}

export function content({ status, problem_count, devices, conflicts, conflict_count, locks }) {
  const unlisted = (total, listed, advice) => total > listed.length && h("p.quiet", `${total - listed.length} more: `, advice);
  const cards = conflictCards(conflicts, !locks, () => (known = null));
  return [
    summary(status, conflict_count, problem_count),
    section("Conflicts",
      cards.length ? cards : h("p.quiet", "No note has a conflict."),
      unlisted(conflict_count, conflicts, "they appear as these are resolved.")),
    section("Problems",
      problem_count ? problemList(status.problems) : h("p.quiet", "Every file was read."),
      unlisted(problem_count, status.problems, ["see ", h("code", "pps status --json")])),
    section("Devices", table(["Device", "Last wrote", "Events", "Files"], devices.map(device))),
    section("Locks",
      locks?.length ? table(["Namespace", "Device", "Since", "For", "State"], locks.map(lock)) : h("p.quiet", locks ? "No lock is held." : "Locks cannot be read while the folder is away.")),
  ];
}

function summary(status, conflicts, problems) {
  const troubles = [conflicts && count(conflicts, "conflict"), problems && count(problems, "problem")].filter(Boolean);
  const pending = status.vectors_pending ? `${status.vectors_pending.toLocaleString()} to make` : "Current";
  const failure = status.reflection.last_failure;
  const unread = Object.entries(status.unread).slice(0, 8);
  const facts = [
    ["Holds", `${count(status.notes, "note")}, ${count(status.events, "event")} and ${count(status.facts, "fact")}`],
    ["Folder", status.folder],
    ["Digest", [h("code", status.digest), h("span.quiet", " is equal on devices that hold the same")]],
    ["Vectors", status.model_problem ? `${pending} (${status.model_problem})` : pending],
    unread.length > 0 && ["Not read", unread.map(([why, files]) => `${count(files, "file")} (${why})`).join(", ")],
    failure && ["Reflection", `Failed on ${when(failure.t)}: ${failure.message}`],
  ];
  return h("div.summary.card",
    h(troubles.length ? "p.verdict.troubled" : "p.verdict", troubles.length ? `${troubles.join(" and ")} to look at` : "All is well on this device"),
    h("dl", facts.filter(Boolean).map(([name, value]) => [h("dt", name), h("dd", value)])));
}

const device = ({ tag, last_seen, events, files, is_this_device, is_taken_over }) => [
  [tag, " ", is_this_device && chip("this device"), is_taken_over && chip("taken over")],
  when(last_seen) ?? "Never",
  events.toLocaleString(),
  files.toLocaleString(),
];

const lock = ({ ns, day, device, since, context, live, why, lost_to }) => [
  day ? `${ns}, ${day}` : ns,
  device ?? "Unknown",
  when(since),
  context,
  lost_to ? `Lost: ${lost_to} claimed it first` : live ? "Held" : `Stale: ${STALE[why] ?? why}`,
];

const table = (headings, rows) =>
  h("div.card.scrolls", h("table.listing",
    h("thead", h("tr", headings.map((heading) => h("th", heading)))),
    h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell)))))));
