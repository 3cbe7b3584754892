// Which groups are unfolded. However many the user asks for, the picture has at most `MAX_BOXES`:
// what was unfolded longest ago folds again.

import { BY_SEVERITY } from "./graph";
import { MAX_MEMBERS, type Part, type Tree, worstOf } from "./groups";

const MAX_BOXES = 3 * MAX_MEMBERS;
const BOXES_AT_FIRST = 60;
/** How deeply frames may be nested. */
const MAX_DEPTH = 6;
/** A larger group starts out folded if all its resources have the same effect. */
const FEW_ALIKE = 12;

export interface Folding {
  /**
   * The group that fills the picture. It is the root, unless the user has unfolded too much for
   * that to fit.
   */
  top: Part;
  /** The unfolded groups, the most recent first. */
  open: Set<Part>;
}

/** Unfolds as many groups as fit. `wanted` has their ids, the most recent first. */
export function foldingOf({ root, groups }: Tree, wanted: string[]): Folding {
  const [latest = root, ...others] = wanted.flatMap((id) => groups.get(id) ?? []);
  const open = new Set([latest]);
  let [top, boxes] = [latest, latest.parts.length];
  while (top.parent && open.size <= MAX_DEPTH && boxes + top.parent.parts.length <= MAX_BOXES) {
    top = top.parent;
    open.add(top);
    boxes += top.parts.length;
  }
  for (const group of others) {
    if (!isWithin(group, top) || group.depth - top.depth > MAX_DEPTH) continue;
    const closed = selfAndAncestors(group).filter((it) => it.depth > top.depth && !open.has(it));
    const more = boxesIn(closed);
    if (boxes + more > MAX_BOXES) continue;
    for (const it of closed) open.add(it);
    boxes += more;
  }
  return { top, open };
}

/** The part, and the groups around it from the inside out. */
export function selfAndAncestors(part: Part): Part[] {
  const all = [part];
  for (const { parent } of all) if (parent) all.push(parent);
  return all;
}

function isWithin(part: Part, group: Part): boolean {
  return selfAndAncestors(part).includes(group);
}

function boxesIn(groups: Part[]): number {
  return groups.reduce((sum, { parts }) => sum + parts.length, 0);
}

/** The box that has the worst change. */
export function worstBox({ top, open }: Folding): Part | undefined {
  const worst = worstOf(top);
  let part: Part | undefined = worst && top;
  while (part && open.has(part)) part = part.parts.find((it) => worstOf(it) === worst);
  return part;
}

/** The ids of the groups to unfold after the user has toggled `group`. */
export function unfoldedAfterToggle({ open }: Folding, group: Part): string[] {
  const others = [...open].filter((it) => !isWithin(it, group));
  const latest = open.has(group) ? group.parent : group;
  return (latest ? [latest, ...others] : others).map(({ id }) => id);
}

/**
 * The groups to unfold at first: those that lead to a plan's changes, the worst first, or whole
 * levels of the tree if there is no plan.
 */
export function initiallyUnfolded({ root }: Tree): string[] {
  const open = [root];
  const fit = (groups: Part[]) => boxesIn([...open, ...groups]) <= BOXES_AT_FIRST;
  const groupsIn = ({ parts }: Part) => parts.filter((it) => !it.vertex && it.depth <= MAX_DEPTH);
  if (root.effects.size === 0) {
    let level = groupsIn(root);
    for (; level.length > 0 && fit(level); level = level.flatMap(groupsIn)) open.push(...level);
    return open.map(({ id }) => id);
  }
  const severity = (group: Part) => BY_SEVERITY.indexOf(worstOf(group) ?? "upstream");
  const isAlike = ({ effects, size }: Part) =>
    effects.size === 0 || (size > FEW_ALIKE && [...effects.values()].includes(size));
  const waiting = groupsIn(root);
  for (;;) {
    const group = waiting.sort((a, b) => severity(a) - severity(b)).shift();
    if (!group) return open.map(({ id }) => id);
    if (isAlike(group) || !fit([group])) continue;
    open.push(group);
    waiting.push(...groupsIn(group));
  }
}
