// Works out which path of the judged document the cursor is at. A rule seldom parses while it is
// being typed, so this looks only at labels and brackets.

import { type Token, tokensOf } from "./tokens";

/** The step into any element of a list. */
export const ELEMENT = "[]";

export type Path = string[];

export interface Scope {
  path: Path;
  /** The offset after its `{`, or 0 for the rule itself. It is absent for a list or a clause. */
  start?: number;
  /** The package and definition that it is unified with, as in `policies.#KeepTypes & {`. */
  extends?: string[];
  /** The names that `for` and `let` bind here, each with the reference that it stands for. */
  bound: Map<string, Path>;
  /** The resource types that a guard or a field has narrowed this scope to. */
  types: string[];
}

export interface Context {
  /** Outermost first. */
  scopes: Scope[];
  /** The labels of the unfinished declaration: `a` and `b` in `a: b: `. */
  labels: string[];
  /** The tokens after those labels. */
  rest: Token[];
}

const unquoted = (text: string) => text.replace(/^"|"$/g, "");

export function contextAfter(text: string): Context {
  const top: Scope = { path: [], start: 0, bound: new Map(), types: [] };
  let context: Context = { scopes: [top], labels: [], rest: [] };
  const outer: Context[] = [];
  /** The string tokens since the last opening bracket. */
  const strings: Token[] = [];
  for (const token of tokensOf(text)) {
    const { scopes, labels, rest } = context;
    const scope = scopes.at(-1) ?? top;
    const sign = token.kind === "operator" || token.kind === "newline" ? token.text : "";
    if (sign === "{" || sign === "[") {
      const path = [...scope.path, ...labels, ...(sign === "[" ? [ELEMENT] : [])];
      const inner: Scope = { path, bound: bindings(rest), types: typesIn(rest) };
      if (sign === "{") Object.assign(inner, { start: token.end, extends: extended(rest) });
      outer.push(context);
      strings.length = 0;
      context = { scopes: [...scopes, inner], labels: [], rest: [] };
    } else if (sign === "}" || sign === "]") {
      context = outer.pop() ?? context;
      // Keeps the strings of a list, since a guard may list the types that it applies to.
      if (sign === "]") context.rest.push({ ...token, text: "[" }, ...strings.splice(0));
      context.rest.push(token);
    } else if (sign === ":") {
      const label = rest.findLast(({ text }) => text !== "?" && text !== "!")?.text ?? "";
      context = {
        scopes,
        labels: [...labels, label === "]" ? ELEMENT : unquoted(label)],
        rest: [],
      };
    } else if (sign === "\n" ? !continues(rest) : sign === "," && rest[0]?.kind !== "keyword") {
      if (/^(type|(before|after|values),kind)$/.test(labels.join()))
        scope.types.push(...stringsIn(rest));
      if (rest[0]?.text === "let") for (const it of bindings(rest)) scope.bound.set(...it);
      context = { scopes, labels: [], rest: [] };
    } else if (sign !== "\n") {
      rest.push(token);
      if (token.kind === "string") strings.push(token);
    }
  }
  return context;
}

function continues(tokens: Token[]): boolean {
  return /^(&&?|\|\|?|\(|,)$/.test(tokens.at(-1)?.text ?? "");
}

function stringsIn(tokens: Token[]): string[] {
  return tokens.filter(({ kind }) => kind === "string").map(({ text }) => unquoted(text));
}

function joinTokens(tokens: Token[]): string {
  return tokens.map(({ text }) => text).join(" ");
}

/**
 * The types that a guard names, as in `type == "Pod"`, `after.kind == "Pod"` or
 * `list.Contains(["Pod"], type)`.
 */
function typesIn(tokens: Token[]): string[] {
  const guards = joinTokens(tokens).matchAll(
    /\b(?:type|kind) == "[^"]+"|\[ [^\]]* \] , (?:\S+ \. )?type\b/g,
  );
  return [...guards].flatMap(([guard]) => (guard.match(/"[^"]+"/g) ?? []).map(unquoted));
}

function extended(tokens: Token[]): string[] {
  return (
    joinTokens(tokens)
      .match(/(\S+) \. (#\S+) &$/)
      ?.slice(1) ?? []
  );
}

function bindings(tokens: Token[]): Map<string, Path> {
  const clauses = joinTokens(tokens).matchAll(/(\S+) (in|=) (\S+(?: \. \S+)*)/g);
  const found = [...clauses].map(([, name = "", how, source = ""]): [string, Path] => [
    name,
    [...source.split(" . "), ...(how === "in" ? [ELEMENT] : [])],
  ]);
  return new Map(found);
}

/** The scopes, with one more for the names that the unfinished clause has bound. */
export function scopesOf({ scopes, labels, rest }: Context): Scope[] {
  const path = [...(scopes.at(-1)?.path ?? []), ...labels.slice(0, -1)];
  return [...scopes, { path, bound: bindings(rest), types: typesIn(rest) }];
}
