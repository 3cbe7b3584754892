// Groups the resources into a tree by address. No group has more than `MAX_MEMBERS` children. A
// larger one is divided by what the plan does to each child, and then into ranges of addresses.

import { sortedBy } from "../../words";
import { affectsDependents, BY_SEVERITY, type Effect, type Vertex } from "./graph";

export const MAX_MEMBERS = 40;
/** A range has `smallest` members, multiplied by `most` until there are at most `most` ranges. */
const RANGE = { smallest: 25, most: 20 };
/** When a group is divided, up to this many children with one effect need no subgroup. */
const MAX_UNGROUPED = 8;

/** A resource, or a group of them. */
export interface TreeNode {
  /** Stays the same when the state changes. */
  id: string;
  /** Its name relative to the enclosing group. */
  label: string;
  /** The common prefix of all the addresses in it. */
  prefix: string;
  vertex?: Vertex;
  children: TreeNode[];
  parent?: TreeNode;
  depth: number;
  size: number;
  effects: Map<Effect, number>;
  /**
   * The edges between its children, from dependency to dependent. The value is true if a change
   * propagates along the edge.
   */
  links: Map<TreeNode, Map<TreeNode, boolean>>;
}

export interface Tree {
  root: TreeNode;
  groups: Map<string, TreeNode>;
  leaves: Map<Vertex, TreeNode>;
}

/** A field, quoted or not, or a subscript. A Kubernetes object's address has slashes instead. */
const STEP = /"(?:[^"\\]|\\.)*"|\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\]|[^./["]+/g;

interface TrieNode {
  prefix: string;
  vertex?: Vertex;
  branches: Map<string, TrieNode>;
}

export function treeOf(vertices: Vertex[]): Tree {
  const trie: TrieNode = { prefix: "", branches: new Map() };
  for (const vertex of sortedBy(vertices, ({ addr }) => addr)) {
    const { addr } = vertex;
    const ends = Array.from(addr.matchAll(STEP), (step) => step.index + step[0].length);
    let branch = trie;
    for (const end of [...ends.slice(0, -1), addr.length]) {
      const step = addr.slice(branch.prefix.length, end);
      const next = branch.branches.get(step) ?? { prefix: addr.slice(0, end), branches: new Map() };
      branch.branches.set(step, next);
      branch = next;
    }
    branch.vertex = vertex;
  }
  const tree = { root: group("", "", "", childrenOf(trie)), groups: new Map(), leaves: new Map() };
  const all = [tree.root];
  for (const node of all) {
    if (node.vertex) tree.leaves.set(node.vertex, node);
    else tree.groups.set(node.id, node);
    for (const inner of node.children) {
      all.push(Object.assign(inner, { parent: node, depth: node.depth + 1 }));
    }
  }
  link(tree.leaves);
  return tree;
}

function childrenOf({ prefix, vertex, branches }: TrieNode): TreeNode[] {
  const children = Array.from(branches.values(), (branch) => {
    // A group with a single member is replaced by that member.
    while (!branch.vertex && branch.branches.size === 1)
      [branch = branch] = branch.branches.values();
    const label = branch.prefix.slice(prefix.length).replace(/^[./]/, "");
    if (branch.vertex && branch.branches.size === 0) return leaf(branch.vertex, label);
    return group(`in ${branch.prefix}`, label, branch.prefix, childrenOf(branch));
  });
  // A resource can be a group too, since the addresses of its deposed objects extend its own.
  if (vertex) children.unshift(leaf(vertex, prefix));
  return children.length > MAX_MEMBERS ? divided(children, prefix) : children;
}

function leaf(vertex: Vertex, label: string): TreeNode {
  const effects = new Map(vertex.effect && [[vertex.effect, 1]]);
  return { ...group(`at ${vertex.addr}`, label, vertex.addr, []), vertex, size: 1, effects };
}

function group(id: string, label: string, prefix: string, children: TreeNode[]): TreeNode {
  const effects = new Map<Effect, number>();
  for (const [effect, number] of children.flatMap((node) => [...node.effects])) {
    effects.set(effect, (effects.get(effect) ?? 0) + number);
  }
  const size = children.reduce((sum, node) => sum + node.size, 0);
  return { id, label, prefix, children, depth: 0, size, effects, links: new Map() };
}

export function worstOf({ effects }: TreeNode): Effect | undefined {
  return effects.size === 0 ? undefined : BY_SEVERITY.find((effect) => effects.has(effect));
}

/**
 * Divides a wide group by effect first, so that one delete among ten thousand is not hidden in a
 * range.
 */
function divided(children: TreeNode[], prefix: string): TreeNode[] {
  const kinds = [...BY_SEVERITY, undefined]
    .map((effect) => ({ effect, members: children.filter((node) => worstOf(node) === effect) }))
    .filter(({ members }) => members.length > 0);
  if (kinds.length === 1) return ranges(children, prefix);
  let freeSlots = MAX_MEMBERS - kinds.length;
  return kinds.flatMap(({ effect, members }) => {
    if (members.length <= Math.min(MAX_UNGROUPED, freeSlots + 1)) {
      freeSlots -= members.length - 1;
      return members;
    }
    const label = effect ? spanOf(members) : "the others";
    return [group(`${effect ?? "others"} in ${prefix}`, label, prefix, ranges(members, prefix))];
  });
}

function ranges(children: TreeNode[], prefix: string): TreeNode[] {
  if (children.length <= MAX_MEMBERS) return children;
  let length = RANGE.smallest;
  while (length * RANGE.most < children.length) length *= RANGE.most;
  return Array.from({ length: Math.ceil(children.length / length) }, (_, index) => {
    const members = children.slice(index * length, (index + 1) * length);
    const [first] = members;
    if (first && members.length === 1) return first;
    return group(`${length} from ${first?.id}`, spanOf(members), prefix, ranges(members, prefix));
  });
}

function spanOf(children: TreeNode[]): string {
  return `${children[0]?.label} … ${children.at(-1)?.label}`;
}

/** Adds each dependency as an edge to the innermost group that contains both of its ends. */
function link(leaves: Map<Vertex, TreeNode>): void {
  for (const [vertex, leaf] of leaves) {
    for (const need of vertex.needs) {
      let [from, to]: (TreeNode | undefined)[] = [leaves.get(need), leaf];
      while (from && to && from.parent !== to.parent) {
        if (from.depth > to.depth) from = from.parent;
        else to = to.parent;
      }
      if (!from?.parent || !to) continue;
      const ends = from.parent.links.get(from) ?? new Map<TreeNode, boolean>();
      const flows = affectsDependents(need.effect) && vertex.effect !== undefined;
      from.parent.links.set(from, ends.set(to, flows || ends.get(to) === true));
    }
  }
}
