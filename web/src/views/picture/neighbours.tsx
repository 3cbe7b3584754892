// Draws one resource, with its dependencies on one side and its dependents on the other.

import { useMemo } from "preact/hooks";
import { to } from "../../route";
import { Link, Section } from "../../ui/parts";
import { count, formatNumber, sortedBy } from "../../words";
import { Drawing } from "./drawing";
import { type Direction, reachableFrom, type Vertex } from "./graph";
import type { Frame, Tile } from "./scene";
import { tileOf } from "./tiles";

const LEVELS = 2;
const MAX_IN_LEVEL = 6;

/**
 * The neighbours of `centre`, grouped by distance. Each level has the neighbours of the vertices
 * that are shown in the level before it.
 */
function levels(centre: Vertex, direction: Direction, seen: Set<Vertex>) {
  const found: { shown: Vertex[]; hidden: Vertex[] }[] = [];
  for (let from = [centre]; found.length < LEVELS; ) {
    const next = new Set(from.flatMap((vertex) => [...vertex[direction]]));
    const fresh = sortedBy(next, ({ addr }) => addr).filter((vertex) => !seen.has(vertex));
    for (const vertex of fresh) seen.add(vertex);
    from = fresh.splice(0, fresh.length > MAX_IN_LEVEL ? MAX_IN_LEVEL - 1 : MAX_IN_LEVEL);
    found.push({ shown: from, hidden: fresh });
  }
  return found;
}

function frameAround(centre: Vertex): { frame: Frame; drawn: number } {
  const seen = new Set([centre]);
  const all = [
    ...levels(centre, "needs", seen).reverse(),
    { shown: [centre], hidden: [] },
    ...levels(centre, "neededBy", seen),
  ];
  const boxes = new Map<Vertex, string>();
  const tiles = all.flatMap(({ shown, hidden }, level): Tile[] => {
    const own = shown.map((vertex) => {
      const tile = tileOf(vertex, vertex.addr);
      boxes.set(vertex, tile.id);
      return { ...tile, tone: vertex === centre ? ("info" as const) : undefined };
    });
    if (hidden.length === 0) return own;
    const [id, label] = [`more ${level}`, `${formatNumber(hidden.length)} more`];
    for (const vertex of hidden) boxes.set(vertex, id);
    return [...own, { id, label, title: label, notes: [], to: pictureRoute(centre) }];
  });
  const links = new Map<string, Frame["links"][number]>();
  for (const [vertex, to] of boxes) {
    for (const need of vertex.needs) {
      const [from, isMarked] = [boxes.get(need), vertex === centre || need === centre];
      if (from && from !== to) links.set(`${from}\n${to}`, { from, to, isMarked });
    }
  }
  return { frame: { tiles, links: [...links.values()] }, drawn: seen.size - 1 };
}

function pictureRoute({ addr }: Vertex) {
  return { ...to.picture(), res: addr };
}

export function Neighbours({ centre }: { centre: Vertex }) {
  const { frame, drawn, needs, neededBy } = useMemo(() => {
    const others = (direction: Direction) => reachableFrom([centre], direction).size - 1;
    return { ...frameAround(centre), needs: others("needs"), neededBy: others("neededBy") };
  }, [centre]);
  const note = [
    `It depends on ${needs ? count(needs, "other") : "nothing"}, and`,
    neededBy ? count(neededBy, "other depends", "others depend") : "nothing depends",
    "on it.",
    drawn < needs + neededBy ? "The nearest are shown." : "",
  ].join(" ");
  if (needs + neededBy === 0) return <Section title="Dependencies" note={note} />;
  const tools = (
    <Link class="quiet" to={pictureRoute(centre)}>
      Show in the estate
    </Link>
  );
  return (
    <Section title="Dependencies" note={note} tools={tools}>
      <div class="card">
        <Drawing frame={frame} centre={`at ${centre.addr}`} />
      </div>
    </Section>
  );
}
