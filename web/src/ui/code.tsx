// Read-only text: CUE with line numbers, and diffs.

import { highlightCode } from "@lezer/highlight";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Line } from "../api/types";
import { cue, tokenClasses } from "../editor/language";
import { useHistoryState } from "../history-state";
import { count, escapeInvisible } from "../words";
import { useShowMore } from "./parts";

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
  const all = useMemo(() => highlighted(escapeInvisible(linesOf(text).join("\n"))), [text]);
  const [lines, more] = useShowMore(all, LINES_AT_ONCE);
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

/** Highlights the old and the new text each as a whole, since a string may span several lines. */
function highlightedSides(lines: Line[]): ComponentChildren[] {
  const without = (other: Line["sign"]) => {
    const side = lines.filter(({ sign }) => sign !== other);
    const tokens = highlighted(escapeInvisible(side.map(({ text }) => text).join("\n")));
    return new Map(side.map((line, index) => [line, tokens[index]]));
  };
  const [old, now] = [without("+"), without("-")];
  return lines.map((line) => now.get(line) ?? old.get(line));
}

/** The indices of the lines to draw. A negative number stands for that many folded lines. */
function withGaps(lines: Line[], isUnfolded: boolean): number[] {
  const indices: number[] = [];
  for (const [index, { folded }] of lines.entries()) {
    const last = indices.at(-1) ?? 0;
    if (!folded || isUnfolded) indices.push(index);
    else if (last < 0) indices[indices.length - 1] = last - 1;
    else indices.push(-1);
  }
  return indices;
}

export function Diff({ lines, isCue = false }: { lines: Line[]; isCue?: boolean }) {
  const tokens = useMemo(() => (isCue ? highlightedSides(lines) : []), [lines, isCue]);
  const [isUnfolded, setUnfolded] = useHistoryState("context", false);
  const [indices, more] = useShowMore(withGaps(lines, isUnfolded), LINES_AT_ONCE, "lines");
  return (
    <div class="code">
      {indices.map((index, row) => {
        const line = lines[index];
        return line ? (
          <div key={row} class={LINE_CLASSES[line.sign]}>
            <span class="gutter">{line.sign === "-" ? "−" : line.sign}</span>
            <code>{tokens[index] ?? escapeInvisible(line.text)}</code>
            {line.remark && <span class="remark">{line.remark}</span>}
          </div>
        ) : (
          <button key={row} type="button" class="more" onClick={() => setUnfolded(true)}>
            Show {count(-index, "unchanged line")}
          </button>
        );
      })}
      {more}
    </div>
  );
}
