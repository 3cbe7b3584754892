// What each box of a picture says.

import { to } from "../../route";
import { count, escapeInvisible, formatNumber } from "../../words";
import { type Folding, selfAndAncestors } from "./folding";
import { BY_SEVERITY, EFFECTS, type Vertex } from "./graph";
import { type Part, type Tree, worstOf } from "./groups";
import type { Frame, Tile } from "./scene";

/**
 * The box of one resource. It links to its change if the plan has one, and otherwise to its record.
 */
export function tileOf(vertex: Vertex, label: string, plan?: string): Tile {
  const { addr, type, record, listed, effect } = vertex;
  const [tone, words] = effect ? EFFECTS[effect] : [];
  const notes: Tile["notes"] = [[escapeInvisible(type ?? "not recorded")]];
  if (words) notes.push([words, tone]);
  if (record && record !== addr) notes.push([`from ${escapeInvisible(record)}`]);
  return {
    ...{ id: `at ${addr}`, label: escapeInvisible(label), title: addr, notes },
    tone,
    to: listed ? { ...to.plan(plan), q: listed } : record ? to.resource(record) : undefined,
  };
}

export function effectCounts({ effects }: Part): Tile["notes"] {
  return BY_SEVERITY.filter((effect) => effects.has(effect)).map((effect) => {
    const [tone, words] = EFFECTS[effect];
    return [`${formatNumber(effects.get(effect) ?? 0)} ${words}`, tone];
  });
}

export function frameOf(
  { top, open }: Folding,
  plan: string | undefined,
  toggle: (group: Part) => void,
): Frame {
  const tile = (part: Part): Tile => {
    if (part.vertex) return tileOf(part.vertex, part.label, plan);
    const [isOpen, worst] = [open.has(part), worstOf(part)];
    return {
      ...{ id: part.id, label: escapeInvisible(part.label), title: part.prefix },
      notes: isOpen ? [] : [[count(part.size, "resource")], ...effectCounts(part)],
      tone: worst && EFFECTS[worst][0],
      onToggle: () => toggle(part),
      inside: isOpen ? frame(part) : undefined,
    };
  };
  const frame = ({ parts, links }: Part): Frame => ({
    tiles: parts.map(tile),
    links: [...links].flatMap(([from, ends]) =>
      Array.from(ends, ([to, isMarked]) => ({ from: from.id, to: to.id, isMarked })),
    ),
  });
  return frame(top);
}

/**
 * Returns a function that gives the boxes which a box is directly connected to. The drawn arrows
 * cannot show that, since an arrow into a group ends at its frame.
 */
export function nearOf({ leaves }: Tree, { top, open }: Folding): (id: string) => Set<string> {
  let boxes: Map<Vertex, string | undefined> | undefined;
  const boxOf = (leaf: Part) =>
    selfAndAncestors(leaf).find(
      ({ parent, depth }) => depth > top.depth && parent && open.has(parent),
    )?.id;
  return (id) => {
    boxes ??= new Map(Array.from(leaves, ([vertex, leaf]) => [vertex, boxOf(leaf)]));
    const near = new Set<string>();
    for (const [vertex, box] of boxes) {
      if (box !== id) continue;
      for (const other of [...vertex.needs, ...vertex.neededBy]) near.add(boxes.get(other) ?? id);
    }
    near.delete(id);
    return near;
  };
}
