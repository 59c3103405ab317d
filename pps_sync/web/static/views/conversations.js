// Lists conversations by project.

import { get } from "../api.js";
import { h } from "../dom.js";
import { chip, count, details, empty, pager, pills, rowList, section, when } from "../parts.js";
import { href } from "../route.js";

export const projectAddress = (name) => href("conversations", name === null ? { of_none: true } : { project: name });

export async function load(params) {
  const [page, projects] = await Promise.all([get("conversations", params), get("projects")]);
  return { ...page, projects: projects.filter((project) => project.count) };
}

export const title = ({ project }) => project ?? "Conversations";

export const controls = ({ project, of_none }) =>
  h("div.heading",
    h("h1.trail", h("a", { href: href("conversations") }, "Conversations"), (project || of_none) && ` / ${project ?? "In no project"}`),
    project && h("a.button", { href: href("lessons", { project }) }, "Its lessons"));

export function content({ rows, has_next, told, projects }, params) {
  if (!rows.length && !told.length) {
    return empty("No conversations here yet", h("code", "pps setup"), " connects an agent, and ", h("code", "pps import"), " brings in earlier ones.");
  }
  const isAll = !params.project && !params.of_none;
  const about = (row) => details(
    row.outline?.state === "unfinished" && h("span.chip.wary", "unfinished"), row.outline?.state === "aside" && chip("side question"),
    when(row.end), isAll && row.project, row.outline?.branch && `on ${row.outline.branch}`, count(row.turns, "turn"), row.ns !== "personal" && row.ns,
    row.lessons > 0 && h("span.chip.good", count(row.lessons, "lesson")), row.is_told && chip("was told things"));
  return [
    isAll && projects.length > 0 && section("Projects", pills(projects, projectAddress, (name) => name ?? "In no project")),
    told.length > 0 && !params.page && section("Lately told to agents", h("ol.rows.card", told.map(occasion))),
    rows.length > 0 && section("Latest first", rowList(rows.map(outlined), { about })),
    pager("conversations", params, has_next),
  ];
}

/**
 * Give a row its conversation's title and outcome. Until an LLM writes those, they are the first
 * request and the last reply.
 */
function outlined(row) {
  if (!row.outline) return { ...row, title: [] };
  const { title, outcome, state } = row.outline;
  return { ...row, title: [state ? title : title.replace(/^User: /, "")], text: [outcome] };
}

const occasion = ({ session, project, t, times }) =>
  h("li", { "data-key": session },
    h("a.row", { href: href("told", { session }) },
      details(h("strong", when(t)), project, times === 1 ? "told once" : `told ${times} times`)));
