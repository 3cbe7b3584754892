// Text that is read and not edited: CUE with line numbers, and diffs.

import { highlightCode } from "@lezer/highlight";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Line } from "../api/types";
import { cue, tokenClasses } from "../editor/language";
import { visible } from "../words";
import { useSome } from "./parts";

const LINES_AT_ONCE = 500;

function highlighted(text: string): ComponentChildren[][] {
  const lines: ComponentChildren[][] = [[]];
  highlightCode(
    text,
    cue.parser.parse(text),
    tokenClasses,
    (code, kind) => lines.at(-1)?.push(kind ? <span class={kind}>{code}</span> : code),
    () => lines.push([]),
  );
  return lines;
}

export function linesOf(text: string): string[] {
  return text.replace(/\r?\n$/, "").split(/\r?\n/);
}

export function Code({ text, firstLine = 1 }: { text: string; firstLine?: number }) {
  const all = useMemo(() => highlighted(visible(linesOf(text).join("\n"))), [text]);
  const [lines, more] = useSome(all, LINES_AT_ONCE);
  return (
    <div class="code">
      {lines.map((tokens, index) => (
        <div key={firstLine + index} class="line">
          <span class="gutter">{firstLine + index}</span>
          <code>{tokens}</code>
        </div>
      ))}
      {more}
    </div>
  );
}

const LINE_CLASSES = { "+": "line added", "-": "line removed", " ": "line" };

/** Each side as a whole, since a string may run over several lines. */
function highlightedSides(lines: Line[]): ComponentChildren[] {
  const without = (other: Line["sign"]) => {
    const side = lines.filter(({ sign }) => sign !== other);
    const tokens = highlighted(visible(side.map(({ text }) => text).join("\n")));
    return new Map(side.map((line, index) => [line, tokens[index]]));
  };
  const [old, now] = [without("+"), without("-")];
  return lines.map((line) => now.get(line) ?? old.get(line));
}

export function Diff({ lines: all, isCue = false }: { lines: Line[]; isCue?: boolean }) {
  const tokens = useMemo(() => (isCue ? highlightedSides(all) : []), [all, isCue]);
  const [lines, more] = useSome(all, LINES_AT_ONCE);
  return (
    <div class="code">
      {lines.map(({ sign, text }, index) => (
        <div key={index} class={LINE_CLASSES[sign]}>
          <span class="gutter">{sign === "-" ? "−" : sign}</span>
          <code>{tokens[index] ?? visible(text)}</code>
        </div>
      ))}
      {more}
    </div>
  );
}
