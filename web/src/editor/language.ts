// CUE for CodeMirror. Each kind of token has a colour, `--syntax-KIND`.

import { HighlightStyle, StreamLanguage } from "@codemirror/language";
import { Tag, tagHighlighter } from "@lezer/highlight";
import { type Kind, LABEL_END, type Nesting, nextToken } from "./tokens";

const COLOURED: Kind[] = [
  ...(["comment", "string", "number", "keyword", "type"] as const),
  ...(["definition", "call", "label", "operator", "attribute"] as const),
];
const TAGS = COLOURED.map((kind) => ({ name: `syntax-${kind}`, tag: Tag.define() }));

interface State {
  open: Nesting;
  /**
   * For each level of indentation, the number of its brackets that are still open. A line adds one
   * level, however many brackets it opens.
   */
  levels: number[];
  isLineOpen: boolean;
}

export const cue = StreamLanguage.define<State>({
  name: "cue",
  startState: () => ({ open: [], levels: [], isLineOpen: false }),
  token(line, state) {
    if (line.sol()) state.isLineOpen = false;
    const isNested = state.open.length > 0;
    const kind = nextToken(line, state.open);
    const isWholeString = kind === "string" && !isNested && state.open.length === 0;
    if (isWholeString && line.match(LABEL_END, false)) return "syntax-label";
    if (kind === "operator") countBracket(line.current(), state);
    return kind && kind !== "name" ? `syntax-${kind}` : null;
  },
  indent: ({ levels }, rest, { unit }) =>
    Math.max(0, levels.length - Number(/^[}\])]/.test(rest))) * unit,
  tokenTable: Object.fromEntries(TAGS.map(({ name, tag }) => [name, tag])),
  languageData: {
    commentTokens: { line: "//" },
    indentOnInput: /^\s*[}\])]$/,
    closeBrackets: { brackets: ["(", "[", "{", '"'] },
  },
});

function countBracket(token: string, state: State): void {
  if ("{[(".includes(token)) {
    state.levels.push(state.isLineOpen ? (state.levels.pop() ?? 0) + 1 : 1);
    state.isLineOpen = true;
  } else if ("}])".includes(token)) {
    const left = (state.levels.pop() ?? 1) - 1;
    if (left > 0) state.levels.push(left);
    else state.isLineOpen = false;
  }
}

/** Highlights code outside the editor, with classes from the page's style sheet. */
export const tokenClasses = tagHighlighter(TAGS.map(({ name, tag }) => ({ tag, class: name })));

/**
 * Highlights the editor. Its shadow root inherits the page's CSS variables, but not its classes.
 */
export const tokenColours = HighlightStyle.define(
  TAGS.map(({ name, tag }) => ({ tag, color: `var(--${name})` })),
);
