// The dependency graph, and which resources a plan or a single resource affects.

import type { PlannedChange, Resource } from "../../api/types";
import type { Tone } from "../../ui/parts";

/**
 * The ways in which a plan or the chosen resource can affect a resource, the most severe first.
 * Each has its colour and its label, which follows a count as in "3 to delete".
 */
export const EFFECTS = {
  delete: ["bad", "to delete"],
  replace: ["bad", "to replace"],
  forget: ["warn", "to forget"],
  update: ["warn", "to update"],
  create: ["good", "to create"],
  import: ["plain", "to import"],
  move: ["plain", "to move"],
  chosen: ["warn", "chosen"],
  downstream: ["info", "downstream"],
  upstream: ["good", "upstream"],
} satisfies Record<string, [Tone, string]>;

export type Effect = keyof typeof EFFECTS;
export const BY_SEVERITY = Object.keys(EFFECTS) as Effect[];

/**
 * Whether an effect reaches dependents. A move or an import leaves its object as it is, so it does
 * not.
 */
export function affectsDependents(effect: Effect | undefined): boolean {
  return effect !== undefined && effect !== "move" && effect !== "import";
}

export interface Vertex {
  addr: string;
  /** Absent if it is known only as a dependency, as a function call may be. */
  type?: string;
  /** The address of its record. */
  record?: string;
  /** Its address among the changes of the plan. */
  listed?: string;
  effect?: Effect;
  needs: Set<Vertex>;
  neededBy: Set<Vertex>;
}

export type Graph = Map<string, Vertex>;

/**
 * Builds the graph. With a plan, it has what exists before or after it, at the addresses after any
 * moves.
 */
export function graphOf(resources: Resource[], plan: PlannedChange[] = []): Graph {
  const graph: Graph = new Map();
  const vertexAt = (addr: string) => {
    const vertex = graph.get(addr) ?? { addr, needs: new Set(), neededBy: new Set() };
    graph.set(addr, vertex);
    return vertex;
  };
  const add = (addr: string, facts: Partial<Vertex>, needs: string[]) => {
    const vertex = Object.assign(vertexAt(addr), facts);
    for (const need of needs.map(vertexAt)) {
      if (need === vertex) continue;
      vertex.needs.add(need);
      need.neededBy.add(vertex);
    }
    return vertex;
  };
  const moved = new Map(plan.filter(({ moves }) => moves).map((it) => [it.record, it.addr]));
  const follow = (addr: string) => moved.get(addr) ?? addr;
  for (const { addr, type, dependencies } of resources) {
    add(follow(addr), { type, record: addr }, dependencies.map(follow));
  }
  for (const change of plan) {
    const vertex = add(change.addr, { type: change.type }, change.dependencies);
    const effect = BY_SEVERITY.find((it) => it === effectOf(change) || it === vertex.effect);
    if (effect) Object.assign(vertex, { effect, listed: change.listed });
  }
  const changed = [...graph.values()].filter(({ effect }) => affectsDependents(effect));
  for (const vertex of reachableFrom(changed, "neededBy")) vertex.effect ??= "downstream";
  return graph;
}

/** A change's effect. Reading or dropping a data source changes no object, and so has none. */
function effectOf({ mode, action, moves }: PlannedChange): string | undefined {
  if (mode === "managed" && action in EFFECTS) return action;
  return moves ? "move" : undefined;
}

/**
 * Builds the graph of the state, and marks the transitive dependencies and dependents of `addr`.
 */
export function graphAround(resources: Resource[], addr: string): Graph {
  const graph = graphOf(resources);
  const centre = graph.get(addr);
  if (!centre) return graph;
  for (const vertex of reachableFrom([centre], "needs")) vertex.effect = "upstream";
  for (const vertex of reachableFrom([centre], "neededBy")) vertex.effect = "downstream";
  centre.effect = "chosen";
  return graph;
}

export type Direction = "needs" | "neededBy";

/** All vertices that are reachable from `from`, including those themselves. */
export function reachableFrom(from: Vertex[], direction: Direction): Set<Vertex> {
  const found = new Set(from);
  for (const vertex of found) for (const next of vertex[direction]) found.add(next);
  return found;
}
