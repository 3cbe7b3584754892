// UI state that survives a reload and the back button: what is unfolded, the page of a list, and
// scroll positions.
//
// A name need only be unique within its scope. The open item, each `Section` and each `Disclosure`
// begin a scope, so `useHistoryState("unfolded", false)` can replace `useState(false)` anywhere.

import { type ComponentChildren, createContext, type RefObject } from "preact";
import { useContext, useLayoutEffect, useReducer, useRef } from "preact/hooks";
import { getHistoryValue, historyEntryId, setHistoryValue } from "./route";

const Path = createContext("");

function useName(name: string): string {
  return `${useContext(Path)}\n${name}`;
}

export function Scope({ name, children }: { name: string; children?: ComponentChildren }) {
  return <Path.Provider value={useName(name)}>{children}</Path.Provider>;
}

/** Returns a function that forces a render, for data that is held outside Preact's state. */
export function useForceRender(): () => void {
  return useReducer<number, void>((renders) => renders + 1, 0)[1];
}

/**
 * Like `useState`, but saved with the history entry as JSON. Until it is set, it follows `initial`.
 */
export function useHistoryState<T>(name: string, initial: T): [T, (value: T) => void] {
  const [fullName, render] = [useName(name), useForceRender()];
  const set = (value: T) => {
    setHistoryValue(fullName, value);
    render();
  };
  return [(getHistoryValue(fullName) as T | undefined) ?? initial, set];
}

/**
 * Saves and restores a scroll position. Content loads gradually, so restoring is retried until the
 * position is reached or the user acts.
 */
export function useScrollRestoration(name: string, element: RefObject<HTMLElement | null>): void {
  const [fullName, entryId] = [useName(name), historyEntryId()];
  const lastEntryId = useRef(entryId);
  useLayoutEffect(() => {
    const box = element.current;
    if (!box) return;
    if (lastEntryId.current !== entryId) box.scrollTo(0, 0);
    lastEntryId.current = entryId;
    let target = getHistoryValue(fullName) as { left: number; top: number } | undefined;
    const stop = () => {
      target = undefined;
      observer.disconnect();
    };
    const restore = () => {
      if (target) box.scrollTo(target);
      if (!target || Math.hypot(box.scrollLeft - target.left, box.scrollTop - target.top) < 1)
        stop();
    };
    const save = () => {
      if (!target && entryId === historyEntryId())
        setHistoryValue(fullName, { left: box.scrollLeft, top: box.scrollTop });
    };
    const observer = new MutationObserver(restore);
    observer.observe(box, { childList: true, subtree: true });
    restore();
    const listening = new AbortController();
    const options = { signal: listening.signal, passive: true };
    for (const name of ["wheel", "pointerdown", "keydown"]) addEventListener(name, stop, options);
    box.addEventListener("scroll", save, options);
    return () => {
      stop();
      listening.abort();
    };
  }, [fullName, entryId, element]);
}
