// The address bar says what is shown, so every view can be linked to and gone back to.

import { useLayoutEffect, useState } from "preact/hooks";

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

/** Browsers ignore or refuse a page that rewrites its address as fast as a held key repeats. */
const BURST = { writes: 2, ms: 1000 };

/** What is shown. The address may be a moment behind. */
let shown = inAddress();
let recentWrites = 0;

function inAddress(): Route {
  return Object.fromEntries(new URLSearchParams(location.search));
}

export function href(route: Route): string {
  const given = Object.entries(route).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return `/?${new URLSearchParams(given)}`;
}

function show(route: Route): void {
  shown = Object.fromEntries(Object.entries(route).filter(([, value]) => value));
  dispatchEvent(new Event(CHANGED));
}

function catchUp(): void {
  if (href(shown) !== href(inAddress())) history.replaceState(null, "", href(shown));
}

/** Goes somewhere that the back button returns from. */
export function visit(route: Route): void {
  catchUp();
  if (href(route) !== href(shown)) history.pushState(null, "", href(route));
  show(route);
}

/** Changes a selection within the view, which is not worth a step of history. */
export function adjust(changes: Route): void {
  show({ ...shown, ...changes });
  recentWrites += 1;
  if (recentWrites <= BURST.writes) catchUp();
  if (recentWrites > 1) return;
  setTimeout(() => {
    recentWrites = 0;
    catchUp();
  }, BURST.ms);
}

export function useRoute(): Route {
  const [route, setRoute] = useState(shown);
  useLayoutEffect(() => {
    const listening = new AbortController();
    addEventListener(CHANGED, () => setRoute(shown), { signal: listening.signal });
    addEventListener("popstate", () => show(inAddress()), { signal: listening.signal });
    return () => listening.abort();
  }, []);
  return route;
}

export const to = {
  policy: (pol?: string): Route => ({ view: "policies", pol }),
  studio: (pol?: string, from?: string): Route => ({ view: "policies", pol, ps: "1", from }),
  resource: (res?: string): Route => ({ view: "resources", res }),
  plan: (plan?: string): Route => ({ view: "plans", plan }),
  transaction: (txn?: string): Route => ({ view: "log", txn }),
};
