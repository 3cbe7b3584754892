// A table of attributes and their changes. The server never sends a value that is withheld.

import type { ComponentChildren } from "preact";
import type { Leaf, Row } from "../api/types";
import { useHistoryState } from "../history-state";
import { count, escapeInvisible } from "../words";
import { Diff } from "./code";
import { Icon } from "./icon";
import { useShowMore } from "./parts";

const ROWS_AT_ONCE = 200;

function Value({ leaf }: { leaf: Leaf | undefined }) {
  switch (leaf?.kind) {
    case "string":
      return <span class="value string">{quoted(leaf.text)}</span>;
    case "literal":
      return <span class="value literal">{leaf.text}</span>;
    case "unknown":
      return <span class="value absent">known after apply</span>;
    case "withheld":
      return (
        <span class="value withheld">
          <Icon name="lock" />
          withheld
        </span>
      );
    default:
      return <span class="value null">null</span>;
  }
}

/** Quotes a string, unless it has several lines, which are easier to read unescaped. */
function quoted(text: string): string {
  const lines = text.replace(/\n$/, "");
  return escapeInvisible(lines.includes("\n") ? lines : JSON.stringify(text));
}

/** Lets a long path wrap before each dot. */
function breakable(path: string): ComponentChildren {
  return path.split(/(?=\.)/).map((step, index) => [index > 0 && <wbr key={index} />, step]);
}

function isSet(leaf: Leaf | undefined): boolean {
  return leaf !== undefined && leaf.kind !== "null";
}

function isWithin(path: string, outer: string): boolean {
  return path.startsWith(outer) && /^([.[]|$)/.test(path.slice(outer.length));
}

const SIGNS = { added: "+", removed: "−", changed: "~", same: "" };

interface Props {
  rows: Row[];
  /** Shows what changes, and folds the rest away. */
  asDiff?: boolean;
  /** The paths that findings are about. Their rows are highlighted, and never folded. */
  marked?: string[];
}

export function Values({ rows, asDiff = false, marked = [] }: Props) {
  const [unfolded, setUnfolded] = useHistoryState("unfolded", false);
  const isMarked = (row: Row) => marked.some((path) => isWithin(row.path, path));
  const hasMarks = rows.some(isMarked);
  const matters = (row: Row) => {
    if (isMarked(row)) return true;
    if (asDiff) return !row.folded;
    return !hasMarks && isSet(row.after ?? row.before);
  };
  const wanted = unfolded ? rows : rows.filter(matters);
  const [shown, more] = useShowMore(wanted, ROWS_AT_ONCE);
  const folded = unfolded ? [] : rows.filter((row) => !matters(row));
  const set = folded.filter((row) => isSet(row.after ?? row.before)).length;
  const rest =
    set > 0 ? count(set, "unchanged attribute") : count(folded.length, "unset attribute");
  return (
    <div class="values">
      <table>
        <tbody>
          {shown.map((row, index) => {
            const effect = asDiff ? row.mark : "same";
            return (
              <tr key={index} class={isMarked(row) ? `${effect} marked` : effect}>
                {asDiff && <td class="sign">{SIGNS[effect]}</td>}
                <th scope="row">
                  {breakable(escapeInvisible(row.path) || "(all)")}{" "}
                  {asDiff && row.forces && <span class="forces">forces replacement</span>}
                </th>
                <td>
                  <BeforeAndAfter row={row} isChanged={effect === "changed"} />
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {more}
      {folded.length > 0 && (
        <button type="button" class="more" onClick={() => setUnfolded(true)}>
          Show {asDiff ? rest : count(folded.length, "more attribute")}
        </button>
      )}
    </div>
  );
}

function BeforeAndAfter({ row, isChanged }: { row: Row; isChanged: boolean }) {
  if (!isChanged) return <Value leaf={isSet(row.after) ? row.after : row.before} />;
  if (row.lines) return <Diff lines={row.lines} />;
  return (
    <>
      <del>
        <Value leaf={row.before} />
      </del>
      <span class="arrow"> → </span>
      <ins>
        <Value leaf={row.after} />
      </ins>
    </>
  );
}
