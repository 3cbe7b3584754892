// Accepts completions: applies the extra edits that they need, and decides when Enter accepts one.

import {
  acceptCompletion,
  type Completion,
  closeCompletion,
  completionKeymap,
  currentCompletions,
  pickedCompletion,
  selectedCompletionIndex,
} from "@codemirror/autocomplete";
import { type ChangeSpec, type EditorState, Prec } from "@codemirror/state";
import { type EditorView, keymap } from "@codemirror/view";

export type Edit = (state: EditorState) => ChangeSpec;

/** Adds `edit` to a completion. Both are applied in one transaction, so one undo reverts them. */
export function withEdit(option: Completion, edit: Edit | undefined): Completion {
  if (!edit) return option;
  const apply = (view: EditorView, completion: Completion, from: number, to: number) => {
    const changes = view.state.changes([edit(view.state), { from, to, insert: option.label }]);
    view.dispatch({
      changes,
      selection: { anchor: changes.mapPos(to, 1) },
      annotations: pickedCompletion.of(completion),
      userEvent: "input.complete",
      scrollIntoView: true,
    });
  };
  return { ...option, apply };
}

/**
 * Handles Enter. People often press it without looking at the list, so it accepts a completion only
 * if they have selected one, or if the first one extends an unfinished word.
 */
function enter(view: EditorView): boolean {
  const { state } = view;
  const { head } = state.selection.main;
  const before = state.sliceDoc(state.doc.lineAt(head).from, head);
  const word = before.match(/[\w$#]*$/)?.[0] ?? "";
  const labels = currentCompletions(state).map(({ label }) => label);
  const extendsWord =
    labels[0]?.toLowerCase().startsWith(word.toLowerCase()) && !labels.includes(word);
  if (selectedCompletionIndex(state) || extendsWord) return acceptCompletion(view);
  closeCompletion(view);
  return false;
}

export const completionKeys = Prec.highest(
  keymap.of([
    { key: "Enter", run: enter },
    { key: "Tab", run: acceptCompletion },
    ...completionKeymap.filter(({ key }) => key !== "Enter"),
  ]),
);
