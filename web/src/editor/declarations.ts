// Reads what a rule declares and imports, and makes the edits that add to that. A rule can read a
// key of the document only if it declares it, so completing a name also adds its declaration.

import type { ChangeSpec, EditorState } from "@codemirror/state";
import { tokensOf } from "./tokens";

/** The labels and `let` names of the struct whose members begin at `start`. */
export function declaredAt(text: string, start: number): Set<string> {
  const names = new Set<string>();
  const tokens = tokensOf(text.slice(start));
  let depth = 0;
  for (const [index, { kind, text }] of tokens.entries()) {
    if (kind === "operator") depth += Number("{[(".includes(text)) - Number("}])".includes(text));
    if (depth < 0) break;
    const before = tokens[index - 1]?.text ?? ",";
    const isLabel = /^[?!]?:/.test(`${tokens[index + 1]?.text}${tokens[index + 2]?.text}`);
    const declares = before === "let" || (isLabel && ",\n".includes(before));
    if (depth === 0 && declares && kind !== "string") names.add(text);
  }
  return names;
}

interface Header {
  /** The path of each import, by its name in the rule. */
  imports: Map<string, string>;
  /** The offset after the last import, or else after the package clause. */
  end: number;
}

export function headerOf(text: string): Header {
  const header: Header = { imports: new Map(), end: 0 };
  const tokens = tokensOf(text);
  let isInside = false;
  for (const [index, { kind, text, end }] of tokens.entries()) {
    const before = tokens[index - 1];
    if (kind === "newline" || (kind === "keyword" && /^(import|package)$/.test(text))) continue;
    if (text === "(" && before?.text === "import") isInside = true;
    else if (text === ")" && isInside) isInside = false;
    else if (!isInside && ![before, tokens[index - 2]].some((it) => it?.text === "import")) {
      if (before?.text !== "package") break;
    } else if (kind === "string") {
      const path = text.slice(1, -1);
      header.imports.set(before?.kind === "name" ? before.text : nameOf(path), path);
    }
    header.end = end;
  }
  return header;
}

export function nameOf(importPath: string): string {
  return importPath.split("/").at(-1) ?? importPath;
}

export function addImport(state: EditorState, path: string): ChangeSpec {
  const { end } = headerOf(state.doc.toString());
  if (end === 0) return { from: 0, insert: `import "${path}"\n\n` };
  return { from: state.doc.lineAt(end).to, insert: `\nimport "${path}"` };
}

/** Inserts `declaration` as the first member of the struct that begins at `start`. */
export function addDeclaration(state: EditorState, start: number, declaration: string): ChangeSpec {
  if (start === 0) {
    const { end } = headerOf(state.doc.toString());
    if (end === 0) return { from: 0, insert: `${declaration}\n` };
    return { from: state.doc.lineAt(end).to, insert: `\n\n${declaration}` };
  }
  const line = state.doc.lineAt(start);
  if (!/^\s*(\/\/.*)?$/.test(state.sliceDoc(start, line.to))) {
    return { from: start, insert: `${declaration}, ` };
  }
  return { from: line.to, insert: `\n${line.text.match(/^\s*/)?.[0]}\t${declaration}` };
}
