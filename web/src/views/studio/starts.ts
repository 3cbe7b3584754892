// The rules that a draft can start from: policies, their earlier versions, and examples.

import type { Policy } from "../../api/types";
import { href, type Route, to } from "../../route";
import { DEFAULT_TERMS, type Draft, type Rule } from "./draft";
import { EXAMPLES } from "./examples";

export interface StartingPoint extends Rule {
  group: "Policies" | "Drafts" | "Earlier versions" | "Examples";
  title: string;
  route: Route;
  description: string;
}

/**
 * Lists the starting points. A draft whose policy is gone becomes one itself, so that it is not
 * lost.
 */
export function startingPointsOf(policies: Policy[], drafts: Draft[]): StartingPoint[] {
  const starts: StartingPoint[] = [];
  for (const { name, declared, latest, versions } of policies) {
    const description = declared?.description ?? "";
    if (declared) {
      const [title, route] = [`${name}, as declared`, to.studio(name)];
      starts.push({ ...declared, description, group: "Policies", title, route });
    }
    for (const version of versions.length > 0 || !latest ? versions : [latest]) {
      const isInForce = version.seq === latest?.seq;
      if (!version.text) continue;
      starts.push({
        ...version,
        description,
        group: isInForce ? "Policies" : "Earlier versions",
        title: `${name} v${version.seq}${isInForce ? ", in force" : ""}`,
        route: to.studio(name, String(version.seq)),
      });
    }
  }
  for (const { name, title, text } of [...EXAMPLES, { name: "blank", title: "Blank", text: "" }]) {
    const [route, description] = [to.studio(undefined, name), text && `${title}.`];
    starts.push({ group: "Examples", title, route, text, terms: DEFAULT_TERMS, description });
  }
  for (const { route, base, description } of drafts) {
    if (starts.some((start) => href(start.route) === href(route))) continue;
    const title = [route.pol, route.from].filter(Boolean).join(" ");
    starts.push({ ...base, group: "Drafts", title, route, description });
  }
  // The editor drops carriage returns, and the offsets of marks must match its text.
  return starts.map((start) => ({ ...start, text: start.text.replace(/\r\n?/g, "\n") }));
}

export function chosenStartingPoint(
  starts: StartingPoint[],
  { pol, from }: Route,
): StartingPoint | undefined {
  const fitting = starts.filter(
    ({ route }) => (!(pol || from) || route.pol === pol) && (!from || route.from === from),
  );
  return fitting.find(({ route }) => pol && route.from === from) ?? fitting[0];
}
