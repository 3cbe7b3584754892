// A scene is a set of boxes and arrows with positions. This module moves and combines scenes.

import type { Route } from "../../route";
import type { Tone } from "../../ui/parts";

/** The content of one box, before it has a position. */
export interface Tile {
  id: string;
  label: string;
  /** The full name, shown as a tooltip. */
  title: string;
  notes: [text: string, tone?: Tone][];
  /** Set if the box, or something within it, is highlighted. */
  tone?: Tone | undefined;
  to?: Route | undefined;
  /** Set for a group. */
  onToggle?: () => void;
  /** The contents of a group that is unfolded. */
  inside?: Frame | undefined;
}

export type Link = { from: string; to: string; isMarked: boolean };
/** The boxes of one group, and the arrows between them. */
export type Frame = { tiles: Tile[]; links: Link[] };

export type Point = { x: number; y: number };
export type Size = { width: number; height: number };

export interface Scene extends Size {
  /** A group's box comes before those inside it. `headerHeight` covers its label and notes. */
  boxes: (Point & Size & { tile: Tile; headerHeight: number })[];
  /** The arrows and outlines. Each SVG path is relative to its `x` and `y`. */
  lines: (Point & { path: string; kind: "arrow" | "marked" | "bundle" })[];
  /** How many arrows were left out. */
  leftOut: number;
}

export const GAP = 10;

export function translateScene(scene: Scene, by: Point): Scene {
  const move = <T extends Point>(it: T) => ({ ...it, x: it.x + by.x, y: it.y + by.y });
  return { ...scene, boxes: scene.boxes.map(move), lines: scene.lines.map(move) };
}

export function mergeScenes(scenes: Scene[], { width, height }: Size): Scene {
  return {
    ...{ width, height },
    boxes: scenes.flatMap(({ boxes }) => boxes),
    lines: scenes.flatMap(({ lines }) => lines),
    leftOut: scenes.reduce((sum, { leftOut }) => sum + leftOut, 0),
  };
}

/**
 * Arranges unconnected scenes in rows that wrap, like text. dagre would put them all in one column.
 */
export function layOutInRows(scenes: Scene[], maxWidth: number): Scene {
  const [at, size] = [
    { x: 0, y: 0 },
    { width: 0, height: 0 },
  ];
  const placed = scenes.map((scene) => {
    if (at.x > 0 && at.x + scene.width > maxWidth) [at.x, at.y] = [0, size.height + GAP];
    const there = translateScene(scene, at);
    size.width = Math.max(size.width, at.x + scene.width);
    size.height = Math.max(size.height, at.y + scene.height);
    at.x += scene.width + GAP;
    return there;
  });
  return mergeScenes(placed, size);
}
