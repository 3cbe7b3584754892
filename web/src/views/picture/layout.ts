// Where boxes and arrows go. dagre arranges the boxes of one frame at a time, from the inside out,
// so no graph that it is given is large, and unfolding a group leaves the inside of the others be.

import { graphlib, layout } from "@dagrejs/dagre";
import type { Route } from "../../route";
import type { Tone } from "../../ui/parts";

/** In pixels. styles/picture.css has the same. A label is in a font whose letters are alike. */
const BOX = { narrowest: 132, widest: 300, padding: 11, line: 16, edge: 7, icon: 16 };
const LETTER = { label: 7.25, note: 6.65 };
const GAP = { rank: 44, box: 10, frame: 12, island: 14 };
/** Beyond these, arrows tell nothing, and dagre takes seconds over them. */
const MOST_ARROWS = 70;

export interface Tile {
  id: string;
  label: string;
  /** Its whole name. */
  title: string;
  notes: [text: string, tone?: Tone][];
  class: string;
  to?: Route | undefined;
  /** Set for a group. */
  onToggle?: () => void;
  /** Set for one that is unfolded. */
  inside?: Frame | undefined;
}

export interface Frame {
  tiles: Tile[];
  links: { from: string; to: string; isMarked: boolean }[];
}

type Point = { x: number; y: number };
type Size = { width: number; height: number };

export interface Scene extends Size {
  /** A frame comes before what is in it. `head` is the height of its label and notes. */
  boxes: (Point & Size & { tile: Tile; head: number })[];
  /** Each with a path that starts from its `x` and `y`. */
  arrows: (Point & { path: string; isMarked: boolean })[];
  leftOut: number;
}

/** `room` is the width that it tries to keep within. */
export function layOut({ tiles, links }: Frame, room: number): Scene {
  const wanted = Math.max(BOX.narrowest, ...tiles.filter((it) => !it.inside).map(widthOf));
  const width = Math.min(wanted, BOX.widest, Math.max(BOX.narrowest, room));
  const scenes = new Map(tiles.map((tile) => [tile.id, sceneOf(tile, width, room)]));
  const drawn = links.toSorted((a, b) => +b.isMarked - +a.isMarked).slice(0, MOST_ARROWS);
  const graph = new graphlib.Graph();
  for (const { id } of tiles) graph.setNode(id);
  for (const { from, to } of drawn) graph.setEdge(from, to);
  const islands = graphlib.alg.components(graph).map((ids) => {
    const members = new Map([...scenes].filter(([id]) => ids.includes(id)));
    const own = drawn.filter(({ from }) => members.has(from));
    const across = ranked(members, own, "x");
    if (across.width <= room || own.length === 0) return across;
    const down = ranked(members, own, "y");
    return down.width < across.width ? down : across;
  });
  const scene = inRows(islands, room);
  return { ...scene, leftOut: scene.leftOut + links.length - drawn.length };
}

/** Letters beyond Latin may be twice as wide. */
function lengthOf(text: string): number {
  return text.length + (text.match(/[^\0-\u024f…]/g)?.length ?? 0);
}

function textWidths({ label, notes, onToggle }: Tile): number[] {
  const own = [lengthOf(label) * LETTER.label, ...notes.map(([it]) => lengthOf(it) * LETTER.note)];
  return own.map((width) => width + (onToggle ? BOX.icon : 0));
}

function widthOf(tile: Tile): number {
  return Math.ceil(Math.max(...textWidths(tile))) + 2 * BOX.padding;
}

/** A text that is too long for its box takes more lines. */
function headOf(tile: Tile, width: number): number {
  const line = width - 2 * BOX.padding;
  const wrapped = line - BOX.icon - 2 * LETTER.label;
  const lines = textWidths(tile).map((text) => (text <= line ? 1 : Math.ceil(text / wrapped)));
  return lines.reduce((sum, number) => sum + number * BOX.line, 2 * BOX.edge);
}

