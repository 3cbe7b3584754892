// The editor's theme. It uses the page's CSS variables, so it follows light and dark mode.

import { EditorView } from "@codemirror/view";

const underline = (colour: string) => ({
  backgroundImage: "none",
  textDecoration: `underline wavy var(${colour})`,
  textDecorationSkipInk: "none",
  textUnderlineOffset: "4px",
});

export const theme = EditorView.theme({
  "&": { height: "100%", color: "var(--text)", fontSize: "13px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", fontVariantLigatures: "none", lineHeight: "22px" },
  ".cm-content": { padding: "12px 0", caretColor: "var(--text)" },
  ".cm-line": { padding: "0 16px 0 10px" },
  ".cm-placeholder": { color: "var(--faint)" },
  ".cm-gutters": { background: "none", border: "none", color: "var(--faint)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "44px", padding: "0 8px" },
  ".cm-activeLineGutter": { background: "none", color: "var(--text)" },
  "&.cm-focused .cm-matchingBracket": { background: "var(--line-strong)" },
  ".cm-line-error": { background: "var(--bad-bg)", boxShadow: "inset 2px 0 var(--bad)" },
  ".cm-line-warning": { background: "var(--warn-bg)", boxShadow: "inset 2px 0 var(--warn)" },
  ".cm-lintRange-error": underline("--bad"),
  ".cm-lintRange-warning": underline("--warn"),
  ".cm-tooltip": {
    background: "var(--surface)",
    border: "1px solid var(--line-strong)",
    borderRadius: "6px",
    boxShadow: "var(--shadow)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)", padding: "4px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": {
    display: "flex",
    padding: "4px 8px",
    borderRadius: "4px",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": {
    background: "var(--info-bg)",
    color: "var(--text)",
  },
  ".cm-completionMatchedText": { textDecoration: "none", color: "var(--info)", fontWeight: "600" },
  ".cm-completionDetail": {
    marginLeft: "auto",
    paddingLeft: "24px",
    color: "var(--muted)",
    fontStyle: "normal",
  },
  ".cm-tooltip.cm-completionInfo": { padding: "8px 12px", maxWidth: "320px", margin: "0 4px" },
  ".cm-diagnostic": { padding: "8px 12px", margin: "0", border: "none", maxWidth: "480px" },
});
