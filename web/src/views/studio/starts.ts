// The rules that a draft can start from: policies, their earlier versions, and examples.

import type { Policy } from "../../api/types";
import { href, type Route, to } from "../../route";
import { type Draft, type Rule, USUAL_TERMS } from "./draft";
import { EXAMPLES } from "./examples";

export interface Start extends Rule {
  group: "Policies" | "Drafts" | "Earlier versions" | "Examples";
  title: string;
  route: Route;
  description: string;
}

/**
 * Lists the starting points. A draft whose policy is gone becomes one itself, so that it is not
 * lost.
 */
export function startsOf(policies: Policy[], drafts: Draft[]): Start[] {
  const starts: Start[] = [];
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
    starts.push({ group: "Examples", title, route, text, terms: USUAL_TERMS, description });
  }
  for (const { route, base, description } of drafts) {
    if (starts.some((start) => href(start.route) === href(route))) continue;
    const title = [route.pol, route.from].filter(Boolean).join(" ");
    starts.push({ ...base, group: "Drafts", title, route, description });
  }
  // The editor drops carriage returns, and the offsets of marks must match its text.
  return starts.map((start) => ({ ...start, text: start.text.replace(/\r\n?/g, "\n") }));
}

export function chosenStart(starts: Start[], { pol, from }: Route): Start | undefined {
  const fitting = starts.filter(
    ({ route }) => (!(pol || from) || route.pol === pol) && (!from || route.from === from),
  );
  return fitting.find(({ route }) => pol && route.from === from) ?? fitting[0];
}
