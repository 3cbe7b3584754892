// State that survives a reload and the back button: what is unfolded, turned or scrolled.
//
// A name need only be unique within its scope. The open item, each `Section` and each `Disclosure`
// begin one, so `useKept("unfolded", false)` can stand wherever `useState(false)` would.

import { type ComponentChildren, createContext, type RefObject } from "preact";
import { useContext, useLayoutEffect, useReducer } from "preact/hooks";
import { keep, recallKept, stepId } from "./route";

const Path = createContext("");

function useName(name: string): string {
  return `${useContext(Path)}\n${name}`;
}

export function Scope({ name, children }: { name: string; children?: ComponentChildren }) {
  return <Path.Provider value={useName(name)}>{children}</Path.Provider>;
}

/** The value must be one that JSON can hold. Until one is set, it follows `initial`. */
export function useKept<T>(name: string, initial: T): [T, (value: T) => void] {
  const whole = useName(name);
  const [, render] = useReducer<number, void>((renders) => renders + 1, 0);
  const set = (value: T) => {
    keep(whole, value);
    render();
  };
  return [(recallKept(whole) as T | undefined) ?? initial, set];
}

/** The content comes bit by bit, so the place is sought until it is reached or the user acts. */
export function useKeptScroll(name: string, element: RefObject<HTMLElement | null>): void {
  const [whole, step] = [useName(name), stepId()];
  useLayoutEffect(() => {
    const box = element.current;
    if (!box) return;
    let sought = recallKept(whole) as { left: number; top: number } | undefined;
    const stop = () => {
      sought = undefined;
      growth.disconnect();
    };
    const seek = () => {
      if (sought) box.scrollTo(sought);
      if (!sought || Math.hypot(box.scrollLeft - sought.left, box.scrollTop - sought.top) < 1)
        stop();
    };
    const note = () => {
      if (!sought && step === stepId()) keep(whole, { left: box.scrollLeft, top: box.scrollTop });
    };
    const growth = new MutationObserver(seek);
    growth.observe(box, { childList: true, subtree: true });
    seek();
    const listening = new AbortController();
    const options = { signal: listening.signal, passive: true };
    for (const act of ["wheel", "pointerdown", "keydown"]) addEventListener(act, stop, options);
    box.addEventListener("scroll", note, options);
    return () => {
      stop();
      listening.abort();
    };
  }, [whole, step, element]);
}
