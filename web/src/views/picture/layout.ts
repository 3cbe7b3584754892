// Lays out boxes and arrows. Each frame (the contents of one group) is laid out on its own,
// innermost first. So dagre is never given a large graph, and unfolding one group does not
// rearrange the inside of the others.

import { bundleAlike, connectedComponents, layOutInRanks } from "./ranks";
import {
  type Frame,
  type Link,
  layOutInRows,
  mergeScenes,
  type Scene,
  type Tile,
  translateScene,
} from "./scene";

/** In pixels, and repeated in styles/picture.css. A box's text is in a monospace font. */
const BOX = { narrowest: 132, widest: 300, padding: 11, line: 16, edge: 7, icon: 16 };
const CHARACTER_WIDTH = { label: 7.25, note: 6.65 };
const FRAME_PADDING = 12;
/** More arrows than this in one frame are unreadable, and take dagre seconds to lay out. */
const MAX_ARROWS = 70;
/** Boxes with identical arrows are bundled if there are this many, or two in a top-down layout. */
const MIN_BUNDLE_SIZE = 4;

/** Lays out a frame, trying to keep within `maxWidth`. */
export function layOut({ tiles, links }: Frame, maxWidth: number): Scene {
  // All boxes of a frame get the width that fits 80% of them. Longer names wrap.
  const widths = tiles
    .filter(({ inside }) => !inside)
    .map(widthOf)
    .sort((a, b) => a - b);
  const wanted = widths[Math.floor(0.8 * widths.length)] ?? 0;
  const width = Math.max(BOX.narrowest, Math.min(wanted, BOX.widest, maxWidth));
  const scenes = new Map(tiles.map((tile) => [tile.id, sceneOf(tile, width, maxWidth)]));
  // If there are too many arrows, only the highlighted ones are drawn, or else none. An arbitrary
  // subset would make some boxes look independent.
  const areFew = (links: Link[]) =>
    bundleAlike({ scenes, links }, MIN_BUNDLE_SIZE, maxWidth).links.length <= MAX_ARROWS;
  const drawn = [links, links.filter(({ isMarked }) => isMarked)].find(areFew) ?? [];
  const components = connectedComponents({ scenes, links: drawn }).map((component) => {
    const [only] = component.scenes.values();
    if (only && component.links.length === 0) return only;
    const across = layOutInRanks(bundleAlike(component, MIN_BUNDLE_SIZE, maxWidth / 2), "x");
    if (across.width <= maxWidth) return across;
    const down = layOutInRanks(bundleAlike(component, 2, maxWidth), "y");
    return down.width < across.width ? down : across;
  });
  // Highlighted boxes come first, and a single box before a cluster that would push it out of view.
  const sortKey = ({ boxes }: Scene) =>
    2 * +boxes.every(({ tile }) => !tile.tone) + +(boxes.length > 1);
  const scene = layOutInRows(
    components.sort((a, b) => sortKey(a) - sortKey(b)),
    maxWidth,
  );
  return { ...scene, leftOut: scene.leftOut + links.length - drawn.length };
}

/** The width of a text in letters. Those outside the Latin scripts may be twice as wide. */
function lengthOf(text: string): number {
  return text.length + (text.match(/[^\0-\u024f…]/g)?.length ?? 0);
}

function widthOf({ label, notes, onToggle }: Tile): number {
  const all = [
    lengthOf(label) * CHARACTER_WIDTH.label,
    ...notes.map(([it]) => lengthOf(it) * CHARACTER_WIDTH.note),
  ];
  return Math.floor(Math.max(...all)) + 1 + 2 * BOX.padding + (onToggle ? BOX.icon : 0);
}

/** The height of a box's label and notes, which wrap if they are too long. */
function headerHeightOf(tile: Tile, width: number): number {
  const line = width - 2 * BOX.padding - (tile.onToggle ? BOX.icon : 0);
  const linesOf = (text: string, letter: number) =>
    Math.ceil(lengthOf(text) / Math.floor(line / letter));
  const lines = [
    linesOf(tile.label, CHARACTER_WIDTH.label),
    ...tile.notes.map(([it]) => linesOf(it, CHARACTER_WIDTH.note)),
  ];
  return lines.reduce((sum, number) => sum + number * BOX.line, 2 * BOX.edge);
}

function sceneOf(tile: Tile, closedWidth: number, maxWidth: number): Scene {
  const inner = tile.inside && layOut(tile.inside, maxWidth - 2 * FRAME_PADDING);
  const width = inner
    ? Math.max(inner.width + 2 * FRAME_PADDING, Math.min(widthOf(tile), BOX.widest))
    : closedWidth;
  const headerHeight = headerHeightOf(tile, width);
  const height = inner ? headerHeight + inner.height + FRAME_PADDING : headerHeight;
  const box = { tile, x: 0, y: 0, width, height, headerHeight };
  const own = { width, height, boxes: [box], lines: [], leftOut: 0 };
  return inner
    ? mergeScenes([own, translateScene(inner, { x: FRAME_PADDING, y: headerHeight })], own)
    : own;
}
