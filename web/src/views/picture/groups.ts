// Groups the resources into a tree by address. No group has more than `MAX_MEMBERS` parts: a wider
// one is divided by what a plan does to its parts, and then into ranges.

import { sortedBy } from "../../words";
import { affectsDependents, BY_SEVERITY, type Effect, type Vertex } from "./graph";

export const MAX_MEMBERS = 40;
const RANGE = { smallest: 25, most: 20 };
/** When a group is divided, up to this many parts with one effect are shown without a subgroup. */
const FEW = 8;

/** A resource, or a group of them. */
export interface Part {
  /** Stays the same when the state changes. */
  id: string;
  /** Its name relative to the enclosing group. */
  label: string;
  /** The common prefix of all the addresses in it. */
  prefix: string;
  vertex?: Vertex;
  parts: Part[];
  parent?: Part;
  depth: number;
  size: number;
  effects: Map<Effect, number>;
  /**
   * The edges between its parts, from dependency to dependent. True if a change flows along the
   * edge.
   */
  links: Map<Part, Map<Part, boolean>>;
}

export interface Tree {
  root: Part;
  groups: Map<string, Part>;
  leaves: Map<Vertex, Part>;
}

/** A field, quoted or not, or a subscript. A Kubernetes object's address has slashes instead. */
const STEP = /"(?:[^"\\]|\\.)*"|\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\]|[^./["]+/g;

interface Branch {
  prefix: string;
  vertex?: Vertex;
  branches: Map<string, Branch>;
}

export function treeOf(vertices: Vertex[]): Tree {
  const trunk: Branch = { prefix: "", branches: new Map() };
  for (const vertex of sortedBy(vertices, ({ addr }) => addr)) {
    const { addr } = vertex;
    const ends = Array.from(addr.matchAll(STEP), (step) => step.index + step[0].length);
    let branch = trunk;
    for (const end of [...ends.slice(0, -1), addr.length]) {
      const step = addr.slice(branch.prefix.length, end);
      const next = branch.branches.get(step) ?? { prefix: addr.slice(0, end), branches: new Map() };
      branch.branches.set(step, next);
      branch = next;
    }
    branch.vertex = vertex;
  }
  const tree = { root: group("", "", "", partsOf(trunk)), groups: new Map(), leaves: new Map() };
  const all = [tree.root];
  for (const part of all) {
    if (part.vertex) tree.leaves.set(part.vertex, part);
    else tree.groups.set(part.id, part);
    for (const inner of part.parts) {
      all.push(Object.assign(inner, { parent: part, depth: part.depth + 1 }));
    }
  }
  link(tree.leaves);
  return tree;
}

function partsOf({ prefix, vertex, branches }: Branch): Part[] {
  const parts = Array.from(branches.values(), (branch) => {
    // A group with a single member is replaced by that member.
    while (!branch.vertex && branch.branches.size === 1)
      [branch = branch] = branch.branches.values();
    const label = branch.prefix.slice(prefix.length).replace(/^[./]/, "");
    if (branch.vertex && branch.branches.size === 0) return leaf(branch.vertex, label);
    return group(`in ${branch.prefix}`, label, branch.prefix, partsOf(branch));
  });
  // A resource's deposed objects lie within its address.
  if (vertex) parts.unshift(leaf(vertex, prefix));
  return parts.length > MAX_MEMBERS ? divided(parts, prefix) : parts;
}

function leaf(vertex: Vertex, label: string): Part {
  const effects = new Map(vertex.effect && [[vertex.effect, 1]]);
  return { ...group(`at ${vertex.addr}`, label, vertex.addr, []), vertex, size: 1, effects };
}

function group(id: string, label: string, prefix: string, parts: Part[]): Part {
  const effects = new Map<Effect, number>();
  for (const [effect, number] of parts.flatMap((part) => [...part.effects])) {
    effects.set(effect, (effects.get(effect) ?? 0) + number);
  }
  const size = parts.reduce((sum, part) => sum + part.size, 0);
  return { id, label, prefix, parts, depth: 0, size, effects, links: new Map() };
}

export function worstOf({ effects }: Part): Effect | undefined {
  return effects.size === 0 ? undefined : BY_SEVERITY.find((effect) => effects.has(effect));
}

/**
 * Divides a wide group by effect first, so that one delete among ten thousand is not hidden in a
 * range.
 */
function divided(parts: Part[], prefix: string): Part[] {
  const kinds = [...BY_SEVERITY, undefined]
    .map((effect) => ({ effect, members: parts.filter((part) => worstOf(part) === effect) }))
    .filter(({ members }) => members.length > 0);
  if (kinds.length === 1) return ranges(parts, prefix);
  let room = MAX_MEMBERS - kinds.length;
  return kinds.flatMap(({ effect, members }) => {
    if (members.length <= Math.min(FEW, room + 1)) {
      room -= members.length - 1;
      return members;
    }
    const label = effect ? spanOf(members) : "the others";
    return [group(`${effect ?? "others"} in ${prefix}`, label, prefix, ranges(members, prefix))];
  });
}

function ranges(parts: Part[], prefix: string): Part[] {
  if (parts.length <= MAX_MEMBERS) return parts;
  let length = RANGE.smallest;
  while (length * RANGE.most < parts.length) length *= RANGE.most;
  return Array.from({ length: Math.ceil(parts.length / length) }, (_, index) => {
    const members = parts.slice(index * length, (index + 1) * length);
    const [first] = members;
    if (first && members.length === 1) return first;
    return group(`${length} from ${first?.id}`, spanOf(members), prefix, ranges(members, prefix));
  });
}

function spanOf(parts: Part[]): string {
  return `${parts[0]?.label} … ${parts.at(-1)?.label}`;
}

/** Each dependency goes to the innermost group that has both its ends. */
function link(leaves: Map<Vertex, Part>): void {
  for (const [vertex, leaf] of leaves) {
    for (const need of vertex.needs) {
      let [from, to]: (Part | undefined)[] = [leaves.get(need), leaf];
      while (from && to && from.parent !== to.parent) {
        if (from.depth > to.depth) from = from.parent;
        else to = to.parent;
      }
      if (!from?.parent || !to) continue;
      const ends = from.parent.links.get(from) ?? new Map<Part, boolean>();
      const flows = affectsDependents(need.effect) && vertex.effect !== undefined;
      from.parent.links.set(from, ends.set(to, flows || ends.get(to) === true));
    }
  }
}
