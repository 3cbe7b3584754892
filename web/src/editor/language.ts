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
  /** How many brackets each unfinished line left open. A line indents once, however many. */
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

/** For text in the page, whose style sheet has these classes. */
export const tokenClasses = tagHighlighter(TAGS.map(({ name, tag }) => ({ tag, class: name })));

/** For the editor, which inherits only the variables. */
export const tokenColours = HighlightStyle.define(
  TAGS.map(({ name, tag }) => ({ tag, color: `var(--${name})` })),
);
