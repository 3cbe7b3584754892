// Decides which groups are unfolded. The picture has at most `MAX_BOXES` boxes, so when the user
// unfolds more, the groups that were unfolded longest ago fold again.

import { BY_SEVERITY } from "./graph";
import { MAX_MEMBERS, type Tree, type TreeNode, worstOf } from "./groups";

const MAX_BOXES = 3 * MAX_MEMBERS;
const INITIAL_BOXES = 60;
/** How deeply frames may be nested. */
const MAX_DEPTH = 6;
/** A group larger than this starts out folded if all its resources have the same effect. */
const MAX_UNIFORM_UNFOLDED = 12;

export interface Folding {
  /**
   * The group that fills the picture. It is the root, unless the user has unfolded too much for
   * that to fit.
   */
  top: TreeNode;
  /** The unfolded groups, the most recent first. */
  open: Set<TreeNode>;
}

/** Unfolds as many groups as fit. `wanted` has their ids, the most recent first. */
export function foldingOf({ root, groups }: Tree, wanted: string[]): Folding {
  const [latest = root, ...others] = wanted.flatMap((id) => groups.get(id) ?? []);
  const open = new Set([latest]);
  let [top, boxes] = [latest, latest.children.length];
  while (top.parent && open.size <= MAX_DEPTH && boxes + top.parent.children.length <= MAX_BOXES) {
    top = top.parent;
    open.add(top);
    boxes += top.children.length;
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

/** The node and its ancestors, innermost first. */
export function selfAndAncestors(node: TreeNode): TreeNode[] {
  const all = [node];
  for (const { parent } of all) if (parent) all.push(parent);
  return all;
}

function isWithin(node: TreeNode, group: TreeNode): boolean {
  return selfAndAncestors(node).includes(group);
}

function boxesIn(groups: TreeNode[]): number {
  return groups.reduce((sum, { children }) => sum + children.length, 0);
}

/** The box that has the worst change. */
export function worstBox({ top, open }: Folding): TreeNode | undefined {
  const worst = worstOf(top);
  let node: TreeNode | undefined = worst && top;
  while (node && open.has(node)) node = node.children.find((it) => worstOf(it) === worst);
  return node;
}

/** The ids of the groups to unfold after the user has toggled `group`. */
export function unfoldedAfterToggle({ open }: Folding, group: TreeNode): string[] {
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
  const fit = (groups: TreeNode[]) => boxesIn([...open, ...groups]) <= INITIAL_BOXES;
  const groupsIn = ({ children }: TreeNode) =>
    children.filter((it) => !it.vertex && it.depth <= MAX_DEPTH);
  if (root.effects.size === 0) {
    let level = groupsIn(root);
    for (; level.length > 0 && fit(level); level = level.flatMap(groupsIn)) open.push(...level);
    return open.map(({ id }) => id);
  }
  const severity = (group: TreeNode) => BY_SEVERITY.indexOf(worstOf(group) ?? "upstream");
  const isUniform = ({ effects, size }: TreeNode) =>
    effects.size === 0 || (size > MAX_UNIFORM_UNFOLDED && [...effects.values()].includes(size));
  const waiting = groupsIn(root);
  for (;;) {
    const group = waiting.sort((a, b) => severity(a) - severity(b)).shift();
    if (!group) return open.map(({ id }) => id);
    if (isUniform(group) || !fit([group])) continue;
    open.push(group);
    waiting.push(...groupsIn(group));
  }
}
