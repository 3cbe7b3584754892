// Marks in the rule: its errors, and the lines that caused findings.

import { type Diagnostic, setDiagnosticsEffect } from "@codemirror/lint";
import { type EditorState, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";
import type { RuleRange } from "../api/types";

export interface Mark {
  place: RuleRange | null;
  severity: "error" | "warning";
  message: string;
}

/**
 * Converts the server's byte offsets to the editor's UTF-16 units, and clips the range to its first
 * line.
 */
export function rangeOf(place: RuleRange | null, state: EditorState): { from: number; to: number } {
  const bytes = new TextEncoder().encode(state.doc.toString());
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const offset = (at = 0) =>
    Math.min(decoder.decode(bytes.subarray(0, at)).length, state.doc.length);
  const from = offset(place?.from);
  return { from, to: Math.min(offset(place?.to), state.doc.lineAt(from).to) };
}

export function diagnosticsOf(marks: Mark[], state: EditorState): Diagnostic[] {
  return marks.map(({ place, ...mark }) => ({ ...mark, ...rangeOf(place, state) }));
}

/** Tints the whole line of each error and warning. */
export const markedLines = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(lines, { effects, changes, state }) {
    const diagnostics = effects.find((effect) => effect.is(setDiagnosticsEffect))?.value;
    if (!diagnostics) return lines.map(changes);
    const severities = new Map<number, string>();
    for (const { from, severity } of diagnostics) {
      const start = state.doc.lineAt(from).from;
      if (severities.get(start) !== "error") severities.set(start, severity);
    }
    const tints = [...severities].map(([start, severity]) =>
      Decoration.line({ class: `cm-line-${severity}` }).range(start),
    );
    return Decoration.set(tints, true);
  },
  provide: (field) => EditorView.decorations.from(field),
});
