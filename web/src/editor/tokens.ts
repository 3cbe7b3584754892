// Splits CUE into tokens, one line at a time, for both highlighting and completion.

import { StringStream } from "@codemirror/language";

export type Kind =
  | "comment"
  | "string"
  | "number"
  | "keyword"
  | "type"
  | "definition"
  | "call"
  | "label"
  | "name"
  | "operator"
  | "attribute";

/**
 * The stack of open strings and interpolations, innermost last. An entry is the closing quote of a
 * string, or `(` for an interpolation or a parenthesis inside one.
 */
export type Nesting = string[];

export const LABEL_END = /^[?!]?\s*:/;
const NAME = /^_?#?[\p{L}_$][\p{L}\p{N}_$]*/u;
const NUMBER = /^(0[xob][\da-fA-F_]+|\d[\d_]*(\.\d[\d_]*)?([eE][+-]?\d+|[KMGTP]i?)?)/;
const KEYWORDS = new Set(["if", "for", "in", "let", "import", "package"]);
const LITERALS = new Set(["true", "false", "null"]);
const TYPES = /^(_|string|bytes|bool|number|rune|float(32|64)?|u?int(8|16|32|64|128)?)$/;

export function nextToken(line: StringStream, open: Nesting): Kind | null {
  const innermost = open.at(-1);
  if (innermost && innermost !== "(") return inString(line, open, innermost);
  if (line.eatSpace()) return null;
  if (line.match(/^\/\/.*/)) return "comment";
  if (line.match(/^#*("""|'''|"|')/)) {
    const closing = [...line.current()].reverse().join("");
    open.push(closing);
    return inString(line, open, closing);
  }
  if (line.match(NUMBER)) return "number";
  if (line.match(/^@\w+\([^)]*\)/)) return "attribute";
  if (line.match(/^(_\|_|\.\.\.|&&|\|\||[=!]~|[=!<>]=)/)) return "operator";
  if (line.match(NAME)) return kindOfName(line);
  const character = line.next();
  if (innermost && character === "(") open.push("(");
  if (innermost && character === ")") open.pop();
  return innermost && open.at(-1) !== "(" ? "string" : "operator";
}

function inString(line: StringStream, open: Nesting, closing: string): Kind {
  const backslash = `\\${closing.replace(/["']/g, "")}`;
  while (!line.eol()) {
    if (line.match(closing)) {
      open.pop();
      return "string";
    }
    if (line.match(`${backslash}(`)) {
      open.push("(");
      return "string";
    }
    line.match(backslash);
    line.next();
  }
  // A string that is still being typed must not swallow the lines below it.
  if (!/"""|'''/.test(closing)) open.pop();
  return "string";
}

function kindOfName(line: StringStream): Kind {
  const name = line.current();
  if (/^_?#/.test(name)) return "definition";
  if (line.match(LABEL_END, false)) return "label";
  if (KEYWORDS.has(name)) return "keyword";
  if (LITERALS.has(name)) return "number";
  if (TYPES.test(name)) return "type";
  return line.peek() === "(" ? "call" : "name";
}

export interface Token {
  kind: Kind | "newline";
  text: string;
  /** The offset just after it. */
  end: number;
}

/** The tokens of `text`, without spaces and comments. */
export function tokensOf(text: string): Token[] {
  const [tokens, open]: [Token[], Nesting] = [[], []];
  let start = 0;
  for (const content of text.split("\n")) {
    if (start > 0) tokens.push({ kind: "newline", text: "\n", end: start });
    for (const line = new StringStream(content, 4, 4); !line.eol(); line.start = line.pos) {
      const kind = nextToken(line, open);
      if (!kind || kind === "comment") continue;
      tokens.push({ kind, text: line.current(), end: start + line.pos });
    }
    start += content.length + 1;
  }
  return tokens;
}
