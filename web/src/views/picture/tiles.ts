// Builds the content of each box: its label, notes, colour and link.

import { to } from "../../route";
import { count, escapeInvisible, formatNumber } from "../../words";
import { type Folding, selfAndAncestors } from "./folding";
import { BY_SEVERITY, EFFECTS, type Vertex } from "./graph";
import { type Tree, type TreeNode, worstOf } from "./groups";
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

export function effectCounts({ effects }: TreeNode): Tile["notes"] {
  return BY_SEVERITY.filter((effect) => effects.has(effect)).map((effect) => {
    const [tone, words] = EFFECTS[effect];
    return [`${formatNumber(effects.get(effect) ?? 0)} ${words}`, tone];
  });
}

export function frameOf(
  { top, open }: Folding,
  plan: string | undefined,
  toggle: (group: TreeNode) => void,
): Frame {
  const tile = (node: TreeNode): Tile => {
    if (node.vertex) return tileOf(node.vertex, node.label, plan);
    const [isOpen, worst] = [open.has(node), worstOf(node)];
    return {
      ...{ id: node.id, label: escapeInvisible(node.label), title: node.prefix },
      notes: isOpen ? [] : [[count(node.size, "resource")], ...effectCounts(node)],
      tone: worst && EFFECTS[worst][0],
      onToggle: () => toggle(node),
      inside: isOpen ? frame(node) : undefined,
    };
  };
  const frame = ({ children, links }: TreeNode): Frame => ({
    tiles: children.map(tile),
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
export function neighboursOf(
  { leaves }: Tree,
  { top, open }: Folding,
): (id: string) => Set<string> {
  let boxes: Map<Vertex, string | undefined> | undefined;
  const boxOf = (leaf: TreeNode) =>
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
