// The rule editor. CodeMirror runs in a shadow root, where it uses constructed style sheets, so the
// page's content security policy does not have to allow `<style>` elements.

import {
  autocompletion,
  type CompletionSource,
  closeBrackets,
  closeBracketsKeymap,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import {
  bracketMatching,
  indentOnInput,
  indentUnit,
  syntaxHighlighting,
} from "@codemirror/language";
import { nextDiagnostic, setDiagnostics } from "@codemirror/lint";
import { Annotation } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  placeholder,
} from "@codemirror/view";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { RuleRange } from "../api/types";
import { useKeys } from "../keys";
import { completionKeys } from "./accept";
import { cue, tokenColours } from "./language";
import { diagnosticsOf, type Mark, markedLines, rangeOf } from "./marks";
import { theme } from "./theme";

/** Marks a change that comes from the `text` prop, and not from the user. */
const fromProps = Annotation.define<boolean>();

interface Props {
  text: string;
  onEdit: (text: string) => void;
  /**
   * The marks, and the text that they were computed for. They are applied only if that is the
   * editor's current text.
   */
  marked: { text: string; marks: Mark[] } | undefined;
  /** The range to select and scroll to. Pass a new object to reveal the same range again. */
  revealed: RuleRange | undefined;
  complete: CompletionSource | undefined;
}

export function Editor(props: Props) {
  const { text, marked, revealed } = props;
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(null);
  const latest = useRef(props);
  latest.current = props;
  useKeys({ e: () => editor.current?.focus() });

  useLayoutEffect(() => {
    const root = host.current?.attachShadow({ mode: "open" });
    if (!root) return;
    const extensions = setUp(() => latest.current);
    const view = new EditorView({ root, parent: root, doc: latest.current.text, extensions });
    editor.current = view;
    return () => view.destroy();
  }, []);
  useLayoutEffect(() => {
    const view = editor.current;
    if (!view || view.state.doc.toString() === text) return;
    const changes = { from: 0, to: view.state.doc.length, insert: text };
    view.dispatch({ changes, annotations: fromProps.of(true) });
  }, [text]);
  useLayoutEffect(() => {
    const view = editor.current;
    if (!view || marked?.text !== text) return;
    view.dispatch(setDiagnostics(view.state, diagnosticsOf(marked.marks, view.state)));
  }, [marked, text]);
  useLayoutEffect(() => {
    const view = editor.current;
    if (!view || !revealed) return;
    const { from, to } = rangeOf(revealed, view.state);
    view.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
    view.focus();
  }, [revealed]);

  return <div ref={host} class="editor" />;
}

function setUp(props: () => Props) {
  const leave = (view: EditorView) => {
    view.contentDOM.blur();
    document.querySelector<HTMLElement>(".list")?.focus();
    return true;
  };
  return [
    [cue, syntaxHighlighting(tokenColours), indentUnit.of("\t"), indentOnInput()],
    [lineNumbers(), highlightActiveLineGutter(), highlightSpecialChars(), markedLines, theme],
    [history(), bracketMatching(), closeBrackets(), EditorView.lineWrapping],
    autocompletion({
      override: [(at) => props().complete?.(at) ?? null],
      icons: false,
      defaultKeymap: false,
    }),
    completionKeys,
    placeholder("Write a rule, such as  summary: destroy: <=2"),
    keymap.of([
      { key: "Escape", run: leave },
      { key: "F8", run: nextDiagnostic },
      indentWithTab,
      ...closeBracketsKeymap,
      ...defaultKeymap,
      ...historyKeymap,
    ]),
    EditorView.contentAttributes.of({ "aria-label": "Rule" }),
    EditorView.updateListener.of(({ docChanged, state, transactions }) => {
      const isFromProps = transactions.every((it) => it.annotation(fromProps));
      if (docChanged && !isFromProps) props().onEdit(state.doc.toString());
    }),
  ];
}
