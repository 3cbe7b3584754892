// What the studio starts from, and the edits to it, which stay in this browser.

import { useState } from "preact/hooks";
import type { Policy, Terms } from "../../api/types";
import { type Route, to } from "../../route";
import { recall, remember } from "../../storage";
import { EXAMPLES } from "./examples";

export interface Start {
  group: "Policies" | "Earlier versions" | "Examples";
  title: string;
  route: Route;
  text: string;
  terms: Terms;
}

const USUAL_TERMS: Terms = { level: "deny", on_unknown: "refuse", waivers: [] };

export function startsOf(policies: Policy[]): Start[] {
  const starts: Start[] = [];
  for (const { name, declared, latest, versions } of policies) {
    if (declared) {
      const title = `${name}, as declared`;
      starts.push({ ...declared, group: "Policies", title, route: to.studio(name) });
    }
    for (const version of versions.length > 0 || !latest ? versions : [latest]) {
      const isInForce = version.seq === latest?.seq;
      if (!version.text) continue;
      starts.push({
        ...version,
        group: isInForce ? "Policies" : "Earlier versions",
        title: `${name} v${version.seq}${isInForce ? ", in force" : ""}`,
        route: to.studio(name, String(version.seq)),
      });
    }
  }
  for (const { name, title, text } of [...EXAMPLES, { name: "blank", title: "Blank", text: "" }]) {
    const route = to.studio(undefined, name);
    starts.push({ group: "Examples", title, route, text, terms: USUAL_TERMS });
  }
  // The editor keeps no carriage return, and marks are placed by what it holds.
  return starts.map((start) => ({ ...start, text: start.text.replace(/\r\n?/g, "\n") }));
}

export function chosenStart(starts: Start[], { pol, from }: Route): Start | undefined {
  return starts.find(
    ({ route }) => (!(pol || from) || route.pol === pol) && (!from || route.from === from),
  );
}

export function useDraft(key: string, start: Start) {
  const [text, setText] = useState(() => recall(key) ?? start.text);
  const [isKept, setKept] = useState(true);
  const edit = (edited: string) => {
    setText(edited);
    setKept(remember(key, edited === start.text ? null : edited));
  };
  return { text, edit, isEdited: text !== start.text, isKept };
}

/** The draft as a field of the root. Its imports go to the top of the file. */
export function asDeclaration(name: string, text: string, terms: Terms): string {
  const imports = /^import\b\s*(\([^)]*\)|[\w\s]*".*)\n*/gm;
  const indented = (line: string) => line && `\t\t${line}`;
  const rule = text.replace(imports, "").trim().split("\n").map(indented);
  const lines = [
    'import "pravo.dev/pravo"',
    ...(text.match(imports) ?? []).map((declaration) => declaration.trim()),
    "",
    `${name.replace(/("(?:[^"\\]|\\.)*")|\./g, (_, quoted) => quoted ?? ": ")}: pravo.#Policy & {`,
    ...(terms.level === USUAL_TERMS.level ? [] : [`\tlevel: "${terms.level}"`]),
    ...(terms.on_unknown === USUAL_TERMS.on_unknown ? [] : [`\ton_unknown: "${terms.on_unknown}"`]),
    ...(terms.waivers.length === 0 ? [] : [`\twaivers: ${JSON.stringify(terms.waivers)}`]),
    "\trule: {",
    ...rule,
    "\t}",
    "}",
  ];
  return `${lines.join("\n")}\n`;
}
