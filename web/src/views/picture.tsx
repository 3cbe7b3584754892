// A resource between what it depends on, to its left, and what depends on it, to its right.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Resource } from "../api/types";
import { to } from "../route";
import { Address, Link, Section } from "../ui/parts";
import { count, figure } from "../words";

/** In pixels. A box is as wide as the longest address in the picture, within bounds. */
const BOX = { narrowest: 150, widest: 300, height: 42, padding: 24, letter: 7.2 };
const GAP = { x: 48, y: 10 };
const ROW = BOX.height + GAP.y;
const LEVELS = 2;
const NODES_IN_COLUMN = 6;

type Edges = Map<string, string[]>;

export interface Graph {
  types: Map<string, string>;
  needs: Edges;
  neededBy: Edges;
}

export function graphOf(resources: Resource[]): Graph {
  const graph: Graph = { types: new Map(), needs: new Map(), neededBy: new Map() };
  for (const { addr, type, dependencies } of resources) {
    graph.types.set(addr, type);
    graph.needs.set(addr, dependencies);
    for (const dependency of dependencies) {
      if (!graph.neededBy.has(dependency)) graph.neededBy.set(dependency, []);
      graph.neededBy.get(dependency)?.push(addr);
    }
  }
  return graph;
}

function reach(centre: string, edges: Edges): number {
  const found = new Set([centre]);
  for (const addr of found) for (const next of edges.get(addr) ?? []) found.add(next);
  return found.size - 1;
}

interface Column {
  shown: string[];
  hidden: number;
}

/** Outwards from the centre. A column holds the neighbours of what the one before it shows. */
function columns(centre: string, edges: Edges, limit: number): Column[] {
  const [found, seen]: [Column[], Set<string>] = [[], new Set([centre])];
  for (let from = [centre]; found.length < LEVELS; ) {
    const next = [...new Set(from.flatMap((addr) => edges.get(addr) ?? []))];
    const fresh = next.filter((addr) => !seen.has(addr));
    if (fresh.length === 0) break;
    for (const addr of fresh) seen.add(addr);
    from = fresh.slice(0, fresh.length > limit ? limit - 1 : limit);
    found.push({ shown: from, hidden: fresh.length - from.length });
  }
  return found;
}

function layOut(centre: string, graph: Graph, limit: number) {
  const left = columns(centre, graph.needs, limit).reverse();
  const all = [...left, { shown: [centre], hidden: 0 }, ...columns(centre, graph.neededBy, limit)];
  const size = ({ shown, hidden }: Column) => shown.length + Math.min(hidden, 1);
  const tallest = Math.max(...all.map(size));
  const longest = Math.max(...all.flatMap(({ shown }) => shown.map(({ length }) => length)));
  const wanted = Math.ceil(longest * BOX.letter) + BOX.padding;
  const boxWidth = Math.min(BOX.widest, Math.max(BOX.narrowest, wanted));
  const boxes = all.flatMap((column, level) => {
    const top = (Math.max(0, Math.min(tallest, NODES_IN_COLUMN) - size(column)) * ROW) / 2;
    const at = (row: number) => ({ level, x: level * (boxWidth + GAP.x), y: top + row * ROW });
    const nodes = column.shown.map((addr, row) => ({ ...at(row), addr, hidden: 0 }));
    const rest = { ...at(nodes.length), addr: "", hidden: column.hidden };
    return column.hidden > 0 ? [...nodes, rest] : nodes;
  });
  const byAddress = new Map(boxes.map((box) => [box.addr, box]));
  const links = boxes.flatMap((end) => {
    const starts = (graph.needs.get(end.addr) ?? []).flatMap((addr) => byAddress.get(addr) ?? []);
    return starts.filter(({ level }) => level === end.level - 1).map((start) => ({ start, end }));
  });
  const width = all.length * (boxWidth + GAP.x) - GAP.x;
  return { boxes, links, boxWidth, width, height: tallest * ROW - GAP.y };
}

type Point = { x: number; y: number };

function curve(start: Point, end: Point): string {
  const [x1, y1] = [end.x - GAP.x, start.y + BOX.height / 2];
  const [x2, y2] = [end.x - 1, end.y + BOX.height / 2];
  const middle = (x1 + x2) / 2;
  return `M${x1} ${y1}C${middle} ${y1} ${middle - 4} ${y2} ${x2 - 4} ${y2}H${x2}m-4 -3l4 3l-4 3`;
}

export function Picture({ centre, graph }: { centre: string; graph: Graph }) {
  const [limit, setLimit] = useState(NODES_IN_COLUMN);
  const frame = useRef<HTMLDivElement>(null);
  const { boxes, links, boxWidth, width, height } = layOut(centre, graph, limit);
  const [needs, neededBy] = useMemo(
    () => [reach(centre, graph.needs), reach(centre, graph.neededBy)],
    [centre, graph],
  );
  const centreX = boxes.find(({ addr }) => addr === centre)?.x ?? 0;
  useLayoutEffect(() => {
    frame.current?.scrollTo({ left: centreX + (boxWidth - frame.current.clientWidth) / 2 });
  }, [centreX, boxWidth]);
  const drawn = boxes.reduce((sum, { hidden }) => sum + (hidden || 1), -1);
  const note = [
    `It depends on ${needs ? count(needs, "other") : "nothing"}, and`,
    neededBy ? count(neededBy, "other depends", "others depend") : "nothing depends",
    "on it.",
    drawn < needs + neededBy ? "The nearest are shown." : "",
  ].join(" ");
  if (needs + neededBy === 0) return <Section title="Dependencies" note={note} />;
  return (
    <Section title="Dependencies" note={note}>
      <div ref={frame} class="card picture">
        <div style={{ width: `${width}px`, height: `${height}px` }}>
          <svg width={width} height={height} aria-hidden="true">
            {links.map(({ start, end }) => (
              <path
                key={`${start.addr} ${end.addr}`}
                class={[start.addr, end.addr].includes(centre) ? "direct" : ""}
                d={curve(start, end)}
              />
            ))}
          </svg>
          {boxes.map(({ addr, hidden, level, x, y }) => (
            <div
              key={`${level} ${addr}`}
              class={addr === centre ? "node centre" : "node"}
              style={{
                left: `${x}px`,
                top: `${y}px`,
                width: `${boxWidth}px`,
                height: `${BOX.height}px`,
              }}
            >
              {hidden > 0 ? (
                <button type="button" onClick={() => setLimit(limit * 4)}>
                  {figure(hidden)} more
                </button>
              ) : (
                <Node addr={addr} type={graph.types.get(addr)} />
              )}
            </div>
          ))}
        </div>
      </div>
    </Section>
  );
}

/** A function call or an ephemeral resource has no record to go to. */
function Node({ addr, type }: { addr: string; type: string | undefined }) {
  const content = (
    <>
      <Address of={addr} />
      <small>{type ?? "not recorded"}</small>
    </>
  );
  return type ? <Link to={to.resource(addr)}>{content}</Link> : <span>{content}</span>;
}
