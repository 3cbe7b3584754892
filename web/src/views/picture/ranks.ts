// Lays out connected boxes in ranks, with dagre.

import { graphlib, layout } from "@dagrejs/dagre";
import {
  GAP,
  type Link,
  layOutInRows,
  mergeScenes,
  type Point,
  type Scene,
  type Size,
  translateScene,
} from "./scene";

const RANK_GAP = 44;
const BUNDLE_PADDING = 7;

export type Axis = keyof Point;
type Graph = { scenes: Map<string, Scene>; links: Link[] };

/** The connected components of a graph. */
export function connectedComponents({ scenes, links }: Graph): Graph[] {
  const graph = new graphlib.Graph();
  for (const id of scenes.keys()) graph.setNode(id);
  for (const { from, to } of links) graph.setEdge(from, to);
  return graphlib.alg.components(graph).map((ids) => ({
    scenes: new Map([...scenes].filter(([id]) => ids.includes(id))),
    links: links.filter(({ from }) => ids.includes(from)),
  }));
}

/**
 * Boxes with identical arrows share one outline and one set of arrows, if there are at least
 * `minCount` of them. Otherwise thirty servers on one network would make a column too tall for any
 * window.
 */
export function bundleAlike({ scenes, links }: Graph, minCount: number, maxWidth: number): Graph {
  const alike = new Map<string, [string, Scene][]>();
  for (const [id, scene] of scenes) {
    const own = links.filter(({ from, to }) => from === id || to === id);
    const ends = own.map(({ from, to, isMarked }) => [
      from !== id && from,
      to !== id && to,
      isMarked,
    ]);
    const key = JSON.stringify(ends.sort());
    alike.set(key, [...(alike.get(key) ?? []), [id, scene]]);
  }
  const kept = new Map(scenes);
  for (const members of alike.values()) {
    if (members.length < minCount) continue;
    const all = members.map(([, scene]) => scene);
    const area = all.reduce((sum, { width, height }) => sum + (width + GAP) * (height + GAP), 0);
    const rows = layOutInRows(all, Math.min(Math.sqrt(2.5 * area), maxWidth - 2 * BUNDLE_PADDING));
    for (const [index, [id]] of members.entries()) {
      if (index === 0) kept.set(id, outlined(rows));
      else kept.delete(id);
    }
  }
  return { scenes: kept, links: links.filter(({ from, to }) => kept.has(from) && kept.has(to)) };
}

function outlined(scene: Scene): Scene {
  const [width, height] = [scene.width + 2 * BUNDLE_PADDING, scene.height + 2 * BUNDLE_PADDING];
  const inner = translateScene(scene, { x: BUNDLE_PADDING, y: BUNDLE_PADDING });
  const outline = { x: 0, y: 0, path: `M0 0H${width}V${height}H0Z`, kind: "bundle" as const };
  return { ...inner, width, height, lines: [...inner.lines, outline] };
}

/** Lays out a graph so that its arrows run along `axis`. */
export function layOutInRanks({ scenes, links }: Graph, axis: Axis): Scene {
  const graph = new graphlib.Graph();
  const rankdir = axis === "x" ? "LR" : "TB";
  graph.setGraph({ rankdir, nodesep: GAP, edgesep: GAP / 2, ranksep: RANK_GAP });
  for (const [id, { width, height }] of scenes) graph.setNode(id, { width, height });
  // Reversed, because dagre breaks ties in favour of the edge that was added last.
  for (const { from, to } of links.toReversed()) graph.setEdge(from, to, {});
  layout(graph, { useDynamic: false });
  const placed = [...scenes].map(([id, scene]) => {
    const { x, y } = graph.node(id);
    return translateScene(scene, { x: x - scene.width / 2, y: y - scene.height / 2 });
  });
  const arrows = links.map(({ from, to, isMarked }) => {
    const path = arrow(graph.node(from), graph.node(to), graph.edge(from, to).points, axis);
    return { x: 0, y: 0, path, kind: isMarked ? ("marked" as const) : ("arrow" as const) };
  });
  const whole = mergeScenes(placed, graph.graph());
  return { ...whole, lines: [...whole.lines, ...arrows] };
}

/** An SVG path from the middle of one box's side to that of the other's, through dagre's points. */
function arrow(from: Point & Size, to: Point & Size, points: Point[], axis: Axis): string {
  const sign = Math.sign(to[axis] - from[axis]);
  const along = (point: Point, by: number) => ({ ...point, [axis]: point[axis] + sign * by });
  const half = (box: Size) => (axis === "x" ? box.width : box.height) / 2;
  const text = (...all: Point[]) => all.map(({ x, y }) => `${x} ${y}`).join(" ");
  const [start, tip] = [along(from, half(from)), along(to, -half(to) - 1)];
  // The arrow runs straight until it is clear of the larger boxes in the same rank.
  const clear = (end: Point, gap: Point | undefined, by: number) => ({
    ...end,
    [axis]: along(gap ?? end, by)[axis],
  });
  const between = points.length > 3 ? points.slice(1, -1) : [];
  let last = clear(start, points[1], -RANK_GAP / 2);
  let path = `M${text(start)}L${text(last)}`;
  for (const next of [...between, clear(tip, points.at(-2), RANK_GAP / 2 - 6)]) {
    const bend = Math.abs(next[axis] - last[axis]) / 2;
    path += `C${text(along(last, bend), along(next, -bend), next)}`;
    last = next;
  }
  const across = axis === "x" ? "y" : "x";
  const barb = (side: number) => ({ ...along(tip, -4), [across]: tip[across] + side });
  return `${path}L${text(tip)}M${text(barb(-3))}L${text(tip, barb(3))}`;
}
