// Attributes, and how they change. A withheld value never reached the page.

import type { ComponentChildren } from "preact";
import type { Leaf, Row } from "../api/types";
import { useKept } from "../kept";
import { count, figure, visible } from "../words";
import { Diff } from "./code";
import { Icon } from "./icon";
import { useSome } from "./parts";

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

/** A text of several lines is easier to read as it is. */
function quoted(text: string): string {
  return visible(text.trimEnd().includes("\n") ? text.trimEnd() : JSON.stringify(text));
}

/** A long path wraps between its steps. */
function breakable(path: string): ComponentChildren {
  return path.split(/(?=\.)/).map((step, index) => [<wbr key={index} />, step]);
}

function isSet(leaf: Leaf | undefined): boolean {
  return leaf !== undefined && leaf.kind !== "null";
}

function isWithin(path: string, outer: string): boolean {
  return path.startsWith(outer) && /^([.[]|$)/.test(path.slice(outer.length));
}

const SIGNS = { added: "+", removed: "−", altered: "~", same: "" };

function effectOf(row: Row): keyof typeof SIGNS {
  if (!row.changed) return "same";
  if (!isSet(row.before)) return "added";
  return isSet(row.after) ? "altered" : "removed";
}

interface Props {
  rows: Row[];
  /** Shows what changes, and folds the rest away. */
  asDiff?: boolean;
  /** The paths that findings are about, which always show. */
  marked?: string[];
  forcing?: string[];
}

export function Values({ rows, asDiff = false, marked = [], forcing = [] }: Props) {
  const [unfolded, setUnfolded] = useKept("unfolded", false);
  const isMarked = (row: Row) => marked.some((path) => isWithin(row.path, path));
  const hasMarks = rows.some(isMarked);
  const forces = (row: Row) => row.changed && forcing.some((path) => isWithin(row.path, path));
  // Providers recompute many attributes, which would bury the few that someone changed.
  const isNews = (row: Row) => row.changed && (row.after?.kind !== "unknown" || forces(row));
  const hasNews = rows.some(isNews);
  const matters = (row: Row) => {
    if (isMarked(row)) return true;
    if (asDiff) return hasNews ? isNews(row) : row.changed;
    return !hasMarks && isSet(row.after ?? row.before);
  };
  const wanted = unfolded ? rows : rows.filter(matters);
  const [shown, more] = useSome(wanted, ROWS_AT_ONCE);
  const folded = rows.length - wanted.length;
  const unknown = asDiff ? rows.filter((row) => row.changed && !matters(row)).length : 0;
  return (
    <div class="values">
      <table>
        <tbody>
          {shown.map((row, index) => {
            const effect = asDiff ? effectOf(row) : "same";
            return (
              <tr key={index} class={isMarked(row) ? `${effect} marked` : effect}>
                {asDiff && <td class="sign">{SIGNS[effect]}</td>}
                <th scope="row">
                  {breakable(visible(row.path) || "(all)")}{" "}
                  {forces(row) && <span class="forces">forces replacement</span>}
                </th>
                <td>
                  <Sides row={row} isAltered={effect === "altered"} />
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {more}
      {folded > 0 && (
        <button type="button" class="more" onClick={() => setUnfolded(true)}>
          Show {count(folded, "more attribute")}
          {unknown > 0 && <span class="note">{figure(unknown)} known after apply</span>}
        </button>
      )}
    </div>
  );
}

function Sides({ row, isAltered }: { row: Row; isAltered: boolean }) {
  if (!isAltered) return <Value leaf={isSet(row.after) ? row.after : row.before} />;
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
