// Lays out boxes and arrows, one frame at a time and from the inside out. So dagre is never given a
// large graph, and unfolding one group does not rearrange the inside of the others.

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
const LETTER = { label: 7.25, note: 6.65 };
const IN_FRAME = 12;
/** More arrows than this in one frame are unreadable, and take dagre seconds to lay out. */
const MAX_ARROWS = 70;
/** This many boxes with the same arrows are bundled. Where space is short, any two are. */
const ALIKE = 4;

/** Lays out a frame, trying to keep within the width `room`. */
export function layOut({ tiles, links }: Frame, room: number): Scene {
  // The boxes of a frame have one width, which suits most. The longest names wrap.
  const widths = tiles
    .filter(({ inside }) => !inside)
    .map(widthOf)
    .sort((a, b) => a - b);
  const wanted = widths[Math.floor(0.8 * widths.length)] ?? 0;
  const width = Math.max(BOX.narrowest, Math.min(wanted, BOX.widest, room));
  const scenes = new Map(tiles.map((tile) => [tile.id, sceneOf(tile, width, room)]));
  // Arrows are left out by kind, since an arbitrary subset would make some boxes look independent.
  const areFew = (links: Link[]) =>
    bundleAlike({ scenes, links }, ALIKE, room).links.length <= MAX_ARROWS;
  const drawn = [links, links.filter(({ isMarked }) => isMarked)].find(areFew) ?? [];
  const islands = connectedComponents({ scenes, links: drawn }).map((island) => {
    const [only] = island.scenes.values();
    if (only && island.links.length === 0) return only;
    const across = layOutInRanks(bundleAlike(island, ALIKE, room / 2), "x");
    if (across.width <= room) return across;
    const down = layOutInRanks(bundleAlike(island, 2, room), "y");
    return down.width < across.width ? down : across;
  });
  // Highlighted boxes come first, and a single box before a cluster that would push it out of view.
  const place = ({ boxes }: Scene) =>
    2 * +boxes.every(({ tile }) => !tile.tone) + +(boxes.length > 1);
  const scene = layOutInRows(
    islands.sort((a, b) => place(a) - place(b)),
    room,
  );
  return { ...scene, leftOut: scene.leftOut + links.length - drawn.length };
}

/** The width of a text in letters. Those outside the Latin scripts may be twice as wide. */
function lengthOf(text: string): number {
  return text.length + (text.match(/[^\0-\u024f…]/g)?.length ?? 0);
}

function widthOf({ label, notes, onToggle }: Tile): number {
  const all = [lengthOf(label) * LETTER.label, ...notes.map(([it]) => lengthOf(it) * LETTER.note)];
  return Math.floor(Math.max(...all)) + 1 + 2 * BOX.padding + (onToggle ? BOX.icon : 0);
}

/** The height of a box's label and notes, which wrap if they are too long. */
function headOf(tile: Tile, width: number): number {
  const line = width - 2 * BOX.padding - (tile.onToggle ? BOX.icon : 0);
  const linesOf = (text: string, letter: number) =>
    Math.ceil(lengthOf(text) / Math.floor(line / letter));
  const lines = [
    linesOf(tile.label, LETTER.label),
    ...tile.notes.map(([it]) => linesOf(it, LETTER.note)),
  ];
  return lines.reduce((sum, number) => sum + number * BOX.line, 2 * BOX.edge);
}

function sceneOf(tile: Tile, closedWidth: number, room: number): Scene {
  const inner = tile.inside && layOut(tile.inside, room - 2 * IN_FRAME);
  const width = inner
    ? Math.max(inner.width + 2 * IN_FRAME, Math.min(widthOf(tile), BOX.widest))
    : closedWidth;
  const head = headOf(tile, width);
  const height = inner ? head + inner.height + IN_FRAME : head;
  const box = { tile, x: 0, y: 0, width, height, head };
  const own = { width, height, boxes: [box], lines: [], leftOut: 0 };
  return inner ? mergeScenes([own, translateScene(inner, { x: IN_FRAME, y: head })], own) : own;
}