function sceneOf(tile: Tile, closedWidth: number, room: number): Scene {
  const inner = tile.inside && layOut(tile.inside, room - 2 * GAP.frame);
  const width = inner
    ? Math.max(inner.width + 2 * GAP.frame, Math.min(widthOf(tile), BOX.widest))
    : closedWidth;
  const head = headOf(tile, width);
  const height = inner ? head + inner.height + GAP.frame : head;
  const box = { tile, x: 0, y: 0, width, height, head };
  const own = { width, height, boxes: [box], arrows: [], leftOut: 0 };
  return inner ? joined([own, moved(inner, { x: GAP.frame, y: head })], own) : own;
}

function moved(scene: Scene, by: Point): Scene {
  const move = <T extends Point>(it: T) => ({ ...it, x: it.x + by.x, y: it.y + by.y });
  return { ...scene, boxes: scene.boxes.map(move), arrows: scene.arrows.map(move) };
}

function joined(scenes: Scene[], { width, height }: Size): Scene {
  return {
    ...{ width, height },
    boxes: scenes.flatMap(({ boxes }) => boxes),
    arrows: scenes.flatMap(({ arrows }) => arrows),
    leftOut: scenes.reduce((sum, { leftOut }) => sum + leftOut, 0),
  };
}

/** What no arrow joins is set like words. dagre would put it all in one column. */
function inRows(scenes: Scene[], room: number): Scene {
  const [at, size] = [
    { x: 0, y: 0 },
    { width: 0, height: 0 },
  ];
  const placed = scenes.map((scene) => {
    if (at.x > 0 && at.x + scene.width > room) [at.x, at.y] = [0, size.height + GAP.island];
    const there = moved(scene, at);
    size.width = Math.max(size.width, at.x + scene.width);
    size.height = Math.max(size.height, at.y + scene.height);
    at.x += scene.width + GAP.island;
    return there;
  });
  return joined(placed, size);
}

type Axis = keyof Point;

/** Arrows run along `axis`. */
function ranked(scenes: Map<string, Scene>, links: Frame["links"], axis: Axis): Scene {
  const [only] = scenes.values();
  if (only && scenes.size === 1) return only;
  const graph = new graphlib.Graph();
  const rankdir = axis === "x" ? "LR" : "TB";
  graph.setGraph({ rankdir, nodesep: GAP.box, edgesep: GAP.box / 2, ranksep: GAP.rank });
  for (const [id, { width, height }] of scenes) graph.setNode(id, { width, height });
  for (const { from, to } of links) graph.setEdge(from, to, {});
  layout(graph, { useDynamic: false });
  const placed = [...scenes].map(([id, scene]) => {
    const { x, y } = graph.node(id);
    return moved(scene, { x: x - scene.width / 2, y: y - scene.height / 2 });
  });
  const arrows = links.map(({ from, to, isMarked }) => {
    const path = arrow(graph.node(from), graph.node(to), graph.edge(from, to).points, axis);
    return { x: 0, y: 0, path, isMarked };
  });
  const whole = joined(placed, graph.graph());
  return { ...whole, arrows: [...whole.arrows, ...arrows] };
}

/** From the middle of one box's side to that of the other's, by way of dagre's points. */
function arrow(from: Point & Size, to: Point & Size, points: Point[], axis: Axis): string {
  const sign = Math.sign(to[axis] - from[axis]);
  const along = (point: Point, by: number) => ({ ...point, [axis]: point[axis] + sign * by });
  const half = (box: Size) => (axis === "x" ? box.width : box.height) / 2;
  const text = (...all: Point[]) => all.map(({ x, y }) => `${x} ${y}`).join(" ");
  const [start, tip] = [along(from, half(from)), along(to, -half(to) - 1)];
  const between = points.length > 3 ? points.slice(1, -1) : [];
  let [last, path] = [start, `M${text(start)}`];
  for (const next of [...between, along(tip, -5)]) {
    const bend = Math.abs(next[axis] - last[axis]) / 2;
    path += `C${text(along(last, bend), along(next, -bend), next)}`;
    last = next;
  }
  const across = axis === "x" ? "y" : "x";
  const barb = (side: number) => ({ ...along(tip, -4), [across]: tip[across] + side });
  return `${path}L${text(tip)}M${text(barb(-3))}L${text(tip, barb(3))}`;
}
