// Routing. The URL says what is shown, so every view can be linked to and gone back to. How it is
// shown (what is unfolded or scrolled) is saved with the entry in the browser's history, a `Step`.

import { useLayoutEffect, useState } from "preact/hooks";
import { recallStep, rememberStep } from "./storage";

type Parameter =
  | "view"
  /** A policy's name. */
  | "pol"
  /** The number of its version that is open. */
  | "v"
  /** Set in the studio. */
  | "ps"
  /** The number of the version that the studio starts from, or the name of an example. */
  | "from"
  /** The key of the target that the studio shows. */
  | "on"
  /** Set if the studio shows that target's document. */
  | "doc"
  | "res"
  | "q"
  | "plan"
  | "txn";

export type Route = { [name in Parameter]?: string | undefined };

const CHANGED = "routechange";

/** Limits rewrites of the URL. Browsers ignore or refuse them at the rate of a held key. */
const BURST = { writes: 2, ms: 1000 };

interface Step {
  id: string;
  /** The URL may briefly lag behind this, so a reload starts from here. */
  route: Route;
  kept: Record<string, unknown>;
}

/** The storage key for the id of this tab's most recent step. */
const LATEST = "latest";

let step = enter(history.state ?? (isReload() ? recallStep(LATEST) : null));
let recentWrites = 0;

function routeInUrl(): Route {
  return Object.fromEntries(new URLSearchParams(location.search));
}

function newStep(route: Route): Step {
  return { id: crypto.randomUUID(), route, kept: {} };
}

/** A browser forgets the step's id if the URL is rewritten during a reload. */
function isReload(): boolean {
  const [load] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  return load?.type === "reload";
}

/** Restores the step with this id, or starts a new one if the page has not been there before. */
function enter(id: unknown): Step {
  const present = recallStep<Step>(id) ?? newStep(routeInUrl());
  history.replaceState(present.id, "", href(present.route));
  return present;
}

export function href(route: Route): string {
  const given = Object.entries(route).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return `/?${new URLSearchParams(given)}`;
}

function show(route: Route): void {
  step.route = Object.fromEntries(Object.entries(route).filter(([, value]) => value));
  rememberStep(step.id, step);
  rememberStep(LATEST, step.id);
  dispatchEvent(new Event(CHANGED));
}

function syncUrl(): void {
  if (href(step.route) !== href(routeInUrl())) history.replaceState(step.id, "", href(step.route));
}

/** Navigates, and adds an entry to the history. */
export function visit(route: Route): void {
  syncUrl();
  if (href(route) !== href(step.route)) {
    step = newStep(route);
    history.pushState(step.id, "", href(route));
  }
  show(route);
}

/** Changes a selection within the view, without adding an entry to the history. */
export function adjust(changes: Route): void {
  show({ ...step.route, ...changes });
  recentWrites += 1;
  if (recentWrites <= BURST.writes) syncUrl();
  if (recentWrites > 1) return;
  setTimeout(() => {
    recentWrites = 0;
    syncUrl();
  }, BURST.ms);
}

export function recallKept(name: string): unknown {
  return step.kept[name];
}

export function keep(name: string, value: unknown): void {
  step.kept[name] = value;
  rememberStep(step.id, step);
}

export function stepId(): string {
  return step.id;
}

addEventListener("popstate", () => {
  step = enter(history.state);
  show(step.route);
});

export function useRoute(): Route {
  const [, setRoute] = useState(step.route);
  useLayoutEffect(() => {
    const follow = () => setRoute(step.route);
    addEventListener(CHANGED, follow);
    return () => removeEventListener(CHANGED, follow);
  }, []);
  return step.route;
}

/**
 * Writes the item that was opened by default into the URL, so that a newer item does not replace
 * it.
 */
export function usePin(name: Parameter, open: string | undefined): void {
  useLayoutEffect(() => {
    if (open && !step.route[name]) adjust({ [name]: open });
  });
}

export const to = {
  policy: (pol?: string): Route => ({ view: "policies", pol }),
  studio: (pol?: string, from?: string): Route => ({ view: "policies", pol, ps: "1", from }),
  resource: (res?: string): Route => ({ view: "resources", res }),
  plan: (plan?: string): Route => ({ view: "plans", plan }),
  picture: (plan?: string): Route => ({ view: "picture", plan }),
  transaction: (txn?: string): Route => ({ view: "log", txn }),
};
